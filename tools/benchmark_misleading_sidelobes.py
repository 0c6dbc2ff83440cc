"""A control on the code: does suppression give back the accuracy that misleading sidelobes take away?

python tools/benchmark_misleading_sidelobes.py

Two simulated classes differ a little in their hulls. In training, each also has its own strong scatterers,
and so its own sidelobes. They are tested once like that, and once with each other's. The chips saturate at
the hull's level, as FUSAR-Ship's do, so the scatterers show only through their sidelobes.
"""

import tempfile
from pathlib import Path

import numpy as np

from sar_keras.chips.tiff import write_tiff
from sar_keras.config.recipe import Recipe
from sar_keras.datasets.simulator import HULL_AMPLITUDE, simulate_chip
from sar_keras.runs import load_model, train
from sar_keras.utils.console import silenced

OTHER = {"Carrier": "Tanker", "Tanker": "Carrier"}
SIDE = 192
TRAINING_CHIPS = 40
TEST_CHIPS = 100
SEEDS = (0, 1, 2)


def chips_of(
    label: str, count: int, random: np.random.Generator, misleading: bool = False
) -> list[np.ndarray]:
    lender = OTHER[label] if misleading else label
    return [
        simulate_chip(label, random, SIDE, lender).amplitudes.clip(0, HULL_AMPLITUDE) for _ in range(count)
    ]


def accuracies(suppression: str, seed: int, scratch: Path) -> list[float]:
    """With the sidelobes that were learnt, and with the other class's."""
    random = np.random.default_rng(seed)
    for label in OTHER:
        (folder := scratch / "chips" / label).mkdir(parents=True)
        for number, chip in enumerate(chips_of(label, TRAINING_CHIPS, random)):
            write_tiff(folder / f"{number}.tif", chip)
    method = {
        "head": "pooled",
        "loss": "softtriple",
        "crop": 0,
        "sea": "keep",
        "rotation": 15,
        "flip_averaging": False,
    }
    recipe = Recipe.pick(
        method
        | {"suppression": suppression, "seed": seed, "image_size": 96, "epochs": 10, "test_fraction": 0}
    )
    with silenced():
        train(scratch / "chips", scratch / "run", recipe)
    model = load_model(scratch / "run")

    def recall(label: str, misleading: bool) -> float:
        answers = model.classify(chips_of(label, TEST_CHIPS, random, misleading))
        return sum(one.label == label for one in answers) / TEST_CHIPS

    return [float(np.mean([recall(label, misleading) for label in OTHER])) for misleading in (False, True)]


def main() -> None:
    print("| suppression | the sidelobes that were learnt | the other class's |\n|---|---|---|")
    for suppression in ("none", "maxmedian"):
        scores = []
        for seed in SEEDS:
            with tempfile.TemporaryDirectory() as scratch:
                scores.append(accuracies(suppression, seed, Path(scratch)))
        cells = (
            f"{one.mean():.0f} ({one.min():.0f} to {one.max():.0f})" for one in 100 * np.transpose(scores)
        )
        print(f"| `{suppression}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
