"""The radar's look direction in an image: the way in which range increases.

In a Sentinel-1 GRD product it is always right. On a north-up map it is right for an ascending pass, and
left for a descending one.
"""

from typing import Literal

import numpy as np

from sar_keras.chips.records import Spacing

Look = Literal["right", "left", "down", "up"]


def nearest_look(rows: float, columns: float) -> Look:
    """For a step in that direction."""
    if abs(columns) >= abs(rows):
        return "right" if columns > 0 else "left"
    return "down" if rows > 0 else "up"


def looking_right(
    chip: np.ndarray, spacing: Spacing | None, look: Look | None
) -> tuple[np.ndarray, Spacing | None]:
    """The chip, mirrored so that the radar looks right, and its spacing then. No pixel is interpolated."""
    if look in ("down", "up"):
        chip = chip.swapaxes(0, 1)
        spacing = spacing and (spacing[1], spacing[0])
    if look in ("left", "up"):
        chip = chip[:, ::-1]
    return np.ascontiguousarray(chip), spacing
