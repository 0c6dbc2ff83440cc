"""Suppresses a file or a tree of files."""

import shutil
from dataclasses import astuple, replace
from pathlib import Path

from PIL import Image

from sar_keras.chips.reading import load_chip
from sar_keras.chips.records import ChipRecord
from sar_keras.chips.writing import write_masked
from sar_keras.config.options import (
    InputScale,
    PixelSpacing,
    Polarisation,
    SuppressionMethod,
    SuppressOptions,
)
from sar_keras.datasets.layouts import list_inputs
from sar_keras.datasets.layouts.walking import TEXT_TABLES, outputs_among
from sar_keras.errors import ChipError, InputError, naming_memory_errors
from sar_keras.reports.gallery_page import ChipResult, write_gallery
from sar_keras.sidelobe.doubts import doubt_of
from sar_keras.sidelobe.methods import suppress
from sar_keras.sidelobe.quality import measure_quality
from sar_keras.utils.console import progress, say
from sar_keras.utils.ledger import Ledger
from sar_keras.utils.outputs import claim_folder, claim_trees, remove_untouched
from sar_keras.utils.parallel import map_in_threads
from sar_keras.utils.storage import write_csv


def suppress_files(
    source: Path | str,
    output_dir: Path | str,
    *,
    method: SuppressionMethod = "hull",
    input_scale: InputScale = "auto",
    band: int | str = "",
    polarisation: Polarisation = "auto",
    nodata: float | None = None,
    pixel_spacing: PixelSpacing = (),
) -> list[str]:
    """Writes suppressed/, masks/, quality.csv and gallery.html. Returns a line for each file that failed.

    The keywords are the flags of the same names.
    """
    settings = SuppressOptions.pick(locals())
    source, output_dir = Path(source), Path(output_dir)
    if settings.polarisation in ("auto", "both"):  # every file is written, so none is paired
        settings = replace(settings, polarisation="each")
    listing = list_inputs(source, settings)
    records = listing.records
    _refuse_overlap(source, records, output_dir)
    tables = _tables_of(source, records) if source.is_dir() else []
    ledger = claim_folder(output_dir, "suppress", ["quality.csv", "gallery.html"])
    written = [
        name for record in records for name in (f"suppressed/{record.name}", f"masks/{record.name}.png")
    ]
    present = claim_trees(ledger, ("suppressed", "masks"))
    for name in written + [f"suppressed/{name}" for name in tables]:
        ledger.claim(name, "output_dir")
    remove_untouched(ledger, present)
    for note in listing.notes:
        say(note)
    work = map_in_threads(lambda record: _suppress_file(record, settings, ledger), records)
    outcomes = list(progress(work, "Suppressing", total=len(records)))
    for name in tables:
        with ledger.writing(f"suppressed/{name}") as scratch:
            shutil.copyfile(source / name, scratch)

    with ledger.writing("quality.csv") as scratch:
        write_csv(
            scratch,
            ["path", "UR", "DR", "C", "kept_share", "adapted", "error", "doubt"],
            ([record.name, *_cells(outcome)] for record, outcome in zip(records, outcomes, strict=True)),
        )
    results = [outcome for outcome in outcomes if isinstance(outcome, ChipResult)]
    with ledger.writing("gallery.html") as scratch:
        write_gallery(scratch, results, settings)
    adapted = sum(bool(result.adaptations) for result in results)
    say(f"Suppressed {len(results)} of {len(records)} chip(s) by {settings.method}; {adapted} adapted.")
    if doubtful := sum(bool(result.doubt) for result in results):
        say(f"{doubtful} result(s) are probably wrong, and come first in the gallery.")
    say(f"Gallery: {output_dir / 'gallery.html'}")
    return [str(outcome) for outcome in outcomes if isinstance(outcome, ChipError)]


def _refuse_overlap(source: Path, records: list[ChipRecord], output_dir: Path) -> None:
    written = [(output_dir / name).resolve() for name in ("suppressed", "masks")]
    inputs = {record.path.resolve() for record in records}
    # Links in the output folder could lead back to the input too.
    folders = {(folder / record.name).parent for folder in written for record in records}
    if (
        output_dir.resolve().is_relative_to(source.resolve())
        or any(path.is_relative_to(folder) for path in inputs for folder in written)
        or {folder.resolve() for folder in folders} & {path.parent for path in inputs}
    ):
        raise InputError(f"{output_dir}: overlaps the input; choose an --output_dir outside {source}")


def _suppress_file(record: ChipRecord, settings: SuppressOptions, ledger: Ledger) -> ChipResult | ChipError:
    try:
        with naming_memory_errors(record.path):
            chip = load_chip(record, settings)
            result = suppress(chip.amplitudes, settings.method)
    except ChipError as error:
        return error.with_traceback(None)
    erased = ~(result.mask | chip.no_data)
    with ledger.writing(f"suppressed/{record.name}") as scratch:
        write_masked(record.path, chip.raster, erased, chip.stored_bands[0].scale == "db", scratch)
    with ledger.writing(f"masks/{record.name}.png") as scratch:
        Image.fromarray(result.mask.view("uint8") * 255).save(scratch, compress_level=1)
    quality = measure_quality(chip.amplitudes, result.mask)
    return ChipResult(
        record,
        quality,
        float(result.mask.mean()),
        "; ".join(result.adaptations),
        doubt_of(chip.amplitudes, result.mask),
        chip.raster.provenance.is_simulated,
    )


def _tables_of(source: Path, records: list[ChipRecord]) -> list[str]:
    """Manifests, meta.csv and Ship.xml are copied too, so that the output splits as safely as the input."""
    folders = {parent for record in records for parent in Path(record.name).parents}
    tables = [
        table
        for folder in folders
        for table in (source / folder).iterdir()
        if table.suffix.lower() in (*TEXT_TABLES, ".xml") and table.is_file()
    ]
    ours = outputs_among(tables)
    return [table.relative_to(source).as_posix() for table in tables if table not in ours]


def _cells(outcome: ChipResult | ChipError) -> list[str]:
    if isinstance(outcome, ChipError):
        return ["", "", "", "", "", outcome.reason, ""]
    numbers = (*astuple(outcome.quality), outcome.kept_share)
    return [*(f"{number:.5f}" for number in numbers), outcome.adaptations, "", outcome.doubt]
