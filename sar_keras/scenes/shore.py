"""Land as the detector sees it: whether each corner of a tile's blocks is on land."""

import cv2
import numpy as np

from sar_keras.scenes.clutter import BLOCK


def land_blocks(land_corners: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which blocks touch land, and which lie well inland."""
    corners = land_corners.astype(np.uint8)
    touches = cv2.dilate(corners, np.ones((2, 2), np.uint8), anchor=(0, 0))
    # A channel can pass between a block's corners, so its neighbours must be land too.
    is_inland = cv2.erode(corners, np.ones((4, 4), np.uint8), anchor=(1, 1))
    return touches[:-1, :-1] > 0, is_inland[:-1, :-1] > 0


def reaches_land(region: np.ndarray, corner: np.ndarray, land_corners: np.ndarray) -> bool:
    """`region` is a mask, whose first cell is at `corner` in the tile."""
    # The first block corner within the mask: its number in the tile, and its offset in the mask.
    top, left = np.ceil(corner / BLOCK).astype(int)
    down, across = -corner % BLOCK
    at_corners = region[down::BLOCK, across::BLOCK]
    return bool(
        (at_corners & land_corners[top : top + len(at_corners), left : left + at_corners.shape[1]]).any()
    )
