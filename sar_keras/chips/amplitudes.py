"""What counts as an amplitude, and what as no data. Files, arrays and the export all follow this."""

import cv2
import numpy as np
from numpy.typing import ArrayLike

from sar_keras.chips.raster import MAX_BANDS
from sar_keras.errors import InputError

# No amplitude or dB value is this low, but -9999, -32768 and -3.4e38 are common fill values.
FILL_BELOW = -999
# The other common fill value is float32's largest.
FILL_ABOVE = 1e38


def has_data(values: np.ndarray) -> np.ndarray:
    """False for NaN, infinity and the common fill values."""
    return (values > np.float64(FILL_BELOW)) & (values < np.float64(FILL_ABOVE))


def clean_amplitudes(chip: ArrayLike) -> np.ndarray:
    """A 2-D array in its own type, with 0 where there is no data. Masked pixels have none."""
    chip = np.asarray(np.ma.filled(chip, 0))
    if chip.ndim != 2 or chip.dtype.kind not in "buif" or not chip.size:
        raise InputError(f"a chip must be a 2-D array of amplitudes; got {chip.dtype} of shape {chip.shape}")
    if not (chip.min() >= 0 and float(chip.max()) < FILL_ABOVE):
        chip = np.where(has_data(chip), chip, 0).astype(chip.dtype, copy=False)
        if chip.min() < 0:
            raise InputError(
                "a chip must hold amplitudes, which are never negative; see read_chip's input_scale"
            )
    return chip


def clean_bands(chip: ArrayLike, bands: int) -> np.ndarray:
    """As `clean_amplitudes`, to float32 of shape (height, width, bands)."""
    chip = np.asanyarray(chip)
    layers = np.moveaxis(chip, -1, 0) if chip.ndim == 3 and chip.shape[-1] <= MAX_BANDS else [chip]
    cleaned = np.dstack([clean_amplitudes(layer).astype(np.float32, copy=False) for layer in layers])
    if cleaned.shape[-1] != bands:
        raise InputError(f"has {cleaned.shape[-1]} band(s), and the run takes {bands}; give it those")
    return cleaned


def zero_border(is_zero: np.ndarray) -> np.ndarray:
    """The regions of exact zeros that hold a corner or a quarter of a side.

    In dB they are fill values, even if untagged. Zeros elsewhere may be a ship that was clipped at 0 dB.
    """
    if not is_zero.any():
        return is_zero
    count, regions = cv2.connectedComponents(np.ascontiguousarray(is_zero).view(np.uint8), connectivity=4)
    is_border = np.zeros(count, bool)
    for side in (regions[0], regions[-1], regions[:, 0], regions[:, -1]):
        is_border |= np.bincount(side, minlength=count) >= len(side) / 4
        is_border[side[[0, -1]]] = True
    return is_border[regions] & is_zero
