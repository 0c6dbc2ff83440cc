"""Returns that are a ship's sidelobes or azimuth ambiguities. Sizes are in cells."""

import math

import numpy as np
import scipy

from sar_keras.scenes.blobs import Blob
from sar_keras.scenes.cells import CellGrid

# Sidelobes run along range and azimuth. On a map those lie up to this far from its rows and columns.
MAP_TURN = math.radians(15)
# Where a ship's true peak cannot be known, its sidelobes are taken to reach this many of its lengths.
CLIPPED_REACH = 3.0
# They are also taken to rise over the sea by no more than this share of the ship's own rise.
CLIPPED_SHARE = 0.6
# The most intensity that the first and second ambiguities on each side have, as a share of their ship's.
AMBIGUITY_RATIOS = {-2: 0.005, -1: 0.05, 1: 0.05, 2: 0.005}
# How far an ambiguity may lie from its expected place.
AMBIGUITY_TOLERANCE = 0.04  # along the track, as a share of its distance from the ship
AMBIGUITY_BLUR = 3  # across the track, in cells


def find_sidelobes(hulls: list[Blob], grid: CellGrid, is_map_projected: bool) -> set[int]:
    """The indices of hulls that lie on a stronger ship's sidelobes, and are no brighter than those."""
    tree = _tree(hulls)
    sidelobes = set[int]()
    slope = math.tan(MAP_TURN) if is_map_projected else 0.0
    is_peak_known = bool(grid.metres) and not grid.is_picture
    for index, ship in enumerate(hulls):
        if index in sidelobes:
            continue
        # A sinc's intensity falls with the square of the distance, so past this it is under the sea's.
        reach = math.sqrt(ship.contrasts.max()) if is_peak_known else CLIPPED_REACH * ship.length
        source = ship.bright_box if is_peak_known else ship.box
        for number in tree.query_ball_point(ship.centre, ship.length + reach):
            other = hulls[number]
            gaps = np.maximum(np.maximum(source[0] - other.centre, other.centre + 1 - source[1]), 0)
            if other is ship or gaps.min() > 1 + slope * gaps.max():
                continue
            if is_peak_known:
                is_sidelobe = other.share_of(ship) < 1 / max(gaps.max(), math.pi) ** 2
            else:
                along = int(gaps.argmax())
                is_streak = (
                    other.core[1 - along] == 1 and other.core[along] >= 3 and ship.core[1 - along] >= 3
                )
                is_sidelobe = number > index and (is_streak or other.rise < CLIPPED_SHARE * ship.rise)
            if is_sidelobe:
                sidelobes.add(number)
    return sidelobes


def find_ambiguities(hulls: list[Blob], distances: np.ndarray) -> set[int]:
    """The indices of hulls at a far brighter ship's azimuth ambiguities.

    `distances` has, for each hull, the rows to its first ambiguity, or NaN.
    """
    tree = _tree(hulls)
    ambiguities = set[int]()
    for ship, distance in zip(hulls, distances, strict=True):
        if not np.isfinite(distance):
            continue
        half_sides = (ship.box[1] - ship.box[0]) / 2
        for order, ratio in AMBIGUITY_RATIOS.items():
            expected = ship.centre + np.array([order * distance, 0])
            tolerance = half_sides + abs(order) * np.array([AMBIGUITY_TOLERANCE * distance, AMBIGUITY_BLUR])
            ambiguities.update(
                number
                for number in tree.query_ball_point(expected, np.hypot(*tolerance))
                if (np.abs(hulls[number].centre - expected) <= tolerance).all()
                and hulls[number].share_of(ship) < ratio
            )
    return ambiguities


def _tree(hulls: list[Blob]) -> "scipy.spatial.KDTree":
    return scipy.spatial.KDTree(np.reshape([hull.centre for hull in hulls], (-1, 2)))
