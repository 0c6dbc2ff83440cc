"""Bright shapes, and which of them together make one hull. Sizes are in cells."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy

from sar_keras.scenes.cells import CellGrid

PIECE_GAP = 0.5  # of the longer piece's length
MAX_GAP = 100.0  # metres
LONGEST_SHIP = 460.0  # metres


@dataclass(frozen=True)
class Blob:
    centre: np.ndarray  # (row, column)
    covariance: np.ndarray
    box: np.ndarray  # (top, left) and (bottom, right), of its edges
    bright_box: np.ndarray  # the same, of its strong scatterers alone
    area: int
    peaks: np.ndarray  # its brightest cell in each band
    contrasts: np.ndarray  # their intensities over the sea's
    sea_std: float  # the sea's standard deviation, on the scale of `rise`
    core: np.ndarray  # the rows and columns spanned by its cells above half the peak, before blurring

    @property
    def rise(self) -> float:
        """How far its peak is over the sea, on the root of amplitude, where the sea is 1."""
        return float(self.contrasts.max() ** 0.25 - 1)

    @property
    def score(self) -> float:
        return self.rise / self.sea_std

    def share_of(self, other: "Blob") -> float:
        """Its peak over the other's, in the band where it stands out most."""
        band = self.contrasts.argmax()
        return float(self.peaks[band] / max(other.peaks[band], 1e-30))

    @cached_property
    def length(self) -> float:
        return float(np.sqrt(12 * np.linalg.eigvalsh(self.covariance)[1] + 1))

    @property
    def width(self) -> float:
        return float(np.sqrt(max(12 * np.trace(self.covariance) + 2 - self.length**2, 1)))

    def reach(self, direction: np.ndarray) -> float:
        """From its centre to its edge."""
        return float(np.sqrt(3 * direction @ self.covariance @ direction + 0.25))

    def shifted(self, offset: np.ndarray) -> "Blob":
        return replace(
            self, centre=self.centre + offset, box=self.box + offset, bright_box=self.bright_box + offset
        )


def join_pieces(blobs: list[Blob], grid: CellGrid) -> list[Blob]:
    """One blob for each hull, the most prominent first."""
    blobs = sorted(blobs, key=lambda blob: (-round(blob.rise * blob.area**0.25, 3), *blob.centre.round(3)))
    tree = scipy.spatial.KDTree(np.reshape([blob.centre for blob in blobs], (-1, 2)))
    hulls = []
    taken: set[int] = set()
    for index, hull in enumerate(blobs):
        if index in taken:
            continue
        taken.add(index)
        for other in sorted(set(tree.query_ball_point(hull.centre, 10 + 2 * hull.length)) - taken):
            if _is_piece(hull, blobs[other], grid):
                hull = _joined(hull, blobs[other])
                taken.add(other)
        hulls.append(hull)
    return hulls


def _is_piece(hull: Blob, other: Blob, grid: CellGrid) -> bool:
    """Whether `other` overlaps the hull, or continues its axis across a gap that is short for its length."""
    distance = float(np.hypot(*(other.centre - hull.centre))) + 1e-9
    direction = (other.centre - hull.centre) / distance
    reaches = hull.reach(direction) + other.reach(direction)
    if distance < reaches:
        return True
    is_in_line = hull.reach(direction) > 0.4 * hull.length
    widest_gap = min(PIECE_GAP * max(hull.length, other.length), grid.in_cells(MAX_GAP))
    return is_in_line and distance - reaches < widest_gap and distance + reaches < grid.in_cells(LONGEST_SHIP)


def _joined(one: Blob, other: Blob) -> Blob:
    area = one.area + other.area
    offset = other.centre - one.centre
    share = other.area / area
    covariance = (1 - share) * one.covariance + share * (
        other.covariance + (1 - share) * np.outer(offset, offset)
    )
    return Blob(
        one.centre + share * offset,
        covariance,
        np.array([np.minimum(one.box[0], other.box[0]), np.maximum(one.box[1], other.box[1])]),
        max(one, other, key=lambda blob: blob.rise).bright_box,
        area,
        np.maximum(one.peaks, other.peaks),
        np.maximum(one.contrasts, other.contrasts),
        one.sea_std,
        np.maximum(one.core, other.core),
    )
