"""Paper 1's binary map: grey-level closing, then Otsu's threshold in two dimensions."""

import cv2
import numpy as np

from sar_keras.chips.ship_search import is_flooded
from sar_keras.sidelobe.outline import Outline

LEVELS = 256
# Just over a half, so that a value on the line between two levels rounds alike at any gain.
ROUNDING = 0.501
DISC = np.array(
    [[0, 1, 1, 1, 0], [1, 1, 1, 1, 1], [1, 1, 1, 1, 1], [1, 1, 1, 1, 1], [0, 1, 1, 1, 0]], np.uint8
)
MAX_THRESHOLDS = 8


def binary_map(relative: np.ndarray) -> Outline:
    """`relative` is a chip divided by its peak."""
    grey = np.add(relative * (LEVELS - 1), ROUNDING, np.empty(relative.shape, np.uint8), casting="unsafe")
    closed = cv2.morphologyEx(grey, cv2.MORPH_CLOSE, DISC)
    mean = cv2.blur(closed, (3, 3), borderType=cv2.BORDER_REPLICATE)
    histogram = cv2.calcHist([closed, mean], [0, 1], None, [LEVELS, LEVELS], [0, LEVELS, 0, LEVELS])

    value_floor = mean_floor = 0
    for attempt in range(MAX_THRESHOLDS):  # noqa: B007
        # Each further round divides only what the last one found bright.
        value_step, mean_step = otsu_2d(histogram[value_floor:, mean_floor:])
        value_floor, mean_floor = value_floor + value_step, mean_floor + mean_step
        binary = (closed >= value_floor) & (mean >= mean_floor)
        if not is_flooded(binary):
            break
    adaptations = ("threshold raised",) if attempt else ()
    return Outline(binary, {"closed": closed, "binary map": binary}, adaptations)


def otsu_2d(histogram: np.ndarray) -> tuple[int, int]:
    """The least value and least mean of the bright class that has the most between-class scatter."""
    flipped = np.ascontiguousarray(histogram[::-1, ::-1], np.float64)
    values, means = (np.arange(size - 1, -1, -1, dtype=np.float64) for size in flipped.shape)
    count, value_sum, mean_sum = (
        cv2.integral(weighted)[1:, 1:] for weighted in (flipped, flipped * values[:, None], flipped * means)
    )
    total = count[-1, -1]
    scatter = (value_sum * total - count * value_sum[-1, -1]) ** 2
    scatter += (mean_sum * total - count * mean_sum[-1, -1]) ** 2
    scatter /= np.maximum(count * (total - count), 1)
    value, mean = divmod(int(scatter[::-1, ::-1].argmax()), scatter.shape[1])
    return value, mean
