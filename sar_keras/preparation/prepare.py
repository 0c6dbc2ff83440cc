"""Suppress, cut the window, resize, scale, flatten the sea, compress, turn.

`export/preparation_ops.py` is the same in TensorFlow.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from sar_keras.chips.amplitudes import clean_bands
from sar_keras.chips.raster import MAX_PIXELS
from sar_keras.chips.reading import load_chip
from sar_keras.chips.records import ChipRecord, Spacing
from sar_keras.chips.speckle import measure_grain
from sar_keras.config.options import ReadOptions
from sar_keras.errors import ChipError, InputError, naming_memory_errors
from sar_keras.preparation.sea import flatten_sea
from sar_keras.preparation.spec import PreparationSpec
from sar_keras.preparation.strip import cut_strip, find_axis
from sar_keras.sidelobe import suppress


class Prepared(NamedTuple):
    """One chip, or many along a first axis."""

    images: np.ndarray
    grains: np.ndarray

    def take(self, indices: ArrayLike) -> "Prepared":
        return Prepared(self.images.take(indices, axis=0), self.grains.take(indices, axis=0))  # type: ignore[arg-type]


def prepare_chip(amplitudes: ArrayLike, spec: PreparationSpec, spacing: Spacing | None = None) -> np.ndarray:
    """The network's input: float32 in 0..1, of shape `spec.shape`.

    Args:
        amplitudes: a 2-D array, or (height, width, bands). NaN and fill values are no data.
        spec: a run's `description.spec`.
        spacing: metres between rows and between columns, if not the run's.

    Example:
        image = prepare_chip(read_chip("ship.tif"), load_model("runs/mine").description.spec)
    """
    return prepare_amplitudes(amplitudes, spec, spacing).images


def prepare_record(record: ChipRecord, options: ReadOptions, spec: PreparationSpec) -> Prepared:
    with naming_memory_errors(record.path):
        chip = load_chip(record, options)
        try:
            return prepare_amplitudes(chip.bands, spec, chip.spacing)
        except InputError as error:
            raise ChipError(record.path, str(error)) from None


def prepare_amplitudes(
    amplitudes: ArrayLike, spec: PreparationSpec, spacing: Spacing | None = None
) -> Prepared:
    chip = clean_bands(amplitudes, spec.bands)
    if spec.version >= 3:
        chip, spacing = at_run_spacing(chip, spec, spacing), None
    window, grain = spec.window_at(spacing), measure_grain(cut_window(chip, (spec.grain_side,) * 2)[..., 0])
    if spec.suppression != "none":
        chip = chip * suppress(chip[..., 0], spec.suppression, mend=spec.version >= 3).mask[..., None]
    chip, sea = cut_window(chip, window), np.zeros(spec.bands, np.float32)
    image = resize(chip, (spec.square_side,) * 2)
    # The first band alone sets white, so the ratio between bands is kept.
    white = spec.fixed_scale or max(
        np.partition(image[..., 0].ravel(), -spec.white_rank)[-spec.white_rank],
        spec.least_white * image[..., 0].max(),
    )
    image = np.minimum(image / (white or 1), 1)
    if spec.flat_sea:
        image, sea = flatten_sea(image, resize(np.sign(chip[..., :1]), image.shape[:2]))
    shown, sea = image**spec.exponent, sea**spec.exponent
    if spec.strip_width:
        # Beyond the square's edge lies sea.
        shown = cut_strip(shown - sea, *find_axis(image[..., 0]), spec.image_size, spec.strip_width) + sea
    return Prepared(np.clip(shown, 0, 1), grain)


def at_run_spacing(chip: np.ndarray, spec: PreparationSpec, spacing: Spacing | None) -> np.ndarray:
    """A chip of (height, width, bands), resampled to the run's pixel spacing."""
    rows, columns = (
        max(2, round(side * zoom)) for side, zoom in zip(chip.shape, spec.zoom(spacing), strict=False)
    )
    if rows * columns > MAX_PIXELS:
        raise InputError(f"its pixel spacing {spacing} is too far from the run's {spec.spacing}; check both")
    if (rows, columns) == chip.shape[:2]:
        return chip
    return np.maximum(resize(chip, (rows, columns), Image.Resampling.BICUBIC), 0)


def resize(
    chip: np.ndarray, size: tuple[int, int], method: Image.Resampling = Image.Resampling.BILINEAR
) -> np.ndarray:
    """Antialiased, band by band."""
    if size == chip.shape[:2]:
        return chip
    return np.dstack(
        [np.asarray(Image.fromarray(band).resize(size[::-1], method)) for band in np.moveaxis(chip, -1, 0)]
    )


def cut_window(amplitudes: np.ndarray, window: tuple[int, int]) -> np.ndarray:
    """The centre of the chip, with no-data round it where the chip is the smaller."""
    cut = np.zeros((*window, *amplitudes.shape[2:]), np.float32)
    common = np.minimum(window, amplitudes.shape[:2])

    def centre(shape: tuple[int, ...]) -> tuple[slice, ...]:
        starts = (np.array(shape[:2]) - common) // 2
        return tuple(slice(start, stop) for start, stop in zip(starts, starts + common, strict=True))

    cut[centre(window)] = amplitudes[centre(amplitudes.shape)]
    return cut
