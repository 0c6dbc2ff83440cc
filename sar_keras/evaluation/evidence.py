"""A chip's Grad-CAM as it is shown: by pixel, from -1 (against the class) to 1 (for it)."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import cv2
import numpy as np

from sar_keras.utils.views import Panel

# From a prepared chip stacked on its empty sea, and a class's index in an array of one, to the chip's `map`.
ClassMap = Callable[[Any, Any], Mapping[str, Any]]


def evidence_map(class_map: ClassMap, panels: Sequence[Panel], image: np.ndarray, target: int) -> np.ndarray:
    """Each of the chip's views is scaled by itself.

    A cell of a feature map sees far beyond itself, so its evidence is shared among the pixels by how much
    they differ from the sea.
    """
    images = image[None]
    seas = empty_seas(images, panels)
    evidence = np.array(class_map(np.concatenate([images, seas]), np.array([target], np.int64))["map"])
    contrasts = np.abs(images - seas).max(axis=-1)
    for panel in panels:
        (view,) = panel.cut(evidence[None])
        view *= cv2.GaussianBlur(panel.cut(contrasts)[0], (0, 0), 1)
        # The sign is kept: a whole ship can count against the class that is most like empty sea.
        view /= max(np.abs(view).max(), 1e-30)
    return evidence


def empty_seas(images: np.ndarray, panels: Sequence[Panel]) -> np.ndarray:
    """The prepared chips, with each view at its median level."""
    seas = np.zeros_like(images)
    for panel in panels:
        panel.cut(seas)[:] = np.median(panel.cut(images), axis=(1, 2), keepdims=True)
    return seas
