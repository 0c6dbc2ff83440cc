"""Times our training step and our inference beside the same networks in PyTorch.

pip install torch
python tools/benchmark_speed.py --output=FILE.json [--head=pooled]

A ratio is our rate over PyTorch's (eager, channels-last, and float32 unless its name says): the median of
rounds in which they take turns. Our step includes drawing and augmenting its batch; PyTorch is handed one
that is ready.
"""

import argparse
import platform
import statistics
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from timing import take_turns

from sar_keras.config.recipe import Recipe
from sar_keras.inference.onnx_cache import OnnxGraph
from sar_keras.inference.trained_model import CHIPS_AT_ONCE, TrainedModel
from sar_keras.preparation.measuring import Measurements
from sar_keras.runs.description import RunDescription
from sar_keras.utils.backend import device_kind, share_cores, start_backend
from sar_keras.utils.batching import batch_slices
from sar_keras.utils.parallel import count_cores, map_in_threads
from sar_keras.utils.storage import write_json

CLASSES = 5
CHIPS = 256
STEPS = 10
INFERENCE_BATCH = 32


def compare(name: str, ours: np.ndarray, theirs: np.ndarray) -> dict[str, Any]:
    return {
        f"{name}_ratio": statistics.median(theirs / ours),
        f"{name}_ratio_quartiles": np.quantile(theirs / ours, [0.25, 0.75]).tolist(),
        f"{name}_seconds": {"sar_keras": statistics.median(ours), "pytorch": statistics.median(theirs)},
    }


def time_training(run: RunDescription, images: np.ndarray, rounds: int) -> dict[str, Any]:
    """A round is a short epoch of every network that is trained."""
    import torch_twin

    from sar_keras.ensemble.voting import Ensemble
    from sar_keras.voters.fine_tuned import FineTunedNetwork

    recipe = run.recipe
    ensemble = Ensemble(
        [
            FineTunedNetwork(replace(voter.setup, chips_per_epoch=STEPS * recipe.batch_size))
            for voter in untrained_voters(run)
            if isinstance(voter, FineTunedNetwork)
        ]
    )
    targets = np.arange(CHIPS) % CLASSES

    def train(voter: Any) -> None:
        voter.fit_epoch(voter.setup.panel.cut(images), targets, 0, lambda steps: None)

    views = backbone_inputs(ensemble.voters, images[: recipe.batch_size])
    rivals = {
        "ours": lambda: ensemble.for_each(ensemble.voters, train),
        "theirs": torch_twin.training(recipe, views, CLASSES, STEPS),
        "theirs in bfloat16": torch_twin.training(recipe, views, CLASSES, STEPS, in_bfloat16=True),
    }
    step = {name: seconds / STEPS for name, seconds in take_turns(rivals, rounds).items()}
    return compare("training", step["ours"], step["theirs"]) | compare(
        "training_against_bfloat16", step["ours"], step["theirs in bfloat16"]
    )


def backbone_inputs(voters: list[Any], images: np.ndarray) -> list[np.ndarray]:
    """For each voter, a batch of the size that its backbone takes."""
    from sar_keras.models.graph import backbone_of

    shapes = (backbone_of(voter.network).input_shape for voter in voters)
    return [images[:, :rows, :columns] for _, rows, columns, _ in shapes]


def untrained_voters(run: RunDescription) -> list[Any]:
    from sar_keras.pipeline.assembly import build_voters

    return build_voters(run, Path(), is_resumed=False, devices=1)


def describe_run(head: str) -> RunDescription:
    """The plan for 640 chips like FUSAR-Ship's."""
    measured = Measurements(
        bands=1,
        spacing=None,
        chip_side=512,
        smallest_side=512,
        length=160,
        width=34,
        span=190,
        elongation=4,
        cell=2.4,
        dynamic_range=28,
        black_share=0,
    )
    chips = [
        {"path": f"{index}.tif", "label": "ABCDE"[index % CLASSES], "split": "train"} for index in range(640)
    ]
    return RunDescription.planned(Recipe.pick({"head": head, "weights": "none"}), chips, "vessel", measured)


def time_inference(run: RunDescription, images: np.ndarray, rounds: int, scratch: Path) -> dict[str, Any]:
    """Every network on one flip, from prepared chips: as in `predict`, as saved, and in 8 bits."""
    import tensorflow as tf
    import torch_twin

    from sar_keras.ensemble.voting import Ensemble
    from sar_keras.inference.engine import Engine
    from sar_keras.pipeline.saving import export_model, save_model
    from sar_keras.runs.folder import RunFolder

    voters = untrained_voters(run)
    classifier = Ensemble(voters).to_keras("one")
    # TensorFlow would drop a bias of zeros, and run two equal networks only once.
    random = np.random.default_rng(0)
    folder = RunFolder(scratch)
    classifier.set_weights([one + random.uniform(0, 1e-3, one.shape) for one in classifier.get_weights()])
    save_model(classifier, folder)
    export_model(classifier, run, folder)
    model = TrainedModel(run, scratch, Engine(folder))
    saved = tf.saved_model.load(str(folder.saved_model))
    batch = images[:INFERENCE_BATCH]
    views = backbone_inputs(voters, batch)
    rivals = {
        "ours": lambda: model.run(batch),
        "saved": lambda: saved.signatures["prepared"](images=tf.constant(batch))["probabilities"].numpy(),
        "float32": torch_twin.inference(run.recipe.head, views, CLASSES, "float32"),
        "bfloat16": torch_twin.inference(run.recipe.head, views, CLASSES, "bfloat16"),
    }
    pairs = {
        "inference": ("ours", "float32"),
        "saved_model": ("saved", "float32"),
        "inference_against_bfloat16": ("ours", "bfloat16"),
    }
    if device_kind() == "CPU":
        rivals["ours in int8"] = in_eight_bits(classifier, run, batch)
        rivals["int8"] = torch_twin.inference(run.recipe.head, views, CLASSES, "int8")
        pairs |= {f"int8_against_{name}": ("ours in int8", name) for name in ("float32", "bfloat16", "int8")}
    seconds = take_turns(rivals, rounds)
    results: dict[str, Any] = {}
    for name, (ours, theirs) in pairs.items():
        results |= compare(name, seconds[ours], seconds[theirs])
    return results


def in_eight_bits(classifier: Any, run: RunDescription, batch: np.ndarray) -> Callable[[], object]:
    """The networks as `export --int8` makes them, run in the batches and threads that `predict` uses."""
    from sar_keras.acceleration.folding import fold
    from sar_keras.export.converters import to_onnx
    from sar_keras.export.quantization import quantize
    from sar_keras.export.signatures import trace_classifier

    converted = to_onnx(trace_classifier(fold(classifier), run.spec), run.classes).SerializeToString()
    graph = OnnxGraph(quantize(converted, [{"images": batch}]), {})
    batches = [batch[rows] for rows in batch_slices(len(batch), CHIPS_AT_ONCE)]
    return lambda: list(map_in_threads(graph, batches))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--output", type=Path, required=True, help="the JSON file to write")
    parser.add_argument(
        "--head", choices=["ship", "pooled"], default="ship", help="pooled is a whole ResNet18"
    )
    parser.add_argument("--rounds", type=int, default=15, help="turns that each side takes")
    given = parser.parse_args()
    run = describe_run(given.head)
    share_cores(run.trained_networks, count_cores())  # as the train command does
    start_backend()
    device = device_kind()
    try:
        import torch
    except ImportError:
        parser.error("PyTorch is not installed; run pip install torch")
    import tensorflow as tf

    if (device == "GPU") != torch.cuda.is_available():
        parser.error(
            "only one of TensorFlow and PyTorch sees a GPU; set CUDA_VISIBLE_DEVICES= to time the CPU"
        )
    images = np.random.default_rng(0).random((CHIPS, *run.spec.shape), np.float32)
    with tempfile.TemporaryDirectory() as scratch:
        results = time_training(run, images, given.rounds)
        results |= time_inference(run, images, given.rounds, Path(scratch))
    results |= {"head": given.head, "device": device, "cores": count_cores(), "machine": platform.machine()}
    results |= {"tensorflow": tf.__version__, "pytorch": torch.__version__}
    write_json(given.output, results)
    print(given.output.read_text(), end="")


if __name__ == "__main__":
    main()
