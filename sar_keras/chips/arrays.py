"""Chips that are given as arrays, and read as a file of the same numbers would be."""

from pathlib import Path
from typing import Any

import numpy as np

from sar_keras.chips.bands import CHANNEL_NAMES
from sar_keras.chips.raster import MAX_BANDS, Raster, bands_last, check_shape
from sar_keras.chips.records import ChipRecord
from sar_keras.errors import ChipError


def is_batch(array: np.ndarray) -> bool:
    """(chips, height, width) or (chips, height, width, bands), and not one chip's (height, width, bands)."""
    return array.ndim == 4 or (array.ndim == 3 and array.shape[-1] > MAX_BANDS)


def array_record(chip: Any, name: str) -> ChipRecord:
    return ChipRecord(Path(name), name, pixels=np.asanyarray(chip))


def array_raster(path: Path, array: np.ndarray) -> Raster:
    """Two bands are the co-polarised and then the cross-polarised one. Masked pixels have no data."""
    if array.dtype.kind not in "buifc":
        raise ChipError(path, f"holds {array.dtype} values; give an array of numbers")
    check_shape(path, array.shape)
    pixels = bands_last(np.asarray(array))
    return Raster(
        pixels,
        "array",
        mask=np.asarray(~bands_last(np.ma.getmaskarray(array)).any(axis=-1))
        if np.ma.is_masked(array)
        else None,
        band_names=tuple(CHANNEL_NAMES.values()) if pixels.shape[-1] == 2 else (),
    )
