"""Finds roughly where a chip's ship is, against the sea's own statistics."""

from dataclasses import dataclass

import cv2
import numpy as np

FLOOD_SHARE = 0.15  # a mask that covers more of the chip, and reaches its edge, has taken in the sea
SMOOTHING = 2.0  # pixels
SEA_Z_SCORE = 4.0  # how far above the sea the threshold starts
MIN_RISE = 0.2  # of the way from the sea's level to the ship's peak
MAX_THRESHOLDS = 8


@dataclass(frozen=True)
class RoughShip:
    smooth: np.ndarray  # the blurred image
    sea: float  # its median
    region: np.ndarray  # the connected pixels that stand out: the ship with its sidelobes
    was_flooded: bool  # whether the threshold had to be raised


def locate_ship(root: np.ndarray) -> RoughShip | None:
    """`root` is the square root of the amplitudes. None where nothing is brighter than the sea."""
    smooth = cv2.GaussianBlur(root, (0, 0), min(SMOOTHING, min(root.shape) / 40))
    sea, std = _sea_statistics(smooth, root)
    seed = _seed(smooth, sea)
    contrast = float(smooth[seed]) - sea
    if contrast < 1e-4:
        return None
    rise = max(min(SEA_Z_SCORE * std, contrast / 2), MIN_RISE * contrast)
    for attempt in range(MAX_THRESHOLDS):  # noqa: B007
        marked = (smooth > sea + rise).view(np.uint8)
        cv2.floodFill(marked, None, seed[::-1], 2, flags=8)
        region = marked == 2
        if not is_flooded(region):
            break
        rise += (contrast - rise) / 4
    return RoughShip(smooth, sea, region, attempt > 0)


def is_flooded(mask: np.ndarray) -> bool:
    """A tightly cut ship may fill much of its chip too, but the sea also runs to the edge."""
    if np.count_nonzero(mask) <= FLOOD_SHARE * mask.size:
        return False
    return bool(mask[0].any() or mask[-1].any() or mask[:, 0].any() or mask[:, -1].any())


def _sea_statistics(smooth: np.ndarray, root: np.ndarray) -> tuple[float, float]:
    """The median and standard deviation, without no-data. The latter is of the dark half: all sea."""
    step = max(1, min(smooth.shape) // 64)
    sample = smooth[::step, ::step][root[::step, ::step] > 0]
    if not sample.size:
        return 0.0, 0.0
    low, median, high = np.quantile(sample, (0.16, 0.5, 1.0))
    # Where the sea is black, as in a chip that is already suppressed, the sample is all ship.
    is_mostly_black = sample.size < smooth[::step, ::step].size / 4
    if is_mostly_black and median > high / 2:
        return 0.0, 0.0
    return float(median), float(median - low)


def _seed(smooth: np.ndarray, sea: float) -> tuple[int, int]:
    """A bright pixel of the ship that the chip is about: one near the edge is another ship's."""
    reach = max(1, min(smooth.shape) // 64)
    bulk = cv2.blur(smooth, (2 * reach + 1,) * 2)[::reach, ::reach] - sea
    rows, columns = (np.exp(-8 * np.linspace(-0.5, 0.5, side) ** 2) for side in bulk.shape)
    row, column = divmod(int((bulk * np.outer(rows, columns)).argmax()), bulk.shape[1])
    top, left = max(0, (row - 1) * reach), max(0, (column - 1) * reach)
    near = smooth[top : (row + 1) * reach + 1, left : (column + 1) * reach + 1]
    row, column = divmod(int(near.argmax()), near.shape[1])
    return top + row, left + column
