"""The grain of a chip's speckle, which gives away a wrong spacing or intensities read as amplitudes.

`export/grain_ops.py` is the same in TensorFlow. Stored runs depend on these definitions.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy

from sar_keras.chips.speckle import LAGS

NEIGHBOURS, MAX_REFERENCES = 3, 400
# The share of ordinary chips within the limit. A small window is noisy, and tells only with a tight limit.
ORDINARY_SHARE, ORDINARY_SHARE_IF_SMALL, SMALL_SIDE = 0.99, 0.96, 64
MAX_TWINS = 12  # a larger group is a scene
# A difference in contrast of about this share is none, however alike the training chips are.
MIN_DEVIATION = 0.015
MIN_LIMIT = 0.5  # in deviations


@dataclass(frozen=True)
class GrainModel:
    """The training chips' grains, in a space where an ordinary chip lies within 1 of its nearest."""

    whitening: list[list[float]]
    references: list[list[float]]

    @classmethod
    def fit(cls, grains: np.ndarray, groups: np.ndarray, side: int) -> Self:
        chosen = np.unique(np.linspace(0, len(grains) - 1, MAX_REFERENCES).astype(int))
        grains, groups = grains[chosen].astype(np.float64), groups[chosen]
        whitening = np.linalg.cholesky(np.linalg.inv(np.cov(grains.T) + MIN_DEVIATION**2 * np.eye(len(LAGS))))
        distances = scipy.spatial.distance.cdist(grains @ whitening, grains @ whitening)
        # A chip is judged as a new one would be: without its twins.
        same = groups[:, None] == groups
        distances[np.where(same.sum(axis=1) <= MAX_TWINS, same, np.eye(len(groups), dtype=bool))] = np.inf
        share = ORDINARY_SHARE_IF_SMALL if side < SMALL_SIDE else ORDINARY_SHARE
        nearest = np.ma.masked_invalid(np.sort(distances, axis=1)[:, :NEIGHBOURS]).mean(axis=1).filled(0)
        whitening /= max(float(np.quantile(nearest, share, method="weibull")), MIN_LIMIT)
        return cls(whitening.round(4).tolist(), (grains @ whitening.round(4)).round(4).tolist())

    def unfamiliarity(self, grains: np.ndarray) -> np.ndarray:
        return np.sort(scipy.spatial.distance.cdist(grains @ self.whitening, self.references), axis=1)[
            :, :NEIGHBOURS
        ].mean(axis=1)
