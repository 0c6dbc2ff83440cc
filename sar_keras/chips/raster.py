"""An image file's numbers as they are stored, and the limits on a chip's shape."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from sar_keras.chips.georeference import spacing_of
from sar_keras.chips.provenance import Provenance
from sar_keras.chips.records import Spacing
from sar_keras.errors import ChipError

CHIP_SUFFIXES = (".tif", ".tiff", ".png", ".jpg", ".jpeg", ".bmp", ".npy")
MAX_PIXELS = 50_000_000
MAX_BANDS = 12
MIN_SIDE = 8
TOO_LARGE = f"is over the limit of {MAX_PIXELS:,} pixels; for a scene, use sar_keras.detect on a GeoTIFF"


@dataclass(frozen=True)
class Raster:
    pixels: np.ndarray  # (height, width, bands), in the file's own type
    format: str  # TIFF, PNG, JPEG, BMP or NPY
    is_colour: bool = False
    has_alpha: bool = False
    nodata: float | None = None
    mask: np.ndarray | None = None  # the file's own: false where there is no data
    scaling: np.ndarray | None = None  # (2, bands): each band's scale and offset
    to_ground: np.ndarray | None = None  # at its centre: see `Georeference.to_ground`
    band_names: tuple[str, ...] = ()
    provenance: Provenance = field(default_factory=Provenance)

    @property
    def spacing(self) -> Spacing | None:
        return spacing_of(self.to_ground)


def check_shape(path: Path, shape: tuple[int, ...]) -> None:
    sizes = sorted(size for size in shape if size != 1)
    if len(sizes) not in (2, 3) or (len(sizes) == 3 and sizes[0] > MAX_BANDS):
        raise ChipError(path, f"has shape {shape}; a chip is one image of up to {MAX_BANDS} bands")
    if sizes[-1] * sizes[-2] > MAX_PIXELS:
        raise ChipError(path, TOO_LARGE)
    if sizes[-2] < MIN_SIDE:
        raise ChipError(path, f"has shape {shape}; a chip needs {MIN_SIDE} pixels a side or more")


def bands_last(pixels: np.ndarray) -> np.ndarray:
    pixels = pixels.squeeze()
    return pixels[..., None] if pixels.ndim == 2 else np.moveaxis(pixels, np.argmin(pixels.shape), -1)
