"""Marks a chip whose speckle is unlike that of the training chips.

That gives away a wrong pixel spacing, or intensities that were read as amplitudes.
`export/speckle_ops.py` is the same in TensorFlow. Stored runs depend on these definitions.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sar_keras.chips.speckle import LAGS
from sar_keras.utils.neighbours import limit_for_share, mean_nearest_distance

MAX_REFERENCES = 400
ORDINARY_SHARE = 0.99  # of ordinary chips lie within the limit
# A small window's statistics are noisy, so only a tighter limit shows a fault there.
ORDINARY_SHARE_IF_SMALL = 0.96
SMALL_SIDE = 64
MAX_NEAR_DUPLICATES = 12  # a larger group is a scene
# A floor on the statistics' standard deviation, so that a contrast 1.5% off is never unusual.
MIN_STD = 0.015
MIN_LIMIT = 0.5  # in standard deviations


@dataclass(frozen=True)
class SpeckleModel:
    """The training chips' statistics, whitened so that an ordinary chip lies within 1 of its nearest."""

    whitening: list[list[float]]
    references: list[list[float]]

    @classmethod
    def fit(cls, statistics: np.ndarray, groups: np.ndarray, side: int) -> Self:
        """`side` is that of the window in which `statistics` were measured."""
        chosen = np.unique(np.linspace(0, len(statistics) - 1, MAX_REFERENCES).astype(int))
        statistics = statistics[chosen].astype(np.float64)
        covariance = np.cov(statistics.T) + MIN_STD**2 * np.eye(len(LAGS))
        whitening = np.linalg.cholesky(np.linalg.inv(covariance))

        whitened = statistics @ whitening
        distances = mean_nearest_distance(whitened, whitened, _near_duplicate_groups(groups[chosen]))
        share = ORDINARY_SHARE_IF_SMALL if side < SMALL_SIDE else ORDINARY_SHARE
        whitening = (whitening / max(limit_for_share(distances, share), MIN_LIMIT)).round(4)
        return cls(whitening.tolist(), (statistics @ whitening).round(4).tolist())

    def unfamiliarity(self, statistics: np.ndarray) -> np.ndarray:
        return mean_nearest_distance(statistics @ self.whitening, np.array(self.references))


def _near_duplicate_groups(groups: np.ndarray) -> np.ndarray:
    """The same groups, but each chip of a scene is a group of its own."""
    _, numbers, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    own_numbers = len(sizes) + np.arange(len(groups))
    return np.where(sizes[numbers] <= MAX_NEAR_DUPLICATES, numbers, own_numbers)
