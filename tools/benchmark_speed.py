"""Times our training step and our inference beside the same networks in PyTorch.

pip install torch
python tools/benchmark_speed.py --output=FILE.json [--head=pooled]

A ratio is our rate over PyTorch's (eager, channels-last, float32): the median of rounds in which the two take
turns. Our step includes drawing and augmenting its batch; PyTorch is handed one that is ready.
"""

import argparse
import itertools
import platform
import statistics
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from timing import take_turns

from sar_keras.config.recipe import Recipe
from sar_keras.preparation import PreparationSpec
from sar_keras.preparation.planning import UNPLANNED
from sar_keras.utils.backend import start_backend
from sar_keras.utils.parallel import count_cores
from sar_keras.utils.storage import write_json

CLASSES, CHIPS, INFERENCE_BATCH = 5, 256, 32


def compare(name: str, ours: np.ndarray, theirs: np.ndarray) -> dict[str, Any]:
    return {
        f"{name}_ratio": statistics.median(theirs / ours),
        f"{name}_ratio_quartiles": np.quantile(theirs / ours, [0.25, 0.75]).tolist(),
        f"{name}_seconds": {"sar_keras": statistics.median(ours), "pytorch": statistics.median(theirs)},
    }


def time_training(recipe: Recipe, images: np.ndarray, rounds: int) -> dict[str, Any]:
    import tensorflow as tf
    import torch_twin

    from sar_keras.runs.assembly import build_classifier
    from sar_keras.training.augmentation import augment
    from sar_keras.training.batches import Examples
    from sar_keras.training.fitting import Fitting

    classifier = build_classifier(recipe, images.shape[1:], CLASSES, "none")
    fitting, examples = (
        Fitting(classifier, recipe, CHIPS, Path("no checkpoint")),
        Examples(images, np.arange(CHIPS) % CLASSES),
    )
    trainer, options = fitting.trainers[0], fitting.trainers[0].options
    calls = (
        call
        for epoch in itertools.count()
        for call in fitting.batches[0].calls(examples, epoch, options.steps_a_call)
    )
    augment_alone = tf.function(augment, jit_compile=options.compiled)

    def feed() -> None:
        for step in zip(*(batches := next(calls)[0]).values(), strict=True):
            augment_alone(dict(zip(batches, step, strict=True))).numpy()

    theirs = torch_twin.training(recipe, images[: recipe.batch_size], CLASSES, options.steps_a_call)
    rivals = {"ours": lambda: trainer.run_steps(*next(calls)), "theirs": theirs, "feed": feed}
    step = {name: seconds / options.steps_a_call for name, seconds in take_turns(rivals, rounds).items()}
    share = statistics.median(step["feed"] / step["ours"])
    return compare("training", step["ours"], step["theirs"]) | {"input_share_of_step": share}


def time_inference(recipe: Recipe, images: np.ndarray, rounds: int, scratch: Path) -> dict[str, Any]:
    """Every network of the recipe on one flip, from prepared chips: as in `predict`, and as saved."""
    import tensorflow as tf
    import torch_twin

    from sar_keras.models import join_networks, networks_of
    from sar_keras.runs.assembly import build_classifier
    from sar_keras.runs.description import RunDescription
    from sar_keras.runs.engine import Engine
    from sar_keras.runs.folder import RunFolder
    from sar_keras.runs.saving import export_model, save_model
    from sar_keras.runs.trained_model import TrainedModel

    classifier = join_networks(
        networks_of(build_classifier(recipe, images.shape[1:], CLASSES, "none")), "one"
    )
    # TensorFlow would drop a bias of zeros, and run two equal networks only once.
    random, folder = np.random.default_rng(0), RunFolder(scratch)
    classifier.set_weights([one + random.uniform(0, 1e-3, one.shape) for one in classifier.get_weights()])
    sizes: dict[str, Any] = {"image_size": recipe.image_size, "strip_width": recipe.strip_width}
    spec = PreparationSpec(suppression="none", window=(256, 256), spacing=None, fixed_scale=None, **sizes)
    run = RunDescription(recipe, recipe, list("ABCDE"), spec, [], "vessel")
    save_model(classifier, folder)
    export_model(classifier, run, folder)
    model, saved = TrainedModel(run, scratch, Engine(folder)), tf.saved_model.load(str(folder.saved_model))
    batch = images[:INFERENCE_BATCH]
    rivals = {
        "ours": lambda: model.run(batch),
        "saved": lambda: saved.signatures["prepared"](images=tf.constant(batch))["probabilities"].numpy(),
        "theirs": torch_twin.inference(recipe, batch, CLASSES),
    }
    seconds = take_turns(rivals, rounds)
    return compare("inference", seconds["ours"], seconds["theirs"]) | compare(
        "saved_model", seconds["saved"], seconds["theirs"]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--output", type=Path, required=True, help="the JSON file to write")
    parser.add_argument(
        "--head", choices=["ship", "pooled"], default="ship", help="pooled is a whole ResNet18"
    )
    parser.add_argument("--rounds", type=int, default=15, help="turns that each side takes")
    given = parser.parse_args()
    device = start_backend()
    try:
        import torch
    except ImportError:
        parser.error("PyTorch is not installed; run pip install torch")
    import tensorflow as tf

    if (device == "GPU") != torch.cuda.is_available():
        parser.error(
            "only one of TensorFlow and PyTorch sees a GPU; set CUDA_VISIBLE_DEVICES= to time the CPU"
        )
    shape = {"strip_width": 48, "stages": 3} if given.head == "ship" else {}
    recipe = Recipe.pick(shape | {"head": given.head}).filled(**UNPLANNED, rotation=10)
    images = np.random.default_rng(0).random((CHIPS, 128, recipe.strip_width or 128, 1), np.float32)
    with tempfile.TemporaryDirectory() as scratch:
        results = time_training(recipe, images, given.rounds)
        results |= time_inference(recipe, images, given.rounds, Path(scratch))
    results |= {"head": recipe.head, "device": device, "cores": count_cores(), "machine": platform.machine()}
    results |= {"tensorflow": tf.__version__, "pytorch": torch.__version__}
    write_json(given.output, results)
    print(given.output.read_text(), end="")


if __name__ == "__main__":
    main()
