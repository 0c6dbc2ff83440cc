"""Measures of speckle, which say how a chip was made whatever it shows."""

import math

import numpy as np

# Stored runs depend on these two.
LAGS = (1, 2, 4)
MIN_CONTRAST = 1e-3


def speckle_statistics(centre: np.ndarray) -> np.ndarray:
    """The log of the mean contrast between pixels each lag apart. Neither gain nor no-data counts."""
    grain = []
    for lag in LAGS:
        total = pairs = 0.0
        for one, other in ((centre[lag:], centre[:-lag]), (centre[:, lag:], centre[:, :-lag])):
            has_data = np.minimum(one, other) > 0
            total += float((np.abs(one - other) / (one + other + ~has_data) * has_data).sum())
            pairs += np.count_nonzero(has_data)
        grain.append(np.log(total / max(pairs, 1) + MIN_CONTRAST))
    return np.array(grain, np.float32)


def resolution_cell(amplitudes: np.ndarray) -> float:
    """In pixels: the width at half height of the speckle's correlation, taken to be Gaussian."""
    near, _, far = np.exp(speckle_statistics(amplitudes))
    # Neighbours differ less the more they are correlated.
    return 2 * math.sqrt(math.log(0.5) / math.log(np.clip(1 - (near / far) ** 2, 0.06, 0.99)))
