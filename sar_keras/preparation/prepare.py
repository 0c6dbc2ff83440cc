"""Suppress, cut the window, resize, scale, flatten the sea, compress, turn.

`export/preparation_ops.py` is the same in TensorFlow.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from sar_keras.chips.amplitudes import clean_bands
from sar_keras.chips.look import Look, looking_right
from sar_keras.chips.raster import MAX_PIXELS
from sar_keras.chips.reading import Chip, load_chip
from sar_keras.chips.records import ChipRecord, Spacing
from sar_keras.chips.speckle import speckle_statistics
from sar_keras.config.options import ReadOptions
from sar_keras.errors import ChipError, InputError, naming_memory_errors
from sar_keras.preparation.sea import flatten_sea
from sar_keras.preparation.spec import PreparationSpec
from sar_keras.preparation.strip import cut_strip, find_axis
from sar_keras.sidelobe import suppress


@dataclass(frozen=True)
class Prepared:
    """One chip, or many along a first axis."""

    images: np.ndarray
    speckle: np.ndarray  # from `speckle_statistics`

    @classmethod
    def stack(cls, chips: Sequence["Prepared"]) -> "Prepared":
        return cls(np.stack([chip.images for chip in chips]), np.stack([chip.speckle for chip in chips]))

    def take(self, rows: np.ndarray) -> "Prepared":
        return Prepared(self.images[rows], self.speckle[rows])


def prepare_chip(amplitudes: ArrayLike, spec: PreparationSpec, spacing: Spacing | None = None) -> np.ndarray:
    """The model's input: float32 in 0..1, of shape `spec.shape`, with its views side by side.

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
            return prepare_amplitudes(chip.bands, spec, chip.spacing, chip.look)
        except InputError as error:
            raise ChipError(record.path, str(error)) from None


def prepare_amplitudes(
    amplitudes: ArrayLike, spec: PreparationSpec, spacing: Spacing | None = None, look: Look | None = None
) -> Prepared:
    chip = clean_bands(amplitudes, spec.bands)
    if spec.aligns_look:
        chip, spacing = looking_right(chip, spacing, look)
    if spec.resamples_first:
        chip = at_run_spacing(chip, spec, spacing)
        spacing = None
    image = np.zeros(spec.shape, np.float32)
    for view, panel in zip(spec.views, spec.panels, strict=True):
        image[: panel.rows, panel.left : panel.right] = _prepare_view(chip, view, spacing)
    centre = cut_window(chip, (spec.speckle_side, spec.speckle_side))
    return Prepared(image, speckle_statistics(centre[..., 0]))


def _prepare_view(chip: np.ndarray, spec: PreparationSpec, spacing: Spacing | None) -> np.ndarray:
    window_size = spec.window_at(spacing)
    if spec.suppression != "none":
        chip = chip * suppress(chip[..., 0], spec.suppression, spec.retries_streaks).mask[..., None]
    window = cut_window(chip, window_size)
    square = resize(window, (spec.square_side, spec.square_side))
    # The first band alone sets white, so the ratio between bands is kept.
    square = np.minimum(square / _white_level(square[..., 0], spec), 1)
    sea = np.zeros(spec.bands, np.float32)
    if spec.flat_sea:
        data_share = resize(np.sign(window[..., :1]), square.shape[:2])
        square, sea = flatten_sea(square, data_share)
    image = square**spec.exponent
    if spec.strip_width:
        centre, angle = find_axis(square[..., 0])
        # The strip is 0 where it runs off the square. Taking the sea out and back in makes that sea.
        sea = sea**spec.exponent
        image = cut_strip(image - sea, centre, angle, spec.image_size, spec.strip_width) + sea
    return np.clip(image, 0, 1)


def _white_level(band: np.ndarray, spec: PreparationSpec) -> float:
    if spec.fixed_scale:
        return spec.fixed_scale
    ranked = np.partition(band.ravel(), -spec.white_rank)[-spec.white_rank]
    return max(ranked, spec.least_white * band.max()) or 1


def as_served(chip: Chip, spec: PreparationSpec) -> np.ndarray:
    """What the exported models take: amplitudes at the run's spacing, and with the run's look direction."""
    bands, spacing = looking_right(chip.bands, chip.spacing, chip.look if spec.aligns_look else None)
    return at_run_spacing(bands, spec, spacing)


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
