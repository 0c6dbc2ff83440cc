"""What a run's plan is made from: a few measurements of its training chips."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from sar_keras.chips.reading import load_chip
from sar_keras.chips.records import Spacing
from sar_keras.chips.speckle import resolution_cell
from sar_keras.chips.survey import SurveyedChip
from sar_keras.config.options import ReadOptions
from sar_keras.preparation.prepare import cut_window, resize
from sar_keras.sidelobe import suppress
from sar_keras.utils.parallel import map_in_threads

MAX_MEASURED = 200
# A chip this many times the upper quartile is outsize, and must not shrink every ship.
OUTSIZE = 2
WHOLE_CHIP_QUANTILE = 0.98
# The longest "ships" are mostly smears, which are better cut.
WHOLE_SHIP_QUANTILE = 0.8
MAX_GRAIN_SIDE = 128
# Where the bright pixels spread this many times as wide as the hull that was fitted, it is only one piece.
SCATTERED = 2.0


@dataclass(frozen=True)
class Measurements:
    """Sizes are in the run's pixels, along its coarser axis."""

    bands: int
    spacing: Spacing | None
    chip_side: float  # of all but the largest chips
    smallest_side: float  # of all but the smallest
    length: float  # these three are of four targets in five
    width: float
    span: float  # of the central square that holds the target
    elongation: float  # the rest are medians
    cell: float  # the resolution
    dynamic_range: float  # the target's bright pixels over the sea
    black_share: float  # of the pixels, that are 0
    # From format 5. The distinct values of `Chip.polarisations`, and of `Chip.scene_flags`.
    polarisations: list[list[str]] = field(default_factory=list)
    scene_flags: list[dict[str, str]] = field(default_factory=list)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        fields: dict[str, Any] = stored | {"spacing": stored["spacing"] and tuple(stored["spacing"])}
        return cls(**fields)


def measure_chips(chips: Sequence[SurveyedChip], options: ReadOptions) -> Measurements:
    spacing = options.stated_spacing or _usual_spacing(chips)
    run_pixel = np.array(spacing or (1.0, 1.0))

    def pixel_of(chip: SurveyedChip) -> np.ndarray:
        return np.array(chip.spacing or run_pixel) / run_pixel.max()

    sides = np.array([pixel_of(chip) * chip.shape for chip in chips])
    longer = sides.max(axis=1)
    usual = longer[longer <= OUTSIZE * np.quantile(longer, 0.75, method="lower")]
    sample = chips[:: math.ceil(len(chips) / MAX_MEASURED)]
    each = np.array(
        list(
            map_in_threads(
                lambda chip: _measure(load_chip(chip.record, options).amplitudes, pixel_of(chip)), sample
            )
        )
    )
    sizes = Measurements(
        chips[0].bands,
        spacing,
        float(np.quantile(usual, WHOLE_CHIP_QUANTILE, method="higher")),
        float(np.quantile(sides.min(axis=1), 0.05)),
        *np.quantile(each[:, :3], WHOLE_SHIP_QUANTILE, axis=0).round(2).tolist(),
        *np.median(each[:, 3:], axis=0).round(2).tolist(),
    )
    return replace(
        sizes,
        polarisations=_distinct(chip.polarisations for chip in chips),
        scene_flags=_distinct(chip.scene_flags for chip in chips if chip.scene_flags is not None),
    )


def _distinct(values: Iterable[Any]) -> list[Any]:
    return list({repr(value): value for value in values}.values())


def _measure(amplitudes: np.ndarray, pixel: np.ndarray) -> list[float]:
    """One chip's values, from `length` on."""
    hull = suppress(amplitudes).mask
    white = float(np.quantile(amplitudes[hull], 0.98)) or float(amplitudes.max())
    sea = float(np.median(around)) if (around := amplitudes[~hull & (amplitudes > 0)]).size else 0.0
    points = (np.argwhere(hull) + 0.5 - np.array(hull.shape) / 2) * pixel
    bright = _bright_points(np.minimum(amplitudes, white), sea) * pixel
    if len(bright) and _sides(bright)[1] > SCATTERED * _sides(points)[1]:
        points = bright
    length, width = _sides(points)
    side = min(*amplitudes.shape, MAX_GRAIN_SIDE)
    cell = resolution_cell(cut_window(amplitudes, (side, side))) * math.sqrt(pixel.prod())
    span = 2 * float(np.abs(points).max())
    return [
        length,
        width,
        span,
        length / width,
        cell,
        white / max(sea, white / 1000),
        float(np.mean(amplitudes == 0)),
    ]


def _bright_points(amplitudes: np.ndarray, sea: float) -> np.ndarray:
    """Offsets from the centre of what is at least half as bright as the target, joined to it or not."""
    step = max(2, min(amplitudes.shape) // 64)
    rows, columns = (side // step for side in amplitudes.shape)
    coarse = resize(amplitudes[..., None], (rows, columns))[..., 0]
    return (np.argwhere(coarse > (sea + coarse.max()) / 2) + 0.5 - np.array(coarse.shape) / 2) * step


def _sides(points: np.ndarray) -> tuple[float, float]:
    """Of the box with the points' second moments."""
    width, length = np.sqrt(12 * np.maximum(np.linalg.eigvalsh(np.cov(points.T, bias=True)), 0) + 1)
    return float(length), float(width)


def _usual_spacing(chips: Sequence[SurveyedChip]) -> Spacing | None:
    known = sorted((chip.spacing for chip in chips if chip.spacing), key=math.prod)
    return known[len(known) // 2] if known else None
