"""A model of the sea's clutter, and the threshold that it gives for a probability of false alarm.

The sea's intensity is taken to be K-distributed: speckle times a texture, each with a gamma distribution.
Its level and spread are measured by quantiles, which ships do not move. How the spread divides between the
two cannot be seen that way, so they are taken as equal, which gives the heaviest tail.
"""

import functools
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

BLOCK = 16  # cells a side
# How many blocks each way are looked at, for each statistic.
LEVEL_REACH = 2
SPREAD_REACH = 3
BRIGHTEST_REACH = 5
# A block is plain sea if its spread is under this many times the usual one. Land has more.
PLAIN_SPREAD = 1.5
SHAPES = np.geomspace(400, 1.0, 48)  # of both gamma distributions, from the smoothest sea to the spikiest


@dataclass(frozen=True)
class Clutter:
    """Of one band, with a value for each block. The level is infinite where there is no sea."""

    level: np.ndarray  # the median intensity
    spread: np.ndarray  # the log of the upper quartile over the lower
    factor: np.ndarray  # the threshold over the level
    brightest: np.ndarray  # the level of the brightest plain sea in the wider area


def measure_clutter(intensity: np.ndarray, is_land: np.ndarray | None, pfa: float) -> Clutter:
    """`intensity` is 0 where there is no data. `is_land` has a value for each block."""
    padded = cv2.copyMakeBorder(
        intensity, 0, -len(intensity) % BLOCK, 0, -intensity.shape[1] % BLOCK, cv2.BORDER_REFLECT
    )
    rows = len(padded) // BLOCK
    columns = padded.shape[1] // BLOCK
    side = BLOCK // 2
    # Neighbouring cells are correlated, so every second one is enough.
    blocks = padded[::2, ::2].reshape(rows, side, columns, side).swapaxes(1, 2)
    ranked = np.sort(blocks.reshape(rows, columns, side**2))
    lower, median, upper = (ranked[..., side**2 * quarter // 4] for quarter in (1, 2, 3))
    is_sea = ranked[..., 0] > 0 if is_land is None else (ranked[..., 0] > 0) & ~is_land
    spreads = np.log(np.divide(upper, lower, out=np.ones_like(upper), where=is_sea))
    spread = _median_around(spreads, is_sea, SPREAD_REACH)
    level = _median_around(median, is_sea, LEVEL_REACH)
    plain = np.where(is_sea & (spreads < PLAIN_SPREAD * spread), median, 0)
    brightest = cv2.dilate(plain, np.ones((2 * BRIGHTEST_REACH + 1,) * 2, np.uint8))
    return Clutter(level, spread, threshold_factor(spread, pfa), brightest)


def threshold_factor(spread: np.ndarray, pfa: float) -> np.ndarray:
    """The intensity that such a sea exceeds with a probability of `pfa`, over its median."""
    return np.interp(spread, *_threshold_table(pfa)).astype(np.float32)


@functools.cache
def _threshold_table(pfa: float) -> tuple[np.ndarray, np.ndarray]:
    spreads, factors = [], []
    for shape in SHAPES:
        # The log of the product is the sum of the logs, so its density is a convolution.
        logs = np.linspace(-12, 10, 1500) / np.sqrt(shape)
        density = np.exp(shape * (logs - np.exp(logs) + 1))
        density = np.convolve(density, density)
        exceeded = np.cumsum(density[::-1]) / density.sum()
        sums = np.linspace(2 * logs[-1], 2 * logs[0], len(density))
        threshold, upper, median, lower = np.interp(
            np.log([pfa, 0.25, 0.5, 0.75]), np.log(exceeded + 1e-300), sums
        )
        spreads.append(upper - lower)
        factors.append(np.exp(threshold - median))
    return np.array(spreads), np.array(factors)


def _median_around(values: np.ndarray, counts: np.ndarray, reach: int) -> np.ndarray:
    """For each block, over the blocks within `reach` that count. Infinite where none does."""
    padded = np.pad(np.where(counts, values, np.inf), reach, constant_values=np.inf)
    ranked = np.sort(sliding_window_view(padded, (2 * reach + 1,) * 2).reshape(*values.shape, -1))
    middle = np.isfinite(ranked).sum(axis=-1, keepdims=True) // 2
    return np.take_along_axis(ranked, middle, -1)[..., 0]
