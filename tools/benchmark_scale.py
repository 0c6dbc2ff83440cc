"""Time and peak memory of every command, at a usual size and at ten times that. Run nothing else meanwhile.

python tools/benchmark_scale.py [--data_dir=DIR] [--chips=150,1500] [--only=predict,detect]

The chips are drawn from DIR, a folder of class folders of one-band TIFFs, or else simulated at 256 x 256. The
scene is simulated, with a third as many ships. `train` and `study` run for two epochs, and the other commands
use a run on as many other chips as the first size has.
"""

import argparse
import math
import random
import shutil
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from timing import Cost, time_command, time_python

from sar_keras.datasets.simulator import SHIP_TYPES, write_simulated_dataset
from sar_keras.scenes.simulator import write_simulated_scene

SIDE = 256
EPOCHS = 2
CLASSIFY = """
import pathlib, sys
from sar_keras.runs import load_model
model = load_model(sys.argv[1])
for path in pathlib.Path(sys.argv[2]).rglob("*.tif*"):
    model.classify(path)
"""


def write_chips(folder: Path, count: int, seed: int, real: list[Path] | None) -> Path:
    """The first `count` of the `real` chips, or simulated ones."""
    if real is None:
        return write_simulated_dataset(folder, count // len(SHIP_TYPES), seed, SIDE)
    if len(real) < count:
        sys.exit(f"only {len(real)} chips are left to time; lower --chips")
    for path in real[:count]:
        (folder / path.parent.name).mkdir(parents=True, exist_ok=True)
        shutil.copy(path, folder / path.parent.name)
    return folder


def jobs_for(
    chips: int, folder: Path, run: Path, seed: int, real: list[Path] | None
) -> dict[str, Callable[[], Cost]]:
    data = write_chips(folder / "chips", chips, seed, real)
    scene, points = write_simulated_scene(folder / "scene", seed, round(math.sqrt(chips / 3)))
    commands: dict[str, dict[str, object]] = {
        "audit": {"data_dir": data, "output_dir": folder / "audit"},
        "suppress": {"input": data, "output_dir": folder / "suppressed"},
        "train": {"data_dir": data, "run_dir": folder / "run", "epochs": EPOCHS},
        "study": {
            "data_dir": data,
            "study_dir": folder / "study",
            "epochs": EPOCHS,
            "repeats": 1,
            "variant": "one",
        },
        "predict": {"run_dir": run, "input": data, "output": folder / "labels.csv"},
        "evaluate": {"run_dir": run, "data_dir": data, "output_dir": folder / "scores"},
        "enroll": {
            "run_dir": run,
            "data_dir": min(path for path in data.iterdir() if path.is_dir()),
            "label": "New",
            "output_dir": folder / "enrolled",
        },
        "export": {"run_dir": run, "output": folder / "ships.onnx"},
        "detect": {"run_dir": run, "input": scene, "output": folder / "ships.geojson", "pixel_spacing": 3},
        "cut": {"input": scene, "points": points, "output_dir": folder / "cut"},
    }
    jobs: dict[str, Callable[[], Cost]] = {
        verb: partial(time_command, verb, None, **flags) for verb, flags in commands.items()
    }
    return jobs | {"classify": partial(time_python, "-c", CLASSIFY, run, data)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data_dir", type=Path)
    parser.add_argument("--chips", default="150,1500")
    parser.add_argument("--only", default="")
    given = parser.parse_args()
    sizes = [int(size) for size in given.chips.split(",")]
    real = None
    if given.data_dir:
        real = sorted(given.data_dir.glob("*/*.tif*"))
        random.Random(0).shuffle(real)
    print(f"| | {' | '.join(f'{size:,} chips' for size in sizes)} |\n{'|---' * (1 + len(sizes))}|")
    with tempfile.TemporaryDirectory() as scratch:
        # On other chips than the timed ones, which `evaluate` would leave out.
        data = write_chips(Path(scratch, "chips"), sizes[0], 0, real)
        run = Path(scratch, "run")
        time_command("train", data_dir=data, run_dir=run, epochs=EPOCHS)
        shutil.rmtree(data)
        real = real and real[sizes[0] :]
        jobs = [
            jobs_for(size, Path(scratch, str(size)), run, seed, real) for seed, size in enumerate(sizes, 1)
        ]
        for name in given.only.split(",") if given.only else jobs[0]:
            print(f"| `{name}` | {' | '.join(str(one[name]()) for one in jobs)} |", flush=True)


if __name__ == "__main__":
    main()
