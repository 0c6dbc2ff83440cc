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
from sar_keras.scenes.clutter import BLOCK, measure_clutter

MARGIN = 128
# Real sea has more spikes than any model of it, so the threshold is raised by this factor of intensity.
SAFETY = 1.5
# A gust in a calm is as bright as the windy sea nearby, so a ship must be this many times as bright as that.
OVER_BRIGHTEST_SEA = 2.0
# A ship that is clipped at white must still pass, so no threshold is over this share of white.
HIGHEST_THRESHOLD = 0.6
# The sea round a region is the ring between these distances, and its upper quartile stands for its level.
# At a wind front or a scene's dark border, that is the brighter side's.
GUARD, RING = 4, 16
# A hull is this share of the way from the sea up to its own bright cells, on the root of amplitude.
HULL_SHARE, BRIGHT_QUANTILE = 0.5, 0.9
GAP = 2  # parts of a region that are this near are one
MAX_LENGTH, MAX_WIDTH = 800.0, 160.0  # metres, with room for a smear
# In an 8-bit picture, land is as white as a ship. There a ship needs this score times the root of its area...
MIN_SIGNIFICANCE = 30.0
# ...and surroundings that vary by no more than this share of its own contrast.
MAX_ROUGHNESS = 1 / 3
MIN_CUT_ELONGATION = 2.0  # what the picture's edge cuts is land, unless it is this long for its width


@dataclass(frozen=True)
class Region:
    """Connected bright cells, in a box that has room for their ring. Arrays of bands are (bands, ...)."""

    corner: np.ndarray
    mask: np.ndarray
    values: np.ndarray
    levels: np.ndarray
    spreads: np.ndarray
    factors: np.ndarray


def find_blobs(
    cells: Sequence[np.ndarray], grid: CellGrid, pfa: float, land_shares: np.ndarray | None = None
) -> Iterator[Blob]:
    """`cells` has a tile of each band. `land_shares` says how much of each of its blocks is land."""
    is_land = None if land_shares is None else land_shares > 0
    bands = [cv2.GaussianBlur(band, (0, 0), grid.blur) for band in cells]
    seas = [measure_clutter(band, is_land, pfa / len(bands)) for band in bands]
    levels, spreads = np.array([sea.level for sea in seas]), np.array([sea.spread for sea in seas])
    factors = np.array([sea.factor for sea in seas]) * np.float32(SAFETY ** (grid.power / 2))
    bright = np.zeros(bands[0].shape, np.uint8)
    for band, sea, thresholds in zip(bands, seas, _thresholds(levels, factors, grid), strict=True):
        if grid.in_cells(MAX_WIDTH) < BLOCK and not grid.is_picture:  # or a block could be all ship
            thresholds = np.maximum(thresholds, OVER_BRIGHTEST_SEA * sea.brightest)
        if land_shares is not None:
            thresholds[land_shares == 1] = np.inf
        for_each_cell = cv2.resize(thresholds, None, fx=BLOCK, fy=BLOCK, interpolation=cv2.INTER_NEAREST)
        bright |= band > for_each_cell[: len(band), : band.shape[1]]

    for contour in cv2.findContours(bright, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)[0]:
        if cv2.contourArea(contour, oriented=True) > 0:  # a hole
            continue
        left, top, width, height = cv2.boundingRect(contour)
        corner = np.maximum([top - RING, left - RING], 0)
        box = np.s_[corner[0] : top + height + RING, corner[1] : left + width + RING]
        column, row = contour[0, 0]
        labels = cv2.connectedComponents(bright[box])[1]
        at_sea = np.s_[:, row // BLOCK, column // BLOCK]
        region = Region(
            corner,
            labels == labels[row - corner[0], column - corner[1]],
            np.array([band[box] for band in bands]),
            levels[at_sea],
            spreads[at_sea],
            factors[at_sea],
        )
        yield from _hulls_in(region, grid, cells[0][box])


def _thresholds(levels: np.ndarray, factors: np.ndarray, grid: CellGrid) -> np.ndarray:
    highest = np.maximum(HIGHEST_THRESHOLD * grid.ceiling, SAFETY * levels)
    return np.minimum(levels * factors, highest)


def _hulls_in(region: Region, grid: CellGrid, unblurred: np.ndarray, tries: int = 3) -> Iterator[Blob]:
    ring = region.values[:, _ring_round(region.mask) & (region.values[0] > 0)]
    levels = region.levels
    if ring.size:
        # On an even sea, the upper quartile is half the spread over the median.
        levels = np.fmax(levels, _quantiles(ring, 0.75) / np.exp(region.spreads / 2))
    thresholds = _thresholds(levels, region.factors, grid)
    bright = region.mask & (region.values > thresholds[:, None, None]).any(axis=0)
    if not bright.any():
        return
    contrast = (region.values / levels[:, None, None]).max(axis=0) ** (2 / grid.power)
    rise = contrast**0.25 - 1
    hulls = bright & (rise >= HULL_SHARE * _quantiles(rise[bright], BRIGHT_QUANTILE))
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * GAP + 1,) * 2)
    count, parts = cv2.connectedComponents(cv2.dilate(hulls.view(np.uint8), disc))
    # The sea's standard deviation, on the scale of `rise`.
    deviation = max(float(region.spreads.mean()) / 1.35 / (2 * grid.power), 0.05)
    for hull in (hulls & (parts == number) for number in range(1, count)):
        blob = Blob.of(np.argwhere(hull) + region.corner, rise[hull], deviation, unblurred[hull])
        if blob.length > grid.in_cells(MAX_LENGTH) or blob.width > grid.in_cells(MAX_WIDTH):
            # A patch of rough sea, or a cross of sidelobes. A ship must stand out from it in turn.
            if tries:
                inner = replace(region, mask=hull, levels=_quantiles(region.values[:, hull], 0.5))
                yield from _hulls_in(inner, grid, unblurred, tries - 1)
        elif not grid.is_picture or _stands_alone(blob, hull, rise):
            yield blob


def _stands_alone(blob: Blob, hull: np.ndarray, rise: np.ndarray) -> bool:
    is_cut = any(side.any() for side in (hull[0], hull[-1], hull[:, 0], hull[:, -1]))
    if is_cut and blob.length < MIN_CUT_ELONGATION * blob.width:
        return False
    if blob.score * blob.area**0.5 < MIN_SIGNIFICANCE:
        return False
    ring = rise[_ring_round(hull)]
    return not ring.size or bool(_quantiles(ring, 0.8) - _quantiles(ring, 0.1) <= MAX_ROUGHNESS * blob.rise)


def _ring_round(mask: np.ndarray) -> np.ndarray:
    distance = cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, 3)
    return (distance > GUARD) & (distance <= RING)


def _quantiles(values: np.ndarray, share: float) -> np.ndarray:
    """Along the last axis. On so few values, `np.quantile` would take ten times as long."""
    return np.sort(values)[..., int(share * values.shape[-1])]
