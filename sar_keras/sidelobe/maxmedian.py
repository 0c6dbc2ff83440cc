"""Paper 1's filter: keep a bright pixel where the largest of four line medians is bright too."""

import cv2
import numpy as np

from sar_keras.sidelobe.otsu import binary_map
from sar_keras.sidelobe.outline import Outline

# The paper's N, then the shorter windows for ships that it would erase. 0 keeps the whole map.
HALF_LENGTHS = (17, 8, 4, 2, 0)
# A window is too long for the ship if it keeps less of the binary map than this.
MIN_KEPT = 0.25


def maxmedian_outline(relative: np.ndarray) -> Outline:
    bright = binary_map(relative)
    enough = MIN_KEPT * np.count_nonzero(bright.mask)
    for half_length in HALF_LENGTHS:
        filtered = max_median(bright.mask, half_length)
        mask = bright.mask & filtered
        if np.count_nonzero(mask) >= enough:
            break
    adaptations = bright.adaptations
    if half_length != HALF_LENGTHS[0]:
        adaptations += (f"window shrunk to N={half_length}",)
    stages = bright.stages | {"max-median": filtered, "sidelobes": bright.mask ^ mask}
    return Outline(mask, stages, adaptations)


def max_median(binary: np.ndarray, half_length: int) -> np.ndarray:
    """Where a row, column or diagonal of 2N+1 pixels holds more than N ones. Outside counts as 0."""
    # Such a line has a 1 at its middle or on both sides of it, so only the box round the 1s is searched.
    left, top, width, height = cv2.boundingRect(np.ascontiguousarray(binary).view(np.uint8))
    box = np.s_[top : top + height, left : left + width]
    filtered = np.zeros(binary.shape, bool)
    if width:
        filtered[box] = _most_in_a_line(binary[box], half_length) > half_length
    return filtered


def _most_in_a_line(binary: np.ndarray, half_length: int) -> np.ndarray:
    height, width = binary.shape
    # In the flattened, padded map each direction is one stride.
    padded = np.pad(binary, ((half_length + 1,) * 2, (half_length,) * 2)).view(np.uint8)
    row = padded.shape[1]
    first = (half_length + 1) * row
    most = np.zeros(height * row, np.uint8)
    for stride in (1, row - 1, row, row + 1):
        sums = _window_sums(padded.ravel()[first - half_length * stride :], stride, 2 * half_length + 1)
        np.maximum(most, sums[: most.size], out=most)
    return most.reshape(height, row)[:, half_length : half_length + width]


def _window_sums(line: np.ndarray, stride: int, length: int) -> np.ndarray:
    """Sums of `length` entries `stride` apart, built by doubling: a few whole-array additions."""
    if length == 1:
        return line
    half = _window_sums(line, stride, length // 2)
    reach = length // 2 * stride
    sums = half[:-reach] + half[reach:]
    return sums[:-stride] + line[2 * reach :] if length % 2 else sums
