"""Replaces plain sea, and everything outside the chip, by the sea's mean level.

The chip's outline then cannot be seen, nor can the sea's texture, which tells scenes apart and not ships.
What differs from the sea is kept: the ship, its sidelobes, and a shadow. `export/sea_ops.py` is the same in
TensorFlow. No step has a hard threshold, and stored runs depend on these numbers.
"""

import cv2
import numpy as np

# A blurred pixel starts to count as more than sea at this z-score, and counts in full at one more.
MIN_Z_SCORE = 2.5
# Blurred speckle varies by no more than this share of its level, so a rougher background is kept.
MAX_RELATIVE_STD = 0.1
MIN_COVER = 0.25
ROUNDS = 10
TINY = 1e-6


def sea_blur(side: int) -> int:
    return 2 * max(1, side // 32) + 1


def flatten_sea(square: np.ndarray, cover: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The flattened square, and each band's sea level.

    Args:
        square: amplitudes in 0..1, of shape (side, side, bands).
        cover: the share of each pixel that has data, of shape (side, side, 1).
    """
    size = sea_blur(len(square))

    def blur(values: np.ndarray) -> np.ndarray:
        return cv2.blur(values, (size, size), borderType=cv2.BORDER_CONSTANT).reshape(values.shape)

    has_data = np.clip(cover / MIN_COVER - 1, 0, 1)
    root = np.sqrt(np.minimum(square / np.maximum(cover, MIN_COVER), 1))
    total = blur(root * has_data)
    count = blur(has_data)
    sample = np.s_[:: size // 2, :: size // 2]
    level, std = _sea_statistics((total / (count + TINY))[sample], has_data[sample])
    # Not divided by `count`, so that the fewer pixels at the chip's edge raise no more false alarms.
    z_scores = (np.abs(total - level * count) / std).max(axis=-1, keepdims=True)
    kept = np.clip(2 * blur(np.clip(z_scores - MIN_Z_SCORE, 0, 1)), 0, 1) * has_data
    return (level + kept * (root - level)) ** 2, level**2


def _sea_statistics(values: np.ndarray, has_data: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and standard deviation of the commonest level, with outliers weighted down by a Gaussian."""
    weights = has_data + TINY
    for round_ in range(ROUNDS):
        total = weights.sum(axis=(0, 1))
        level = (weights * values).sum(axis=(0, 1)) / total
        squares = (values - level) ** 2
        # Those weights halve a normal distribution's variance.
        variance = (weights * squares).sum(axis=(0, 1)) / total * (2 if round_ else 1) + TINY
        weights = (has_data + TINY) * np.exp(-squares / (2 * variance))
    return level, np.minimum(np.sqrt(variance), MAX_RELATIVE_STD * level) + TINY
