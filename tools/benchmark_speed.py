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
from sar_keras.preparation.planning import with_fixed_values
from sar_keras.preparation.voter_planning import plan_voters
from sar_keras.runs.description import RunDescription
from sar_keras.utils.backend import device_kind, start_backend
from sar_keras.utils.parallel import count_cores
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
    """A round is a short epoch."""
    import tensorflow as tf
    import torch_twin

    from sar_keras.acceleration.step_options import choose_step_options
    from sar_keras.training.augmentation import Augmentation, augment
    from sar_keras.training.batches import Batches
    from sar_keras.voters import VoterSetup
    from sar_keras.voters.fine_tuned import FineTunedNetwork

    recipe = run.recipe
    voter = FineTunedNetwork(VoterSetup(recipe, run.spec.shape, CLASSES, STEPS * recipe.batch_size))
    targets = np.arange(CHIPS) % CLASSES
    epochs = itertools.count()
    batches = Batches(recipe.seed, STEPS, recipe.batch_size, recipe.sampling, Augmentation.of(recipe))
    augment_alone = tf.function(augment, jit_compile=choose_step_options(voter.network).compiled)

    def feed() -> None:
        for inputs, _ in batches.calls(images, targets, epoch=0, steps_per_call=1):
            augment_alone({name: values[0] for name, values in inputs.items()}).numpy()

    rivals = {
        "ours": lambda: voter.fit_epoch(images, targets, next(epochs), lambda steps: None),
        "theirs": torch_twin.training(recipe, images[: recipe.batch_size], CLASSES, STEPS),
        "feed": feed,
    }
    step = {name: seconds / STEPS for name, seconds in take_turns(rivals, rounds).items()}
    share = statistics.median(step["feed"] / step["ours"])
    return compare("training", step["ours"], step["theirs"]) | {"input_share_of_step": share}


def describe_run(head: str) -> RunDescription:
    sizes = {"strip_width": 48, "stages": 3} if head == "ship" else {}
    asked = with_fixed_values(Recipe.pick(sizes | {"head": head, "weights": "none", "rotation": 10}))
    view = PreparationSpec(
        suppression="none",
        window=(256, 256),
        spacing=None,
        image_size=128,
        strip_width=asked.strip_width or 0,
        fixed_scale=None,
    )
    recipe, spec, voters = plan_voters(asked, lambda recipe: (recipe, view))
    return RunDescription(
        asked=asked,
        recipe=recipe,
        classes=list("ABCDE"),
        spec=spec,
        voters=voters,
        chips=[],
        split_kind="vessel",
    )


def time_inference(run: RunDescription, images: np.ndarray, rounds: int, scratch: Path) -> dict[str, Any]:
    """Every network of the recipe on one flip, from prepared chips: as in `predict`, and as saved."""
    import tensorflow as tf
    import torch_twin

    from sar_keras.ensemble.voting import Ensemble
    from sar_keras.inference.engine import Engine
    from sar_keras.inference.trained_model import TrainedModel
    from sar_keras.pipeline.assembly import build_voters
    from sar_keras.pipeline.saving import export_model, save_model
    from sar_keras.runs.folder import RunFolder

    classifier = Ensemble(build_voters(run, Path(), is_resumed=False, devices=1)).to_keras("one")
    # TensorFlow would drop a bias of zeros, and run two equal networks only once.
    random = np.random.default_rng(0)
    folder = RunFolder(scratch)
    classifier.set_weights([one + random.uniform(0, 1e-3, one.shape) for one in classifier.get_weights()])
    save_model(classifier, folder)
    export_model(classifier, run, folder)
    model = TrainedModel(run, scratch, Engine(folder))
    saved = tf.saved_model.load(str(folder.saved_model))
    batch = images[:INFERENCE_BATCH]
    rivals = {
        "ours": lambda: model.run(batch),
        "saved": lambda: saved.signatures["prepared"](images=tf.constant(batch))["probabilities"].numpy(),
        "theirs": torch_twin.inference(run.recipe, batch, CLASSES),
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
    run = describe_run(given.head)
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
