"""A constant-false-alarm-rate (CFAR) detector, on one tile of cells.

A cell is bright where any band is over its threshold. Each bright region is then tested again, against the
sea right round it. Every step is local, so a tile with a MARGIN gives what the whole scene would.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from sar_keras.scenes.blobs import Blob
from sar_keras.scenes.cells import CellGrid
from sar_keras.scenes.clutter import BLOCK, Clutter, measure_clutter, threshold_factor
from sar_keras.scenes.shore import land_blocks, reaches_land

MARGIN = 128
TINY = 1e-30
# Real sea has more spikes than any model of it, so the threshold is raised by this factor of intensity.
SAFETY = 1.5
# A gust in a calm is as bright as the windy sea nearby, so a ship must be this many times as bright as that.
OVER_BRIGHTEST_SEA = 2.0
# A ship that is clipped at white must still pass, so no threshold is over this share of white.
HIGHEST_THRESHOLD = 0.6
# The sea round a region is the ring between these distances, and its upper quartile stands for its level.
# At a wind front or a scene's dark border, that quartile comes from the brighter side.
GUARD = 4
RING = 16
# A hull is this share of the way from the sea up to its own bright cells, on the root of amplitude.
HULL_SHARE = 0.5
BRIGHT_QUANTILE = 0.9
STRONG_SHARE = 0.1  # of a hull's peak intensity: the scatterers whose sidelobes reach beyond it
MIN_SEA_STD = 0.05  # a floor on the divisor of a score
GAP = 2  # parts of a region that are this near are one
MAX_LENGTH = 800.0  # metres, with room for a smear
MAX_WIDTH = 160.0  # metres
# In an 8-bit picture, land is as white as a ship. A ship's score times the root of its area must reach this.
MIN_SIGNIFICANCE = 30.0
# There its surroundings must also vary by no more than this share of its own contrast.
MAX_ROUGHNESS = 1 / 3
MIN_CUT_ELONGATION = 2.0  # a rounder shape that the picture's edge cuts is land
FRAME_ELONGATION = 8.0  # a thinner line along the edge is a frame


@dataclass(frozen=True)
class Surroundings:
    """A box round a bright region, with room for its ring. From `values` on, the first axis is the band."""

    corner: np.ndarray
    unblurred: np.ndarray  # of the first band
    values: np.ndarray
    # The sea's statistics there, as in `Clutter`.
    levels: np.ndarray
    spreads: np.ndarray
    factors: np.ndarray


def find_blobs(
    cells: Sequence[np.ndarray], grid: CellGrid, pfa: float, land_corners: np.ndarray | None = None
) -> Iterator[Blob]:
    """`cells` has a tile of each band. `land_corners` says which corners of its blocks are on land."""
    touches_land, is_inland = (None, None) if land_corners is None else land_blocks(land_corners)
    if is_inland is not None and is_inland.all():
        return
    bands = [cv2.GaussianBlur(band, (0, 0), grid.blur) for band in cells]
    pfa /= len(bands)
    seas = [measure_clutter(band, touches_land, pfa) for band in bands]
    bright = np.zeros(bands[0].shape, np.uint8)
    for band, sea in zip(bands, seas, strict=True):
        bright |= _is_bright(band, sea, is_inland, grid)

    for region, box, block in _regions(bright):
        around = Surroundings(
            corner=np.array([box[0].start, box[1].start]),
            unblurred=cells[0][box],
            values=np.array([band[box] for band in bands]),
            levels=np.array([sea.level[block] for sea in seas]),
            spreads=np.array([sea.spread[block] for sea in seas]),
            factors=np.array([sea.factor[block] for sea in seas]),
        )
        background = around.levels
        if land_corners is not None and reaches_land(region, around.corner, land_corners):
            # It is the shore, which no mask follows exactly. A ship there must stand out from the land.
            values = around.values[:, region] + TINY
            background = _quantiles(values, 0.5)
            factors = threshold_factor(np.log(_quantiles(values, 0.75) / _quantiles(values, 0.25)), pfa)
            around = replace(around, factors=np.maximum(around.factors, factors))
        yield from _hulls_in(region, background, around, grid)


def _is_bright(band: np.ndarray, sea: Clutter, is_inland: np.ndarray | None, grid: CellGrid) -> np.ndarray:
    thresholds = _thresholds(sea.level, sea.factor, grid)
    if grid.in_cells(MAX_WIDTH) < BLOCK and not grid.is_picture:  # or a block could be all ship
        thresholds = np.maximum(thresholds, OVER_BRIGHTEST_SEA * sea.brightest)
    if is_inland is not None:
        thresholds[is_inland] = np.inf
    for_each_cell = cv2.resize(thresholds, None, fx=BLOCK, fy=BLOCK, interpolation=cv2.INTER_NEAREST)
    return band > for_each_cell[: len(band), : band.shape[1]]


def _regions(bright: np.ndarray) -> Iterator[tuple[np.ndarray, tuple[slice, slice], tuple[int, int]]]:
    """Each set of connected bright cells: its mask, in a box with room for its ring, and its first block."""
    for contour in cv2.findContours(bright, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)[0]:
        if cv2.contourArea(contour, oriented=True) > 0:  # a hole
            continue
        left, top, width, height = cv2.boundingRect(contour)
        box = np.s_[max(top - RING, 0) : top + height + RING, max(left - RING, 0) : left + width + RING]
        column, row = contour[0, 0]
        labels = cv2.connectedComponents(bright[box])[1]
        region = labels == labels[row - box[0].start, column - box[1].start]
        yield region, box, (row // BLOCK, column // BLOCK)


def _thresholds(levels: np.ndarray, factors: np.ndarray, grid: CellGrid) -> np.ndarray:
    highest = np.maximum(HIGHEST_THRESHOLD * grid.ceiling, SAFETY * levels)
    return np.minimum(levels * factors * SAFETY ** (grid.power / 2), highest)


def _hulls_in(
    region: np.ndarray, levels: np.ndarray, around: Surroundings, grid: CellGrid, tries: int = 3
) -> Iterator[Blob]:
    """What stands out in the mask `region`, both from `levels` and from its ring."""
    ring = around.values[:, _ring_round(region) & (around.values[0] > 0)]
    if ring.size:
        # On an even sea, the upper quartile is half the spread over the median.
        levels = np.fmax(levels, _quantiles(ring, 0.75) / np.exp(around.spreads / 2))
    thresholds = _thresholds(levels, around.factors, grid)
    bright = region & (around.values > thresholds[:, None, None]).any(axis=0)
    if not bright.any():
        return
    rise = (around.values / levels[:, None, None]).max(axis=0) ** (0.5 / grid.power) - 1
    hulls = bright & (rise >= HULL_SHARE * _quantiles(rise[bright], BRIGHT_QUANTILE))
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * GAP + 1,) * 2)
    count, parts = cv2.connectedComponents(cv2.dilate(hulls.view(np.uint8), disc))
    for hull in (hulls & (parts == number) for number in range(1, count)):
        blob = _as_blob(hull, rise, around, grid)
        if blob.length > grid.in_cells(MAX_LENGTH) or blob.width > grid.in_cells(MAX_WIDTH):
            # A patch of rough sea, or a cross of sidelobes. A ship must stand out from it in turn.
            if tries:
                yield from _hulls_in(hull, _quantiles(around.values[:, hull], 0.5), around, grid, tries - 1)
        elif grid.is_keen or not grid.is_picture or _stands_alone(blob, hull, rise):
            yield blob


def _as_blob(hull: np.ndarray, rise: np.ndarray, around: Surroundings, grid: CellGrid) -> Blob:
    points = np.argwhere(hull) + around.corner
    unblurred = around.unblurred[hull]
    offsets = points - points.mean(axis=0)
    peaks = around.values[:, hull].max(axis=1)
    # Weighted, so that a wake that is joined to the hull draws the centre less.
    weights = rise[hull] ** 2
    contrasts = (1 + rise[hull]) ** 4
    # A normal distribution's quartiles are 1.35 standard deviations apart.
    sea_std = float(around.spreads.mean()) / 1.35 / (2 * grid.power)
    return Blob(
        centre=weights @ points / weights.sum(),
        covariance=offsets.T @ offsets / len(points),
        box=_box_round(points),
        bright_box=_box_round(points[contrasts >= STRONG_SHARE * contrasts.max()]),
        area=len(points),
        peaks=peaks,
        contrasts=(peaks / around.levels) ** (2 / grid.power),
        sea_std=max(sea_std, MIN_SEA_STD),
        core=np.ptp(points[unblurred >= unblurred.max() / 2], axis=0) + 1,
    )


def _box_round(points: np.ndarray) -> np.ndarray:
    return np.array([points.min(axis=0), points.max(axis=0) + 1])


def _stands_alone(blob: Blob, hull: np.ndarray, rise: np.ndarray) -> bool:
    along_edge = max(side.sum() for side in (hull[0], hull[-1], hull[:, 0], hull[:, -1]))
    if along_edge and blob.length < MIN_CUT_ELONGATION * blob.width:
        return False
    if along_edge > FRAME_ELONGATION * blob.width:
        return False
    if blob.score * blob.area**0.5 < MIN_SIGNIFICANCE:
        return False
    ring = rise[_ring_round(hull)]
    roughness = _quantiles(ring, 0.8) - _quantiles(ring, 0.1) if ring.size else 0
    return bool(roughness <= MAX_ROUGHNESS * rise[hull].max())


def _ring_round(mask: np.ndarray) -> np.ndarray:
    distance = cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, 3)
    return (distance > GUARD) & (distance <= RING)


def _quantiles(values: np.ndarray, share: float) -> np.ndarray:
    """Along the last axis. On so few values, `np.quantile` would take ten times as long."""
    return np.sort(values)[..., int(share * values.shape[-1])]
