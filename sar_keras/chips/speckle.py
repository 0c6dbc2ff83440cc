"""Measures of speckle, which say how a chip was made whatever it shows."""

import math

import numpy as np

# Stored runs depend on these two.
LAGS = (1, 2, 4)
MIN_CONTRAST = 1e-3


def speckle_statistics(window: np.ndarray) -> np.ndarray:
    """For each lag, the log of the mean contrast between pixels that far apart. Gain has no effect."""
    statistics = []
    for lag in LAGS:
        total = pairs = 0.0
        for first, second in ((window[lag:], window[:-lag]), (window[:, lag:], window[:, :-lag])):
            has_data = np.minimum(first, second) > 0
            total += float((np.abs(first - second) / (first + second + ~has_data) * has_data).sum())
            pairs += np.count_nonzero(has_data)
        statistics.append(np.log(total / max(pairs, 1) + MIN_CONTRAST))
    return np.array(statistics, np.float32)


def resolution_cell(amplitudes: np.ndarray) -> float:
    """In pixels: the width at half height of the speckle's correlation, taken to be Gaussian."""
    near, _, far = np.exp(speckle_statistics(amplitudes))
    # Neighbours differ less the more they are correlated.
    return 2 * math.sqrt(math.log(0.5) / math.log(np.clip(1 - (near / far) ** 2, 0.06, 0.99)))
