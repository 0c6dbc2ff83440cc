"""The page that `detect` writes: each scene with its ships marked, and each ship's picture."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from sar_keras.reports.rendering import THUMBNAIL_SIDE, picture, write_page
from sar_keras.scenes.boxes.annotation import Box

MAX_PICTURED = 1000  # in a scene
# Okabe and Ito's, which stay apart under colour blindness, less those that are lost on a dark sea.
COLOURS = ("#56b4e9", "#e69f00", "#2fd39b", "#f0e442", "#cc79a7", "#ff6b3d", "#8f9dff", "#ffffff")


@dataclass
class SceneSection:
    name: str
    shape: tuple[int, int]
    overview: np.ndarray
    ships: list[dict[str, Any]]  # the rows of the table
    pictures: list[str]  # of the first ships
    summary: str  # how it was read, and what was masked and dropped
    is_simulated: bool
    ais_summary: str = ""
    undetected: list[dict[str, Any]] = field(default_factory=list)  # vessels that reported and were not found
    missed: list[Box] = field(default_factory=list)  # the true ships that were not found

    def picture(self) -> str:
        with_data = self.overview[self.overview > 0]
        sea = float(np.median(with_data)) if with_data.size else 1.0
        return picture(self.overview / (3.5 * sea), kind="JPEG")


def ship_picture(chip: np.ndarray) -> str:
    """The chip's middle half, on a square-root scale, in the band where the ship stands out most."""
    rows, columns = (side // 4 for side in chip.shape[:2])
    bands = np.moveaxis(chip[rows : len(chip) - rows, columns : chip.shape[1] - columns], -1, 0)
    middle = max(bands, key=lambda band: band.max() / (band.mean() or 1))
    return picture(np.sqrt(middle / (np.quantile(middle, 0.999) or 1)), THUMBNAIL_SIDE, "JPEG")


def write_scene_page(
    path: Path,
    sections: list[SceneSection],
    classes: list[str],
    is_run_simulated: bool,
    score_lines: list[str],
) -> None:
    colours = {name: COLOURS[index % len(COLOURS)] for index, name in enumerate(classes)}
    counts = Counter(ship.get("label") for section in sections for ship in section.ships) if classes else {}
    is_simulated = is_run_simulated or any(section.is_simulated for section in sections)
    write_page(
        path,
        "scenes.html",
        is_simulated,
        sections=sections,
        colours=colours,
        counts=counts,
        score_lines=score_lines,
    )
