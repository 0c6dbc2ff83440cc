"""One interface to the suppression methods."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from sar_keras.chips.amplitudes import clean_amplitudes
from sar_keras.chips.ship_search import FLOOD_SHARE, is_flooded
from sar_keras.sidelobe.doubts import retry_if_streak
from sar_keras.sidelobe.hull import hull_outline
from sar_keras.sidelobe.maxmedian import maxmedian_outline
from sar_keras.sidelobe.outline import Outline, central_third
from sar_keras.sidelobe.radon import radon_outline

NO_SHIP = "no ship stands out: centre kept"
METHODS: dict[str, Callable[[np.ndarray], Outline]] = {
    "maxmedian": maxmedian_outline,
    "radon": radon_outline,
    "hull": hull_outline,
}


@dataclass(frozen=True)
class Suppression:
    image: np.ndarray  # the chip inside the mask and 0 outside, in the chip's own type
    mask: np.ndarray
    stages: dict[str, np.ndarray]
    adaptations: tuple[str, ...]

    @property
    def found_ship(self) -> bool:
        return NO_SHIP not in self.adaptations


def suppress(chip: np.ndarray, method: str = "hull", retry_streaks: bool = True) -> Suppression:
    """Keeps the ship in a 2-D amplitude array. NaN counts as no data, and overall gain does not matter.

    Args:
        chip: the amplitudes.
        method: `hull`, `maxmedian` or `radon`.
        retry_streaks: whether `hull` tries again if it kept a streak in place of a hull.

    Example:
        mask = suppress(read_chip("ship.tif"), "maxmedian").mask
    """
    if method not in METHODS:
        raise ValueError(f"method must be one of {', '.join(METHODS)}; got {method!r}")
    chip = clean_amplitudes(chip)
    box = _inside_border(chip)
    amplitudes = np.ascontiguousarray(chip[box], np.float32)
    peak = amplitudes.max()
    outline = METHODS[method](amplitudes / peak) if peak > 0 else Outline(np.zeros(chip.shape, bool))
    if method == "hull" and retry_streaks and peak > 0:
        outline = retry_if_streak(amplitudes, outline)
    mask = np.zeros(chip.shape, bool)
    adaptations = outline.adaptations
    if is_flooded(outline.mask) or not amplitudes[outline.mask].any():
        mask[box] = central_third(amplitudes.shape)
        adaptations += (NO_SHIP,)
    else:
        mask[box] = outline.mask
    return Suppression(chip * mask, mask, outline.stages, adaptations)


def _inside_border(chip: np.ndarray) -> tuple[slice, slice]:
    """The chip without its no-data border, beside which the whole sea would look like a ship."""
    has_data = chip > 0
    left, top, width, height = cv2.boundingRect(np.ascontiguousarray(has_data).view(np.uint8))
    # A box that is small or mostly empty is a ship on a black sea instead.
    if width * height <= FLOOD_SHARE * chip.size or 2 * np.count_nonzero(has_data) <= width * height:
        return np.s_[:, :]
    return np.s_[top : top + height, left : left + width]
