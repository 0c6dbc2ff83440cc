"""Bright regions, and which of them together make one ship. Sizes are in the reduced image's pixels."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import scipy

PIECE_GAP = 0.5  # of the longer piece's length
# A return with less than this share of a nearby ship's contrast may be its echo...
FAINT, REACH, REACH_IN_LENGTHS = 0.55, 60.0, 3.0
# ...and is taken for one if it is close, or weak, or along the ship's row or column, where sidelobes run.
CLOSE, WEAK_SCORE, SIDELOBE_SINE = 10.0, 15.0, 0.25


@dataclass(frozen=True)
class Blob:
    centre: np.ndarray  # (row, column)
    covariance: np.ndarray
    area: int
    contrast: float  # of its peak over the sea
    score: float  # the same, in the sea's deviations

    @classmethod
    def of(cls, points: np.ndarray, rises: np.ndarray, deviation: float) -> Self:
        # Weighted, so that a wake that is joined to the hull draws the centre less.
        centre, peak = np.average(points, axis=0, weights=rises**2), float(rises.max())
        return cls(centre, np.cov(points.T, bias=True), len(points), peak, peak / deviation)

    @cached_property
    def length(self) -> float:
        return float(np.sqrt(12 * np.linalg.eigvalsh(self.covariance)[1] + 1))

    @property
    def width(self) -> float:
        return float(np.sqrt(max(12 * np.trace(self.covariance) + 2 - self.length**2, 1)))

    def reach(self, direction: np.ndarray) -> float:
        """From its centre to its edge."""
        return float(np.sqrt(3 * direction @ self.covariance @ direction + 0.25))


def as_ships(blobs: list[Blob]) -> list[Blob]:
    """Joins the pieces of each hull, and drops sidelobes and wakes. The result is in order of rows."""
    blobs = sorted(blobs, key=lambda blob: (-round(blob.contrast * blob.area**0.25, 3), *blob.centre))
    tree, ships = scipy.spatial.KDTree(np.reshape([blob.centre for blob in blobs], (-1, 2))), []
    taken: set[int] = set()
    for index, ship in enumerate(blobs):
        if index in taken:
            continue
        taken.add(index)
        for other in sorted(
            set(tree.query_ball_point(ship.centre, REACH + REACH_IN_LENGTHS * ship.length)) - taken
        ):
            if _is_piece(ship, blobs[other]):
                ship = _joined(ship, blobs[other])
                taken.add(other)
            elif _is_echo(ship, blobs[other]):
                taken.add(other)
        ships.append(ship)
    return sorted(ships, key=lambda ship: tuple(ship.centre))


def _bearing(ship: Blob, other: Blob) -> tuple[np.ndarray, float]:
    distance = float(np.hypot(*(other.centre - ship.centre))) + 1e-9
    return (other.centre - ship.centre) / distance, distance


def _is_piece(ship: Blob, other: Blob) -> bool:
    """Whether `other` overlaps the ship, or continues its axis across a gap that is short beside it."""
    direction, distance = _bearing(ship, other)
    is_in_line = ship.reach(direction) > 0.4 * ship.length
    gap = distance - ship.reach(direction) - other.reach(direction)
    return gap < PIECE_GAP * max(ship.length, other.length) * is_in_line


def _is_echo(ship: Blob, other: Blob) -> bool:
    direction, distance = _bearing(ship, other)
    is_likely = (
        distance < CLOSE + ship.length or other.score < WEAK_SCORE or np.abs(direction).min() < SIDELOBE_SINE
    )
    return bool(is_likely and other.contrast < FAINT * ship.contrast)


def _joined(one: Blob, other: Blob) -> Blob:
    area, offset = one.area + other.area, other.centre - one.centre
    share = other.area / area
    covariance = (1 - share) * one.covariance + share * (
        other.covariance + (1 - share) * np.outer(offset, offset)
    )
    return Blob(
        one.centre + share * offset,
        covariance,
        area,
        max(one.contrast, other.contrast),
        max(one.score, other.score),
    )
