"""A file's numbers to amplitudes."""

import functools
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sar_keras.chips.amplitudes import clean_amplitudes, has_data, zero_border
from sar_keras.chips.arrays import array_raster
from sar_keras.chips.bands import StoredBand, select_bands
from sar_keras.chips.decoding import decode
from sar_keras.chips.georeference import north_up
from sar_keras.chips.look import Look
from sar_keras.chips.raster import Raster
from sar_keras.chips.records import ChipRecord, Spacing
from sar_keras.config.options import (
    InputScale,
    PixelSpacing,
    Polarisation,
    ReadOptions,
)
from sar_keras.config.settings import UNSET, Unset
from sar_keras.errors import ChipError

LUMINANCE = np.array([0.299, 0.587, 0.114])
MAX_DB = 200


@dataclass(frozen=True)
class Chip:
    bands: np.ndarray  # float32 amplitudes, (height, width, bands), 0 where there is no data
    no_data: np.ndarray
    spacing: Spacing | None
    raster: Raster
    stored_bands: list[StoredBand]

    @property
    def polarisations(self) -> list[str]:
        return [band.polarisation for band in self.stored_bands]

    @property
    def scene_flags(self) -> dict[str, str] | None:
        """For a chip that `cut` wrote: the flags that read these same bands from its scene."""
        if not self.raster.provenance.is_cut:
            return None
        flags = dict(self.raster.provenance.scene_flags)
        if len(numbers := flags.get("band", "").split(",")) == self.raster.pixels.shape[-1] > 1:
            flags["band"] = ",".join(numbers[band.indices[0]].strip() for band in self.stored_bands)
        return flags

    @property
    def look(self) -> Look | None:
        return self.raster.provenance.look

    @property
    def amplitudes(self) -> np.ndarray:
        """The first band."""
        return np.ascontiguousarray(self.bands[..., 0])

    @property
    def to_ground(self) -> np.ndarray | None:
        if self.raster.spacing:
            return self.raster.to_ground
        return north_up(self.spacing) if self.spacing else None


class FileAmplitudes(np.ndarray):
    """An array that remembers its file, since its numbers alone say nothing of spacing or scale."""

    source: tuple[Path, dict[str, Any]] | None = None

    def __array_finalize__(self, parent: Any) -> None:
        self.source = getattr(parent, "source", None)

    def __array_wrap__(self, array: np.ndarray, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else array.view(np.ndarray)

    def unchanged_source(self) -> tuple[Path, dict[str, Any]] | None:
        """The file and the options that it was read with, unless the array or the file has since changed."""
        with suppress(ChipError):
            if self.source and np.array_equal(self, read_chip(self.source[0], **self.source[1])):
                return self.source
        return None


def read_chip(
    path: Path | str,
    *,
    input_scale: InputScale | Unset = UNSET,
    band: int | str | Unset = UNSET,
    polarisation: Polarisation | Unset = UNSET,
    nodata: float | Unset | None = UNSET,
    pixel_spacing: PixelSpacing | Unset = UNSET,
) -> np.ndarray:
    """A file's amplitudes, as a 2-D float32 array with 0 where there is no data. Two bands make it 3-D.

    The keywords are `predict`'s flags. If the array is given to a run, it fills in those that were not given.

    Args:
        path: a TIFF, PNG, JPEG, BMP or .npy file.

    Example:
        chip = read_chip("ship.tif", input_scale="db")
    """
    given = ReadOptions.given_in(locals())
    options = ReadOptions(**given)
    raster_of = functools.cache(decode)
    stored_bands = select_bands(ChipRecord(Path(path)), options, raster_of)
    bands, _ = read_bands(stored_bands, options.nodata, raster_of)
    chip = (bands if bands.shape[-1] > 1 else bands[..., 0]).view(FileAmplitudes)
    chip.source = Path(path).absolute(), given
    return chip


def load_chip(record: ChipRecord, options: ReadOptions) -> Chip:
    """As `read_chip`, with what the layout knows, and refusing a chip that cannot show a ship."""

    @functools.cache
    def raster_of(path: Path) -> Raster:
        return decode(path) if record.pixels is None else array_raster(path, record.pixels)

    stored_bands = select_bands(record, options, raster_of)
    bands, no_data = read_bands(stored_bands, options.nodata, raster_of)
    raster = raster_of(record.path)
    if bands[..., 0].min() == bands[..., 0].max():
        raise ChipError(record.path, "is blank: every pixel is the same or no-data; replace or remove it")
    return Chip(
        bands, no_data, raster.spacing or record.spacing or options.stated_spacing, raster, stored_bands
    )


def read_bands(
    stored_bands: Sequence[StoredBand], nodata: float | None, raster_of: Callable[[Path], Raster]
) -> tuple[np.ndarray, np.ndarray]:
    """Amplitudes of (height, width, bands), and where the first band has no data."""
    layers, no_data = zip(
        *(read_amplitudes(raster_of(band.path), band, nodata) for band in stored_bands), strict=True
    )
    if layers[0].shape != layers[-1].shape:
        raise ChipError(
            stored_bands[0].path,
            f"differs in size from {stored_bands[-1].path.name}; cut both polarisations alike",
        )
    return np.stack(layers, axis=-1, dtype=np.float32), no_data[0]


def read_amplitudes(raster: Raster, band: StoredBand, nodata: float | None) -> tuple[np.ndarray, np.ndarray]:
    """One band's amplitudes, as float32 or in the file's own unsigned type, and where it has no data."""
    bands = list(band.indices)
    scale = band.scale
    stored = raster.pixels[..., bands[0], None] if len(bands) == 1 else raster.pixels[..., bands]
    with np.errstate(over="ignore", invalid="ignore"):
        valid = _stated_as_valid(raster, stored, nodata)
        is_real = len(bands) != 2 and stored.dtype.kind != "c"
        is_unsigned_amplitude = stored.dtype.kind == "u" and scale in ("auto", "amplitude")
        if len(bands) == 1 and is_unsigned_amplitude and raster.scaling is None:
            # The usual scene, which can hold no fill value and needs no more passes.
            amplitudes = stored[..., 0] if valid.all() else stored[..., 0] * valid
            return amplitudes, ~valid
        if is_real and scale == "db":
            valid &= ~zero_border(np.count_nonzero(stored, axis=-1) == 0)
        if raster.scaling is not None:
            if stored.dtype.kind == "f":
                valid &= has_data(stored).all(axis=-1)
            stored = stored * raster.scaling[0, bands] + raster.scaling[1, bands]
        if is_real:
            real = (stored @ LUMINANCE if len(bands) == 3 else stored[..., 0]).astype(np.float32)
            real[~(valid & has_data(real))] = np.nan
            values = _to_amplitude(real, scale, band.path)
        else:
            values = _magnitude(stored)
            values[~valid] = np.nan
        return clean_amplitudes(values).astype(np.float32, copy=False), ~has_data(values)


def _magnitude(stored: np.ndarray) -> np.ndarray:
    """Of one complex band, or of a real and an imaginary one."""
    if stored.shape[-1] == 2:
        return np.hypot(stored[..., 0], stored[..., 1], dtype=np.float64)
    return np.abs(stored[..., 0])


def _stated_as_valid(raster: Raster, stored: np.ndarray, nodata_flag: float | None) -> np.ndarray:
    valid = np.ones(stored.shape[:2], bool) if raster.mask is None else raster.mask.copy()
    for nodata in (raster.nodata, nodata_flag):
        if nodata is not None:
            valid &= (stored != nodata).any(axis=-1) if stored.shape[-1] > 1 else stored[..., 0] != nodata
    if raster.has_alpha:
        valid &= raster.pixels[..., -1] > 0
    return valid


def _to_amplitude(values: np.ndarray, scale: str, path: Path) -> np.ndarray:
    if scale == "db":
        if (values > MAX_DB).any():
            raise ChipError(path, f"has values over {MAX_DB}, which cannot be dB; check --input_scale")
        return 10 ** (values / 20)
    negatives = np.count_nonzero(values < 0)
    if negatives and scale == "auto":
        raise ChipError(
            path,
            "has negative values; pass --input_scale=db if they are decibels, --nodata=VALUE if they are "
            "fill, or --input_scale=amplitude or intensity to read them as 0",
        )
    if negatives and not (values > 0).any():
        raise ChipError(path, f"has no positive value, so it is not {scale}; try --input_scale=db")
    values = np.maximum(values, 0)
    return np.sqrt(values) if scale == "intensity" else values
