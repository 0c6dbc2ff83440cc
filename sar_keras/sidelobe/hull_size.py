"""A hull's length, width and axis on the ground."""

from dataclasses import dataclass

import cv2
import numpy as np

from sar_keras.chips.speckle import resolution_cell
from sar_keras.sidelobe.methods import suppress

MAX_LENGTH = 500.0  # metres. Only a window of this size, with a margin, is searched.
MIN_REACH = 16
# In dB above the sea's median, a ship's peak must be this many times the sea's upper quartile.
# A fainter one is only speckle.
MIN_QUARTILES_OVER_SEA = 8
# A hull ends where it falls this far from its own usual level towards the sea's.
EDGE_SHARE = 0.5
# The radar's blur adds about this many resolution cells to a length or a width.
BLUR_CELLS = 0.5
KEEL_QUANTILE = 0.75  # this quantile along the keel is the hull's usual level
STEP = 0.25  # of a pixel


@dataclass(frozen=True)
class HullSize:
    length_m: float
    width_m: float
    axis_deg: float  # clockwise from north, in 0..180, since bow and stern look alike


def measure_hull(
    amplitudes: np.ndarray, to_ground: np.ndarray, may_be_empty: bool = False
) -> HullSize | None:
    """Of the ship at a chip's centre. None where nothing stands out.

    Args:
        amplitudes: a 2-D chip, or (height, width, bands), whose first band that shows a ship is measured.
        to_ground: the matrix from a step in (row, column) to metres (north, east).
        may_be_empty: false for a chip that is known to hold a ship, which is measured however faint it is.
    """
    bands = np.moveaxis(np.atleast_3d(amplitudes), -1, 0)
    if len(bands) > 1 or may_be_empty:
        for band in bands:
            if size := _measure_band(band, to_ground, must_stand_out=True):
                return size
    return None if may_be_empty else _measure_band(bands[0], to_ground, must_stand_out=False)


def _measure_band(amplitudes: np.ndarray, to_ground: np.ndarray, must_stand_out: bool) -> HullSize | None:
    spacing = np.linalg.norm(to_ground, axis=0)
    reach = np.maximum(0.65 * MAX_LENGTH / spacing, MIN_REACH).astype(int)
    top, left = np.maximum(np.array(amplitudes.shape) // 2 - reach, 0)
    chip = np.ascontiguousarray(
        amplitudes[top : len(amplitudes) - top, left : amplitudes.shape[1] - left], np.float32
    )
    hull = suppress(chip)
    if not hull.found_ship:
        return None
    if must_stand_out and not _stands_out(chip, hull.mask):
        return None
    pixels = np.argwhere(hull.mask)
    across, along = np.linalg.eigh(np.cov(to_ground @ pixels.T, bias=True))[1].T
    around = chip[~hull.mask & (chip > 0)]
    sea = float(np.median(around)) if around.size else 0.0
    cell = resolution_cell(chip)
    to_pixels = np.linalg.inv(to_ground)
    # The hull and a little more, resampled so that it runs down the rows.
    steps = [STEP * to_pixels @ axis / np.linalg.norm(to_pixels @ axis) for axis in (along, across)]
    places = np.linalg.solve(np.transpose(steps), pixels.T)
    start, stop = places.min(axis=1) - 1 / STEP, places.max(axis=1) + 1 / STEP
    matrix = np.column_stack([steps[1], steps[0], np.transpose(steps) @ start])[::-1].copy()
    size = (stop - start + 1).astype(int)[::-1].tolist()
    turned = np.sqrt(cv2.warpAffine(chip, matrix, size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP))
    width, keel = _extent(np.median(turned, axis=0), np.sqrt(sea), 1.0)
    length, _ = _extent(turned[:, keel].mean(axis=1), np.sqrt(sea), KEEL_QUANTILE)
    length, width = (
        max(extent - BLUR_CELLS * cell / STEP, 1 / STEP) * float(np.linalg.norm(to_ground @ step))
        for extent, step in zip((length, width), steps, strict=True)
    )
    return HullSize(
        max(length, width), min(length, width), float(np.degrees(np.arctan2(along[1], along[0])) % 180)
    )


def _stands_out(chip: np.ndarray, mask: np.ndarray) -> bool:
    smooth = cv2.GaussianBlur(chip, (0, 0), 1)
    around = smooth[~mask & (chip > 0)]
    if not around.size:
        return True
    median, upper = np.quantile(around, [0.5, 0.75])
    return bool(smooth[mask].max() > median * (upper / median) ** MIN_QUARTILES_OVER_SEA)


def _extent(profile: np.ndarray, sea: float, quantile: float) -> tuple[float, slice]:
    level = np.quantile(profile, quantile)
    inside = np.flatnonzero(profile >= min(level - EDGE_SHARE * (level - sea), level))
    return int(inside[-1] - inside[0] + 1), slice(inside[0], inside[-1] + 1)
