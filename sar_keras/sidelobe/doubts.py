"""Signs that a mask holds a streak or a wake instead of the ship, and a second try where it does."""

import cv2
import numpy as np

from sar_keras.sidelobe.hull_shape import shape_of
from sar_keras.sidelobe.outline import Outline

SLENDER = 6.5  # few hulls are longer than this many beams
TOO_SLENDER = 10.0  # and hardly any are longer than this
SMOOTHING = 3.0  # pixels
NEAR = 0.12  # how far from the mask a brighter spot is looked for, as a share of the chip's side
MIN_BRIGHTNESS_RATIO = 1.1  # of that spot to the mask's brightest pixels
BODY_SHARE = 0.6  # of that spot's peak: the level at which its outline is drawn


def doubt_of(amplitudes: np.ndarray, mask: np.ndarray) -> str:
    """Why the mask is probably wrong, or an empty string."""
    shape = shape_of(mask)
    if _brighter_spot(np.asarray(amplitudes, np.float32), mask) is not None:
        return "something brighter lies just outside the mask"
    return "too thin for a hull: a streak or a wake" if shape.length > TOO_SLENDER * shape.beam else ""


def retry_if_streak(relative: np.ndarray, outline: Outline) -> Outline:
    """A slender mask with a brighter spot beside it is that spot's streak or wake, so the spot is kept."""
    if not outline.mask.any() or (shape := shape_of(outline.mask)).length < SLENDER * shape.beam:
        return outline
    if (spot := _brighter_spot(relative, outline.mask)) is None:
        return outline
    return Outline(
        spot, outline.stages, (*outline.adaptations, "a streak or wake was found: brighter spot kept")
    )


def _brighter_spot(amplitudes: np.ndarray, mask: np.ndarray) -> np.ndarray | None:
    smooth = cv2.GaussianBlur(amplitudes, (0, 0), min(SMOOTHING, min(mask.shape) / 40))
    near = cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, 3) <= NEAR * min(mask.shape)
    _, peak, _, place = cv2.minMaxLoc(smooth, near.view(np.uint8))
    if peak < MIN_BRIGHTNESS_RATIO * np.quantile(smooth[mask], 0.99) or mask[place[::-1]]:
        return None
    marked = (smooth >= BODY_SHARE * peak).view(np.uint8)
    cv2.floodFill(marked, None, place, 2, flags=8)
    return cv2.dilate((marked == 2).view(np.uint8), np.ones((3, 3), np.uint8)).view(bool)
