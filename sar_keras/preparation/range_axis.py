"""Finds whether range runs across chips or down them, where they do not say.

Along the range, a target has a sharp near edge, and trails off into multiple reflections or a shadow. Along
the track, its two sides are alike on average.
"""

import numpy as np

from sar_keras.preparation.prepare import cut_window, resize

SIDE = 32  # the target's window is resized to this
LAG = 2
# Range is taken to run across, as in a Sentinel-1 product, unless the chips lean down by this t-statistic.
MIN_T_STATISTIC = 2.5


def edge_skews(amplitudes: np.ndarray, span: np.ndarray) -> tuple[float, float]:
    """How much steeper a chip's rises are than its falls, from -1 to 1: going down, and going right.

    `span` is the rows and columns of the central window that holds the target.
    """
    rows, columns = np.clip(np.round(1.25 * span), 4, amplitudes.shape).astype(int)
    image = resize(np.sqrt(cut_window(amplitudes, (rows, columns)))[..., None], (SIDE, SIDE))[..., 0]
    return _skew(image[LAG:] - image[:-LAG]), _skew(image[:, LAG:] - image[:, :-LAG])


def is_range_vertical(vertical_skews: np.ndarray, horizontal_skews: np.ndarray) -> bool:
    """From each chip's `edge_skews`."""
    return _t_statistic(vertical_skews) > max(MIN_T_STATISTIC, _t_statistic(horizontal_skews))


def _skew(steps: np.ndarray) -> float:
    cubes = steps.astype(np.float64) ** 3
    return float(cubes.sum() / (np.abs(cubes).sum() or 1))


def _t_statistic(values: np.ndarray) -> float:
    """How many standard errors their mean is from 0."""
    if len(values) < 10 or not values.std():
        return 0.0
    return float(abs(values.mean()) / values.std(ddof=1) * np.sqrt(len(values)))
