"""Generated chips and datasets, and the commands as a user runs them."""

import csv
import subprocess
import sys
from pathlib import Path

import numpy as np
import rasterio
import tifffile

from sar_keras.datasets.simulator import simulate_chip

ROOT = Path(__file__).parents[1]
# For tests that need a run but not a good one. Tracing and exporting take time for each layer.
SMALL_NETWORK = {"weights": "none", "image_size": 32, "drop_stages": 3}


def ship(seed=0, side=64, label="Tanker"):
    """An 8-bit chip, clipped as FUSAR-Ship's are."""
    amplitudes = simulate_chip(label, np.random.default_rng(seed), side).amplitudes
    return (amplitudes * 100).clip(0, 255).astype(np.uint8)


def save(path, pixels, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    tifffile.imwrite(path, pixels, **options)
    return path


def class_folders(root, counts, first_seed=0):
    seeds = iter(range(first_seed, first_seed + sum(counts.values())))
    for folder, count in counts.items():
        for _ in range(count):
            save(root / folder / f"{(seed := next(seeds)):03d}.tif", ship(seed))
    return root


def geo_tags(spacing, model_type=1, north=0.0):
    return [
        (33550, "d", 3, (spacing, spacing, 0.0)),
        (33922, "d", 6, (0, 0, 0, 10.0, north, 0)),
        (34735, "H", 8, (1, 1, 0, 1, 1024, 0, 1, model_type)),
    ]


def geotiff(path, pixels, crs=None, transform=None, scale=1.0, offset=0.0, mask=None, **profile):
    path.parent.mkdir(parents=True, exist_ok=True)
    bands = np.moveaxis(np.atleast_3d(pixels), -1, 0)
    profile = {"dtype": bands.dtype, "transform": transform and rasterio.Affine(*transform)} | profile
    with rasterio.open(path, "w", "GTiff", *bands.shape[::-1], crs=crs, **profile) as dataset:
        dataset.write(bands)
        dataset.scales, dataset.offsets = [scale] * len(bands), [offset] * len(bands)
        if mask is not None:
            dataset.write_mask(mask)
    return path


def read_csv(path):
    with path.open(encoding="utf-8", newline="") as stream:
        return list(csv.DictReader(stream))


def probabilities_in(path):
    return np.array(
        [[float(v) for name, v in row.items() if name.startswith("p_")] for row in read_csv(path)]
    )


def snapshot(folder):
    return {path: (path.stat().st_mtime_ns, path.stat().st_size) for path in folder.rglob("*")}


def command_line(name, *flags):
    return [sys.executable, "-m", f"sar_keras.{name}", *map(str, flags)]


def run(name, *flags, env=None):
    return subprocess.run(command_line(name, *flags), capture_output=True, text=True, cwd=ROOT, env=env)


def assert_one_line_error(result, *fragments):
    lines = [line for line in result.stderr.splitlines() if "%|" not in line]  # not the progress bars
    assert result.returncode != 0
    assert len(lines) == 1, result.stderr
    assert all(fragment in lines[0] for fragment in fragments), lines[0]


def numerical_gradient(function, point, step=1e-6):
    gradient = np.zeros(point.shape)
    for index in np.ndindex(point.shape):
        nudge = np.zeros(point.shape)
        nudge[index] = step
        gradient[index] = (function(point + nudge) - function(point - nudge)) / (2 * step)
    return gradient


def value_and_gradient(function, point):
    import tensorflow as tf

    tensor = tf.constant(point, tf.float32)
    with tf.GradientTape() as tape:
        tape.watch(tensor)
        value = function(tensor)
    return float(value), tape.gradient(value, tensor).numpy()


def reloaded(layer, inputs, folder):
    """The layer's output after a round trip through a .keras file."""
    import keras

    symbol = keras.Input(inputs.shape[1:])
    keras.Model(symbol, layer(symbol)).save(folder / "layer.keras")
    return keras.saving.load_model(folder / "layer.keras")(inputs)


def resnet18_tensors(spread=0.1):
    """Random weights under torchvision's names."""
    import keras

    from sar_keras.models.backbones.resnet import build_resnet18

    random, tensors = np.random.default_rng(0), {}
    for layer in build_resnet18((32, 32, 3)).layers:
        name = layer.name.replace("_", ".")
        if isinstance(layer, keras.layers.Conv2D):
            tensors[f"{name}.weight"] = random.normal(0, spread, layer.kernel.shape[::-1]).astype("f")
        elif isinstance(layer, keras.layers.BatchNormalization):
            for part in ("weight", "bias", "running_mean", "running_var"):
                tensors[f"{name}.{part}"] = random.uniform(0.5, 1, layer.gamma.shape).astype("f")
    return tensors


def network_for(recipe, shape, classes, size_share=1.0):
    from sar_keras.voters import VoterSetup

    return VoterSetup(recipe, shape, classes, size_share=size_share).build_network()


def build_tiny(input_shape, **_):
    """A backbone small enough to fit many times."""
    import keras

    images = keras.Input(input_shape)
    features = keras.layers.BatchNormalization()(keras.layers.Conv2D(6, 4, 4)(images))
    return keras.Model(images, keras.layers.ReLU()(features))
