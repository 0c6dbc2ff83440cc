"""Draws the README's picture from the folder that its simulated example fills.

python tools/draw_readme_picture.py demo docs/scene_to_map.jpg
"""

import csv
import json
import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from skimage.measure import block_reduce

from sar_keras.chips import read_chip

SHOWN = 3
HALF_SIDE = 56
REDUCTION = 3
COLOURS = ("#56b4e9", "#e69f00", "#2fd39b")
DARK = "#d9261c"


def main(demo: Path, output: Path) -> None:
    with (demo / "chips" / "manifest.csv").open(encoding="utf-8") as file:
        chips = list(csv.DictReader(file))
    ships = [one["properties"] for one in json.loads((demo / "ships.geojson").read_bytes())["features"]]
    classes = sorted({chip["label"] for chip in chips})
    figure = Figure((10, 3.8), layout="constrained")
    first, middle, last = np.ravel(np.asarray(figure.subfigures(1, 3, wspace=0.04)))
    scenes = {"seen": first.subplots(), "new": last.subplots()}
    for name, axes in scenes.items():
        scene = read_chip(next((demo / name).glob("*.tif")))
        overview = block_reduce(scene, REDUCTION, np.mean)
        axes.imshow(overview, cmap="gray", vmax=5 * np.median(overview), extent=(0, *scene.shape[::-1], 0))
        axes.set_anchor("N")
        axes.set_axis_off()
    for name, colour, row in zip(classes, COLOURS, middle.subplots(len(classes), SHOWN), strict=True):
        for axes, entry in zip(row, (one for one in chips if one["label"] == name), strict=False):
            chip = read_chip(demo / "chips" / entry["path"])
            start = len(chip) // 2 - HALF_SIDE
            axes.imshow(np.sqrt(chip[start:-start, start:-start]), cmap="gray")
            axes.set(xticks=[], yticks=[])
        row[0].set_ylabel(name)
        places = np.array([(one["column"], one["row"]) for one in ships if one["label"] == name])
        scenes["new"].scatter(*places.T, s=260, facecolors="none", edgecolors=colour, label=name)
    dark = [one for one in ships if one["ais_status"] == "dark"]
    places = np.array([(one["column"], one["row"]) for one in dark])
    scenes["new"].scatter(*places.T, s=420, marker="s", facecolors="none", edgecolors=DARK, label="dark")
    for ship, place in zip(dark, places, strict=True):
        is_left = place[0] < scene.shape[1] / 2
        scenes["new"].annotate(
            f"{ship['label']}, {ship['length_m']:.0f} m",
            place,
            (13 if is_left else -13, 0),
            textcoords="offset points",
            horizontalalignment="left" if is_left else "right",
            verticalalignment="center",
            color="white",
            fontsize=8,
            bbox={"facecolor": DARK, "linewidth": 0, "pad": 1.5},
        )
    last.legend(
        loc="outside lower center",
        ncols=len(classes) + 1,
        columnspacing=0.6,
        handletextpad=0.1,
        frameon=False,
        markerscale=0.5,
    )
    first.suptitle("A scene with AIS")
    middle.suptitle("cut: labelled chips")
    last.suptitle("detect: types and dark vessels")
    figure.savefig(output, dpi=90, pil_kwargs={"quality": 88})


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
