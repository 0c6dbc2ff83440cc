"""A strip along the hull's axis. `export/strip_ops.py` is the same in TensorFlow.

No step has a hard threshold, so the two forms cannot disagree because of rounding.
Stored runs depend on these numbers.
"""

import cv2
import numpy as np
import scipy

# The square that is searched is this much wider than the strip is long, as ships are not quite central.
MARGIN = 1.5
BLURS_ACROSS = 40  # the square's side over the blur's width, roughly
CENTRE_SPREAD = 0.24  # of the side: ships further out count for less
# Between the sea's level and the ship's peak: where a pixel starts to count, and where it counts in full.
RAMP = (0.15, 0.45)
REFINEMENTS = 4


def blur_size(side: int) -> int:
    return 2 * max(1, side // (2 * BLURS_ACROSS)) + 1


def cut_strip(square: np.ndarray, centre: np.ndarray, angle: float, length: int, width: int) -> np.ndarray:
    """`square` is (side, side, bands). The hull runs down the result, bow up or down."""
    along, across = np.indices((length, width)) - np.array([length - 1, width - 1])[:, None, None] / 2
    rows = centre[0] + along * np.cos(angle) - across * np.sin(angle)
    columns = centre[1] + along * np.sin(angle) + across * np.cos(angle)
    bands = np.moveaxis(square, -1, 0)
    return np.dstack(
        [
            scipy.ndimage.map_coordinates(band, [rows, columns], order=1, mode="grid-constant")
            for band in bands
        ]
    )


def find_axis(square: np.ndarray) -> tuple[np.ndarray, float]:
    """The ship's centre, and its angle from the columns' direction, by the moments of what is bright."""
    side = len(square)
    blurred = cv2.blur(square, (blur_size(side),) * 2, borderType=cv2.BORDER_CONSTANT)
    steps = np.arange(side, dtype=np.float32) - (side - 1) / 2
    falloff = np.exp(-(steps**2) / (2 * (CENTRE_SPREAD * side) ** 2))
    near = np.outer(falloff, falloff)
    # The mean over the pixels that have data.
    sea = blurred.sum() / ((blurred / (blurred + 1e-3)).sum() + 1e-9)
    contrast = np.maximum(blurred - sea, 0)
    level = contrast / ((contrast * near).max() + 1e-9)
    # The other pixels weigh next to nothing, unless none is bright.
    counted = np.nonzero(level > RAMP[0] if level.max() > RAMP[1] else near)
    points = np.array(counted) - (side - 1) / 2
    bright = near[counted] * (
        np.clip((level[counted] - RAMP[0]) / (RAMP[1] - RAMP[0]), 0, 1) + np.float64(1e-9)
    )

    weights = bright
    for _ in range(REFINEMENTS):
        centre = points @ weights / weights.sum()
        rows, columns = points - centre[:, None]
        angle = np.arctan2(2 * weights @ (rows * columns), weights @ (rows**2 - columns**2)) / 2
        # Sidelobes and other ships lie off the axis, so the next round weights them less.
        off_axis = (columns * np.cos(angle) - rows * np.sin(angle)) ** 2
        weights = bright * np.exp(-off_axis / (8 * (weights @ off_axis / weights.sum() + 0.25)))
    return centre + (side - 1) / 2, float(angle)
