"""Pairs or picks the files whose names differ only in their polarisation."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from sar_keras.chips.bands import find_named
from sar_keras.chips.decoding import decode
from sar_keras.chips.names import CHANNELS, POLARISATION, polarisation_of, without_polarisation
from sar_keras.chips.records import ChipRecord
from sar_keras.config.options import ReadOptions
from sar_keras.datasets.listing import Listing
from sar_keras.errors import ChipError, name_some


def apply_polarisation(listing: Listing, options: ReadOptions) -> Listing:
    """A ship that lacks what is asked for keeps one record, whose `problem` says so."""
    asked: str = options.polarisation
    if options.run_channels == ("co", "cross"):
        asked = "both"
    elif (asked == "each" or options.band) and not options.run_channels:
        return listing
    ships = defaultdict(list)
    for index, record in enumerate(listing.records):
        is_named = polarisation_of(record.name) and not record.bands
        ship = (without_polarisation(record.name), record.label, record.part) if is_named else index
        ships[ship].append(record)
    if asked == "each":
        # A run takes its own channel where a ship has it, and otherwise the one that it has.
        asked = options.run_channels[0]
        chosen = [replace(_choose(files, asked), problem="") for files in ships.values()]
    else:
        chosen = [_choose(files, "both" if asked == "auto" else asked) for files in ships.values()]
    if asked == "auto" and not all(record.cross for record in chosen):
        return Listing(
            listing.layout, [replace(record, cross=None) for record in listing.records], listing.notes
        )
    notes = list(listing.notes)
    second_files = sum(bool(record.cross and not record.bands) for record in chosen)
    if others := len(listing.records) - len(chosen) - second_files:
        notes.append(f"Left out {others} file(s) of another polarisation than --polarisation={asked}.")
    return Listing(listing.layout, chosen, notes)


def without_problems(listing: Listing) -> Listing:
    if not (lacking := [record for record in listing.records if record.problem]):
        return listing
    where = name_some(dict.fromkeys(record.scene or record.name for record in lacking), 4)
    note = f"Left out {len(lacking)} chip(s) that lack a polarisation: {where}."
    return Listing(
        listing.layout, [record for record in listing.records if not record.problem], [note, *listing.notes]
    )


def with_partner(file: Path) -> list[Path]:
    """The file, and those beside it whose names differ only in their polarisation."""
    if not POLARISATION.search(file.name.lower()):
        return [file]
    key = without_polarisation(file.name)
    return sorted(other for other in file.parent.iterdir() if without_polarisation(other.name) == key)


def _choose(files: list[ChipRecord], asked: str) -> ChipRecord:
    if files[0].bands or not polarisation_of(files[0].name):
        return files[0]
    wanted = ["co", "cross"] if asked == "both" else [asked]

    def file_of(channel: str) -> ChipRecord | None:
        polarisations = CHANNELS.get(channel, (channel,))
        return next((record for record in files if polarisation_of(record.name) in polarisations), None)

    found = [record for channel in wanted if (record := file_of(channel))]
    if len(found) < len(wanted):
        if _names_bands_of(files[0].path, wanted):
            return files[0]
        return replace(
            files[0], problem=f"has no file of each polarisation that --polarisation={asked} needs"
        )
    return replace(found[0], cross=found[1] if asked == "both" else None)


def _names_bands_of(path: Path, wanted: list[str]) -> bool:
    """Whether the file's own band names include these. They count for more than a name in its path."""
    with suppress(ChipError):
        return bool(find_named(decode(path), wanted))
    return False
