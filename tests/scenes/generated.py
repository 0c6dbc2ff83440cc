"""Scenes like Sentinel-1's, whose ships are known."""

import numpy as np
from scipy import ndimage

from sar_keras.runs import detect

# The middle of the Atlantic, on the zone's own meridian, at 10 m.
UTM = {"crs": "EPSG:32625", "transform": (10, 0, 500_000, 0, -10, 5_000_000)}
# Row, column, length in pixels, and axis. Some lie on the edges of tiles, and one beside the border.
SHIPS = [(60, 500, 12, 0), (128, 128, 25, 45), (256, 320, 30, 100), (384, 62, 18, 160), (510, 600, 22, 70)]


def scene_with(ships, seed=0):
    rows, columns = np.indices((600, 700))
    level = np.ones(rows.shape)
    for row, column, length, axis in ships:
        north, east, angle = row - rows, columns - column, np.radians(axis)
        along, across = (
            north * np.cos(angle) + east * np.sin(angle),
            east * np.cos(angle) - north * np.sin(angle),
        )
        level[(abs(along) < length / 2) & (abs(across) < 2)] = 15
    speckle = np.sqrt(np.random.default_rng(seed).gamma(4.4, 1 / 4.4, level.shape))
    return (100 * ndimage.gaussian_filter(level * speckle, 0.6)).astype(np.uint16)


def sea(shape, seed=0, level=1.0):
    """Intensities of 4.4 looks."""
    return level * np.random.default_rng(seed).gamma(4.4, 1 / 4.4, shape)


def amplitudes_of(intensities, ships=()):
    """Digital numbers. Each ship is (row, column, rows, columns, dB over a sea of 1)."""
    intensities = intensities.copy()
    for row, column, rows, columns, decibels in ships:
        top, left = row - rows // 2, column - columns // 2
        intensities[top : top + rows, left : left + columns] += 10 ** (decibels / 10)
    return (60 * np.sqrt(intensities)).clip(0, 65535).astype(np.uint16)


def found_in(source, **flags):
    """The positions that `detect` gives, in order of rows."""
    ships = detect(source, source.parent / "found.csv", **flags).ships
    return np.reshape([(ship["row"], ship["column"]) for ship in ships], (-1, 2))


def assert_at(found, ships, pixels=2):
    assert len(found) == len(ships)
    assert all(np.abs(found - ship[:2]).max(axis=1).min() <= pixels for ship in ships)
