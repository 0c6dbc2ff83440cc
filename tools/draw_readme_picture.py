"""Draws the README's picture: the demo model's answers for new simulated chips.

python tools/draw_readme_picture.py runs/demo docs/answers.png
"""

import sys

import numpy as np
from matplotlib.figure import Figure

from sar_keras.chips.simulator import simulate_chip
from sar_keras.preparation import prepare_chip
from sar_keras.runs import load_model

SIDE = 128


def main(run_dir: str, output: str) -> None:
    model, random = load_model(run_dir), np.random.default_rng(7)
    chips = {name: simulate_chip(name, random, SIDE).amplitudes for name in model.description.classes}
    chips["Empty sea"] = random.rayleigh(size=(SIDE, SIDE)).astype(np.float32)
    figure = Figure((11, 2.5), layout="constrained")
    figure.subfigures(1, len(chips), wspace=0.06)
    for panel, (name, chip) in zip(figure.subfigs, chips.items(), strict=True):
        answer, strip = model.classify(chip), prepare_chip(chip, model.description.spec)[..., 0]
        panels = panel.subplots(1, 2, width_ratios=[1, strip.shape[1] / strip.shape[0]])
        for axes, image, title in zip(panels, (chip, strip), (name, "input"), strict=True):
            axes.imshow(np.sqrt(image), cmap="gray", vmin=0)
            axes.set_title(title, size="medium")
            axes.set_axis_off()
        mark = ", but unfamiliar" if answer.unfamiliar else ""
        panel.supxlabel(f"{answer.label} at {answer.confidence:.0%}{mark}", color="C3" if mark else "C0")
    figure.savefig(output, dpi=90)


if __name__ == "__main__":
    main(*sys.argv[1:])
