"""Which of a product's bands are read, and on which scale."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from sar_keras.chips.bands import (
    StoredBand,
    band_name,
    find_named,
    is_mostly_negative,
    may_be_alike,
    select_bands,
)
from sar_keras.chips.raster import Raster
from sar_keras.chips.records import ChipRecord
from sar_keras.config.options import ReadOptions
from sar_keras.errors import InputError
from sar_keras.scenes.products import Product, polarisation_of_file


@dataclass(frozen=True)
class SceneReading:
    """The user's flags, and what a run adds for a scene that does not describe itself."""

    options: ReadOptions
    run_scales: tuple[str, ...] = ()  # each --input_scale that the run's chips were read with
    run_band: str = ""


def select_scene_bands(
    product: Product, reading: SceneReading, sample_of: Callable[[Path], Raster]
) -> list[StoredBand]:
    """Both polarisations where it has them, unless the options ask for one. A scale of auto is unknown."""
    options = reading.options
    if options.polarisation == "each":  # reading each would find every ship twice
        options = replace(options, polarisation="co", run_channels=options.run_channels or ("co",))
    names_its_bands = any(find_named(sample_of(product.path), [channel]) for channel in ("co", "cross"))
    if not (options.band or names_its_bands or len(product.files) > 1):
        options = replace(options, band=reading.run_band)
    files = _choose_files(product, options)
    if len(files) == 1:
        bands = select_bands(_record_of(files[0]), options, sample_of)
    else:
        one_band = replace(options, polarisation="each", run_channels=())
        bands = [select_bands(_record_of(file), one_band, sample_of)[0] for file in files]
    is_one_asked = not options.run_channels and options.polarisation not in ("auto", "both")
    if is_one_asked and not options.band and not may_be_alike(bands[0].polarisation, options.polarisation):
        raise InputError(
            f"{product.path}: holds {band_name(bands[0].polarisation)}, and no band for "
            f"--polarisation={options.polarisation}; choose another"
        )
    return [
        replace(band, scale=product.scale or _earth_engine_scale(band, sample_of(band.path)))
        if band.scale == "auto"
        else band
        for band in bands
    ]


def with_run_scale(bands: Sequence[StoredBand], reading: SceneReading) -> list[StoredBand]:
    """Bands whose scale nothing states are read as the run's chips were."""
    scales = reading.run_scales
    if len(scales) > 1 and (unstated := [band for band in bands if band.scale == "auto"]):
        raise InputError(
            f"{unstated[0].path}: does not say what its pixels hold, and the run's chips were cut from "
            f"scenes of several kinds ({', '.join(scales)}); pass --input_scale"
        )
    return [replace(band, scale=scales[0]) if scales and band.scale == "auto" else band for band in bands]


def _record_of(file: Path) -> ChipRecord:
    return ChipRecord(file, f"{file.absolute().parent.name}/{file.name}")


def _choose_files(product: Product, options: ReadOptions) -> list[Path]:
    if options.band and options.polarisation == "auto":
        return [product.path]
    files = [*product.files, *product.companions]
    if options.run_channels:
        wanted = options.run_channels
    elif options.polarisation in ("auto", "both"):
        wanted = ("co", "cross")
        if options.polarisation == "auto":
            files = list(product.files)
    else:
        wanted = (options.polarisation,)
    found = [[file for file in files if may_be_alike(polarisation_of_file(file), name)] for name in wanted]
    # Otherwise the first file is read as it is: its own bands, or their absence, then decide.
    return list(dict.fromkeys(each[0] for each in found)) if all(found) else [product.path]


def _earth_engine_scale(band: StoredBand, sample: Raster) -> str:
    """Earth Engine names its bands VV, VH and angle. They are in dB, or in one collection intensities."""
    if band.polarisation and len(band.indices) == 1 and sample.pixels.dtype.kind == "f":
        if is_mostly_negative(sample, band.indices[0]):
            return "db"
        if "angle" in sample.band_names:
            return "intensity"
    return "auto"
