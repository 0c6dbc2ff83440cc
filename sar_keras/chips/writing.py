"""Writes a chip again, darkened outside a mask, in the form that it was stored in."""

from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
from PIL import Image

from sar_keras.chips.raster import Raster, bands_last
from sar_keras.chips.tiff import write_tiff


def write_masked(source: Path, raster: Raster, erased: np.ndarray, in_db: bool, destination: Path) -> None:
    """`raster` is `source` decoded. Every band but alpha goes dark where `erased` is true."""
    pixels = raster.pixels.copy()
    pixels[erased, : -1 if raster.has_alpha else None] = _dark(pixels.dtype, in_db)
    if raster.format == "TIFF":
        write_tiff(destination, pixels, source, **_tiff_profile(raster, erased, in_db))
    elif raster.format == "NPY":
        stored = np.empty(np.load(source, mmap_mode="r", allow_pickle=False).shape, pixels.dtype)
        bands_last(stored)[:] = pixels
        with destination.open("wb") as stream:
            np.save(stream, stored)
    elif raster.format == "PNG":
        destination.write_bytes(imagecodecs.png_encode(pixels.squeeze()))
    else:
        Image.fromarray(pixels.squeeze()).save(destination, raster.format, quality=100)


def _dark(dtype: np.dtype, in_db: bool) -> float:
    """0 dB is bright, so a chip in dB gets no-data instead."""
    if not in_db or dtype.kind in "bc":
        return 0
    return np.nan if dtype.kind == "f" else np.iinfo(dtype).min


def _tiff_profile(raster: Raster, erased: np.ndarray, in_db: bool) -> dict[str, Any]:
    profile: dict[str, Any] = {"nodata": raster.nodata, "mask": raster.mask}
    # Here no stored value is sure to read as an amplitude of 0.
    if raster.scaling is not None or (in_db and raster.pixels.dtype.kind in "iu"):
        profile["mask"] = ~erased if raster.mask is None else raster.mask & ~erased
    profile["photometric"] = "RGB" if raster.is_colour else "MINISBLACK"
    return profile | ({"alpha": "YES"} if raster.has_alpha else {})
