"""Which of a file's bands are read, and what each holds: its polarisation and its scale."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sar_keras.chips.amplitudes import has_data
from sar_keras.chips.names import CHANNELS, channel_of, cut_position, polarisation_of, scale_in_name
from sar_keras.chips.raster import Raster
from sar_keras.chips.records import ChipRecord
from sar_keras.config.options import ReadOptions
from sar_keras.errors import ChipError, MissingBandError
from sar_keras.utils.ledger import NAME_LIST

# The names of bands that are known to be co- or cross-polarised, but not whether V or H was sent.
CHANNEL_NAMES = {"co": "VV or HH", "cross": "VH or HV"}
# For each --polarisation that names no single one: the bands that are looked for, in turn.
CHANNELS_TRIED: dict[str, list[tuple[str, ...]]] = {
    "auto": [("co", "cross"), ("co",), ("cross",)],
    "both": [("co", "cross")],
    "each": [("co",), ("cross",)],
}


@dataclass(frozen=True)
class StoredBand:
    """Where one band of amplitudes comes from."""

    path: Path
    indices: tuple[int, ...]  # one of the file's bands, a real and imaginary pair, or red, green and blue
    scale: str  # as in --input_scale
    polarisation: str  # vv, vh, hh or hv; co or cross, if no more is known; or empty


def select_bands(
    record: ChipRecord, options: ReadOptions, raster_of: Callable[[Path], Raster]
) -> list[StoredBand]:
    """From the record's file, and from its cross-polarised partner if it has one."""
    if record.problem:
        raise MissingBandError(record.path, record.problem)
    selected = []
    for file_record in filter(None, (record, record.cross)):
        raster = raster_of(file_record.path)
        selected += [
            describe_band(raster, indices, file_record, options)
            for indices in choose_indices(raster, file_record, options)
        ]
    if options.polarisation == "both" and len(selected) != 2:
        raise MissingBandError(record.path, "has one polarisation, and --polarisation=both needs two")
    return selected


def describe_band(
    raster: Raster, indices: tuple[int, ...], record: ChipRecord, options: ReadOptions
) -> StoredBand:
    name = raster.band_names[indices[0]] if raster.band_names else ""
    polarisation = record.polarisation or _polarisation_of_band(name)
    if not polarisation and len(indices) == raster.pixels.shape[-1] - raster.has_alpha:
        polarisation = polarisation_of(record.path.name) or polarisation_of(record.name) or ""
    return StoredBand(record.path, indices, _scale_of(raster, indices[0], record, options), polarisation)


def choose_indices(raster: Raster, record: ChipRecord, options: ReadOptions) -> list[tuple[int, ...]]:
    pixels = raster.pixels
    count = raster.pixels.shape[-1] - raster.has_alpha
    if record.bands:
        if max(record.bands) >= count:
            raise ChipError(record.path, f"has {count} band(s), fewer than its scene's name says; replace it")
        return [record.bands]
    if named := find_named(raster, options.run_channels):
        return named
    if options.band and options.band == raster.provenance.scene_flags.get("band"):
        # `cut` has already picked these bands, in this order.
        return [(index,) for index in range(count)]
    numbers = [int(number) for number in options.band.split(",") if number.strip().isdigit()]
    if count == 1 and len(numbers) < 2:
        return [(0,)]
    if numbers:
        if max(numbers) > count:
            kind = MissingBandError if len(numbers) == 2 else ChipError
            bands = "1 band" if count == 1 else f"{count} bands"
            raise kind(record.path, f"has only {bands}; lower --band={options.band}")
        return [(number - 1,) for number in numbers]
    is_real_pair = count == 2 and pixels.dtype.kind != "c"
    if is_real_pair and options.band == "complex":
        return [(0, 1)]
    asked = options.polarisation
    for wanted in CHANNELS_TRIED.get(asked, [(asked,)]):
        if named := find_named(raster, wanted):
            return named
    if all(np.array_equal(pixels[..., 0], pixels[..., band], equal_nan=True) for band in range(1, count)):
        return [(0,)]
    if raster.is_colour:
        return [(0, 1, 2)]
    pair = ", or --band=complex if they are real and imaginary parts" if is_real_pair else ""
    raise ChipError(
        record.path,
        f"has {count} bands; choose one with --band=1 to --band={count}, two with --band=1,2{pair}",
    )


def find_named(raster: Raster, wanted: Sequence[str]) -> list[tuple[int, ...]]:
    """Empty unless the file names one band for each of the polarisations or channels that are wanted."""
    held = [_polarisation_of_band(name) for name in raster.band_names]
    found = [
        [at for at, polarisation in enumerate(held) if polarisation and may_be_alike(polarisation, name)]
        for name in wanted
    ]

    def is_one_band(indices: list[int]) -> bool:
        # SNAP may store one polarisation on several scales, such as Amplitude_VV and Intensity_VV.
        is_repeated = all(scale_in_name(raster.band_names[at]) for at in indices)
        return len(indices) == 1 or (is_repeated and len({held[at] for at in indices}) == 1)

    return [(indices[0],) for indices in found] if all(map(is_one_band, found)) else []


def may_be_alike(one: str, other: str) -> bool:
    """Whether two `StoredBand.polarisation`s can be the same one."""
    if one in CHANNELS or other in CHANNELS:
        one, other = channel_of(one), channel_of(other)
    return one == other or not (one and other)


def band_name(polarisation: str) -> str:
    return CHANNEL_NAMES.get(polarisation, polarisation.upper())


def describe_polarisations(polarisations: Sequence[str]) -> str:
    return " and ".join(band_name(polarisation) or "an unnamed band" for polarisation in polarisations)


def stated_scale(raster: Raster, index: int, path: Path) -> str:
    """What the name of the band, or else of its file, says that it holds. Empty if neither does."""
    name = raster.band_names[index] if raster.band_names else ""
    # An integer picture may keep the name of the band that it was rendered from, but not its scale.
    if raster.pixels.dtype.kind in "buc" and raster.scaling is None:
        return ""
    scale = scale_in_name(name) or scale_in_name(path.stem)
    return "" if scale in ("amplitude", "intensity") and is_mostly_negative(raster, index) else scale


def is_mostly_negative(raster: Raster, index: int) -> bool:
    """Calibrated sea is negative in dB, and never in amplitude or intensity."""
    values = raster.pixels[..., index].real
    values = values[has_data(values) & (values != 0) & (values != raster.nodata)]
    if raster.scaling is not None:
        values = values * raster.scaling[0, index] + raster.scaling[1, index]
    return bool(np.count_nonzero(values < 0) > values.size / 2)


def _polarisation_of_band(name: str) -> str:
    by_channel = {text: channel for channel, text in CHANNEL_NAMES.items()}
    return by_channel.get(name) or polarisation_of(name) or ""


def _scale_of(raster: Raster, index: int, record: ChipRecord, options: ReadOptions) -> str:
    if record.bands:
        return "amplitude"
    # Another program may have converted a chip of ours, and kept its metadata.
    if raster.provenance.is_cut and not is_mostly_negative(raster, index):
        return "amplitude"
    if not options.infers_scale:
        return options.input_scale
    if options.input_scale == "auto":
        return stated_scale(raster, index, record.path) or "auto"
    return "amplitude" if _is_untagged_cut(record.path) else options.input_scale


def _is_untagged_cut(path: Path) -> bool:
    """The chips that `cut` wrote in 0.3.0 hold amplitudes too, but do not say so."""
    path = path.absolute()
    return bool(cut_position(path.as_posix())) and (path.parents[2] / NAME_LIST).is_file()
