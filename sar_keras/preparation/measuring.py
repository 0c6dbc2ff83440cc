"""What a run's plan is made from: a few measurements of its training chips."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from sar_keras.chips.reading import load_chip
from sar_keras.chips.records import Spacing
from sar_keras.chips.speckle import resolution_cell
from sar_keras.config.options import ReadOptions
from sar_keras.datasets.survey import SurveyedChip
from sar_keras.preparation.prepare import cut_window, resize
from sar_keras.preparation.range_axis import edge_skews, is_range_vertical
from sar_keras.scenes.detection import CLUTTER
from sar_keras.sidelobe import suppress
from sar_keras.utils.parallel import map_in_threads

MAX_MEASURED = 200
BOX_MARGIN = 8  # pixels of sea round a box
# A chip this many times the upper quartile of the sides is an outlier, and must not shrink every ship.
OUTLIER_RATIO = 2
WHOLE_CHIP_QUANTILE = 0.98
# The longest "ships" are mostly azimuth smears, which are better cut.
WHOLE_SHIP_QUANTILE = 0.8
MAX_SPECKLE_SIDE = 128
# If the bright pixels spread this many times as wide as the fitted hull, that hull is only part of the ship.
SCATTERED = 2.0


@dataclass(frozen=True)
class Measurements:
    """Sizes are in the run's pixels, along its coarser axis."""

    bands: int
    spacing: Spacing | None
    chip_side: float  # the 98th percentile of the chips' longer sides, without outliers
    smallest_side: float  # the 5th percentile of their shorter sides

    # 80th percentiles over the training chips.
    length: float
    width: float
    span: float  # the side of the central square that holds the target

    # Medians over the training chips.
    elongation: float
    cell: float  # the width of a resolution cell
    dynamic_range: float  # the target's bright pixels over the sea
    black_share: float  # the share of pixels that are 0

    states_look: bool = False  # whether any chip states the radar's look direction
    looks_vertically: bool = False  # whether range seems to run up or down the chips, and not across

    # The distinct values of `Chip.polarisations`, and of `Chip.scene_flags`.
    polarisations: list[list[str]] = field(default_factory=list)
    scene_flags: list[dict[str, str]] = field(default_factory=list)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        fields: dict[str, Any] = stored | {"spacing": stored["spacing"] and tuple(stored["spacing"])}
        return cls(**fields)

    def describe(self) -> str:
        return (
            f"80% of the targets fit in {self.length:.0f} x {self.width:.0f} pixels; elongation "
            f"{self.elongation:.1f}; {self.dynamic_range:.0f} times as bright as the sea; resolution "
            f"{self.cell:.1f} pixels"
        )


def measure_chips(chips: Sequence[SurveyedChip], options: ReadOptions) -> Measurements:
    spacing = options.stated_spacing or _usual_spacing(chips)
    run_pixel = np.array(spacing or (1.0, 1.0))

    def pixel_of(chip: SurveyedChip) -> np.ndarray:
        return np.array(chip.spacing or run_pixel) / run_pixel.max()

    def measure(chip: SurveyedChip) -> dict[str, float]:
        amplitudes = load_chip(chip.record, options).amplitudes
        if chip.box_side:  # or a quay or a neighbour would be measured as part of the ship
            rows, columns = np.minimum(amplitudes.shape, chip.box_side + 2 * BOX_MARGIN)
            amplitudes = cut_window(amplitudes, (rows, columns))
        return _measure(amplitudes, pixel_of(chip))

    sides = np.array([pixel_of(chip) * chip.shape for chip in chips])
    longer_sides = sides.max(axis=1)
    usual_sides = longer_sides[
        longer_sides <= OUTLIER_RATIO * np.quantile(longer_sides, 0.75, method="lower")
    ]
    ships = [chip for chip in chips if chip.record.label != CLUTTER] or chips
    sample = ships[:: math.ceil(len(ships) / MAX_MEASURED)]
    by_chip = list(map_in_threads(measure, sample))

    def quantile(name: str, share: float) -> float:
        return float(np.quantile([values[name] for values in by_chip], share).round(2))

    states_look = any(chip.look for chip in chips)
    return Measurements(
        bands=chips[0].bands,
        spacing=spacing,
        chip_side=float(np.quantile(usual_sides, WHOLE_CHIP_QUANTILE, method="higher")),
        smallest_side=float(np.quantile(sides.min(axis=1), 0.05)),
        length=quantile("length", WHOLE_SHIP_QUANTILE),
        width=quantile("width", WHOLE_SHIP_QUANTILE),
        span=quantile("span", WHOLE_SHIP_QUANTILE),
        elongation=quantile("elongation", 0.5),
        cell=quantile("cell", 0.5),
        dynamic_range=quantile("dynamic_range", 0.5),
        black_share=quantile("black_share", 0.5),
        states_look=states_look,
        looks_vertically=not states_look and _looks_vertically(by_chip),
        polarisations=_distinct(chip.polarisations for chip in chips),
        scene_flags=_distinct(chip.scene_flags for chip in chips if chip.scene_flags is not None),
    )


def _looks_vertically(by_chip: list[dict[str, float]]) -> bool:
    return is_range_vertical(
        np.array([values["vertical_skew"] for values in by_chip]),
        np.array([values["horizontal_skew"] for values in by_chip]),
    )


def _distinct(values: Iterable[Any]) -> list[Any]:
    return list({repr(value): value for value in values}.values())


def _measure(amplitudes: np.ndarray, pixel: np.ndarray) -> dict[str, float]:
    """One chip's values. `pixel` is the size of its pixels in the run's."""
    hull = suppress(amplitudes).mask
    white = float(np.quantile(amplitudes[hull], 0.98)) or float(amplitudes.max())
    around = amplitudes[~hull & (amplitudes > 0)]
    sea = float(np.median(around)) if around.size else 0.0

    points = (np.argwhere(hull) + 0.5 - np.array(hull.shape) / 2) * pixel
    length, width = _length_and_width(points)
    bright = _bright_points(np.minimum(amplitudes, white), sea) * pixel
    if len(bright):
        bright_length, bright_width = _length_and_width(bright)
        if bright_width > SCATTERED * width:
            points = bright
            length = bright_length
            width = bright_width

    side = min(*amplitudes.shape, MAX_SPECKLE_SIDE)
    span = 2 * float(np.abs(points).max())
    vertical_skew, horizontal_skew = edge_skews(np.minimum(amplitudes, white), span / pixel)
    return {
        "length": length,
        "width": width,
        "span": span,
        "vertical_skew": vertical_skew,
        "horizontal_skew": horizontal_skew,
        "elongation": length / width,
        "cell": resolution_cell(cut_window(amplitudes, (side, side))) * math.sqrt(pixel.prod()),
        "dynamic_range": white / max(sea, white / 1000),
        "black_share": float(np.mean(amplitudes == 0)),
    }


def _bright_points(amplitudes: np.ndarray, sea: float) -> np.ndarray:
    """Offsets from the chip's centre of everything that is at least half as bright as the target."""
    step = max(2, min(amplitudes.shape) // 64)
    rows, columns = (side // step for side in amplitudes.shape)
    coarse = resize(amplitudes[..., None], (rows, columns))[..., 0]
    return (np.argwhere(coarse > (sea + coarse.max()) / 2) + 0.5 - np.array(coarse.shape) / 2) * step


def _length_and_width(points: np.ndarray) -> tuple[float, float]:
    """Those of the rectangle that has the same second moments as the points."""
    width, length = np.sqrt(12 * np.maximum(np.linalg.eigvalsh(np.cov(points.T, bias=True)), 0) + 1)
    return float(length), float(width)


def _usual_spacing(chips: Sequence[SurveyedChip]) -> Spacing | None:
    known = sorted((chip.spacing for chip in chips if chip.spacing), key=math.prod)
    return known[len(known) // 2] if known else None
