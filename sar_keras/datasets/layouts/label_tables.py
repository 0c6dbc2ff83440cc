"""The tables that lie among a dataset's chips. Each is used, refused or named: none is silently ignored."""

import os
import re
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path

from sar_keras.chips.raster import CHIP_SUFFIXES
from sar_keras.chips.records import ChipRecord
from sar_keras.datasets.layouts import fusar
from sar_keras.datasets.layouts.folders import PART_NAMES
from sar_keras.datasets.layouts.manifest import (
    LABEL,
    OPTIONAL,
    PATH,
    ChipIndex,
    manifest_records,
    unused_columns,
)
from sar_keras.datasets.layouts.predictions import refuse_predictions
from sar_keras.datasets.layouts.walking import TEXT_TABLES, Contents
from sar_keras.datasets.listing import Listing
from sar_keras.errors import InputError, name_some
from sar_keras.utils.tables import MAX_BYTES, NoHeaderError, Table, read_table
from sar_keras.utils.text import read_text

NAMED_FOR_LABELS = re.compile(r"manifest|label|annotation|truth|metadata", re.IGNORECASE)
LINES_SAMPLED = 500


@dataclass
class SortedTables:
    index: ChipIndex
    labelled: list[Table] = field(default_factory=list)
    grouping: list[Table] = field(default_factory=list)  # no labels, but a group, split, scene or MMSI
    notes: list[str] = field(default_factory=list)


def list_manifest(path: Path) -> Listing:
    """For a table that the user names."""
    refuse_predictions(path)
    table = read_table(path, PATH | LABEL, OPTIONAL)
    root = path.parent
    # Only if the paths fail is the folder searched: the table may lie beside many other datasets.
    try:
        records = list(manifest_records(table, root, ChipIndex([])))
    except InputError:
        records = list(manifest_records(table, root, ChipIndex(_chips_in(root, "**/*"))))
    beside = [
        file for folder in {record.path.parent for record in records} for file in _chips_in(folder, "*")
    ]
    return _listing(records, sorted(beside), root, unused_columns(table))


def sort_tables(root: Path, contents: Contents) -> SortedTables:
    tables = SortedTables(ChipIndex(contents.chips))
    unused = []
    for path in contents.tables:
        if fusar.is_meta(path):
            continue
        if path.stem.lower().startswith("corrections"):  # it lists only some chips, and is for --corrections
            tables.notes.append(f"{path.name} is used only if it is given as --corrections.")
            continue
        if table := _read_if_about_chips(path, tables.index):
            (tables.labelled if "label" in table.positions else tables.grouping).append(table)
        else:
            unused.append(path)
    if named := [table for table in tables.labelled if table.path.stem.lower() == "manifest"]:
        unused += [table.path for table in tables.labelled if table not in named]
        tables.labelled = named
    if not tables.labelled:
        for path in unused:
            _refuse_unread_labels(path, tables.index)
    if unused:
        tables.notes.append(
            f"Tables not used: {name_some((os.path.relpath(table_path, root) for table_path in unused), 4)}."
        )
    return tables


def list_from_tables(root: Path, files: list[Path], tables: SortedTables) -> Listing:
    """Several tables, such as train.csv and test.csv, are joined if no chip is in two."""
    records, notes = [], []
    table_of: dict[str, Path] = {}
    for table in tables.labelled:
        notes += unused_columns(table)
        for record in manifest_records(table, root, tables.index):
            if (other := table_of.setdefault(record.name, table.path)) != table.path:
                both = f"{os.path.relpath(other, root)}, {os.path.relpath(table.path, root)}"
                raise InputError(f"{root}: has several manifests ({both}); pass one of them as --data_dir")
            # Folders or tables named train and test are a split, unless the table is a full manifest.
            if "split" not in table.positions and table.path.stem.lower() != "manifest":
                words = [*Path(record.name).parts[:-1], *re.split(r"[\W_]", table.path.stem)]
                parts = (PART_NAMES[word.lower()] for word in words if word.lower() in PART_NAMES)
                record = replace(record, part=next(parts, None))
            records.append(record)
    used = name_some(os.path.relpath(table.path, root) for table in tables.labelled)
    return _listing(records, files, root, [f"Labels are from {used}.", *notes])


def add_groups(root: Path, listing: Listing, tables: SortedTables) -> Listing:
    """Gives chips the groups, parts, scenes and MMSIs that tables without labels hold."""
    records = listing.records
    notes = list(listing.notes)
    for table in tables.grouping:
        rows = {record.name: record for record in manifest_records(table, root, tables.index)}
        records = [_merged(record, rows.get(record.name, record)) for record in records]
        notes += [f"Groups are from {os.path.relpath(table.path, root)}.", *unused_columns(table)]
    return Listing(listing.layout, records, notes + tables.notes)


def _merged(record: ChipRecord, row: ChipRecord) -> ChipRecord:
    return replace(
        record,
        **{name: getattr(row, name) or getattr(record, name) for name in ("mmsis", "group", "scene", "part")},
    )


def _read_if_about_chips(path: Path, index: ChipIndex) -> Table | None:
    if path.suffix.lower() not in TEXT_TABLES:
        return None
    if path.stem.lower() == "manifest":
        return read_table(path, PATH | LABEL, OPTIONAL)
    if not _rows_naming_chips(path, index):
        return None
    try:
        table = read_table(path, PATH, LABEL | OPTIONAL)
    except NoHeaderError:
        return None
    # A file whose name promises labels must not be taken for a table of groups.
    is_for_groups = len(table.positions) > 1 and not re.search("label|annotation|truth", path.stem.lower())
    return table if "label" in table.positions or is_for_groups else None


def _rows_naming_chips(path: Path, index: ChipIndex) -> list[list[str]]:
    """The sampled rows that name a chip, split into cells. Empty unless most of the rows do."""
    try:
        lines = [line for line in read_text(path, MAX_BYTES).splitlines() if line.strip(',;\t "')]
    except InputError:
        if path.suffix.lower() == ".txt":  # most are not tables at all
            return []
        raise
    rows = [
        re.split(r'"?\s*[,;\t|]\s*"?|(?<=\.\w{3})\s+|(?<=\.\w{4})\s+', line.strip(' "'))
        for line in lines[:LINES_SAMPLED]
    ]

    def names_chip(cell: str) -> bool:
        return cell.lower().endswith(CHIP_SUFFIXES) or bool(index.named(cell, path.parent))

    naming = [row for row in rows if any(map(names_chip, row))]
    return naming if len(naming) >= (len(rows) - 5) / 2 else []


def _refuse_unread_labels(path: Path, index: ChipIndex) -> None:
    way_out = "or move it out of the dataset"
    if path.suffix.lower() not in TEXT_TABLES:
        if NAMED_FOR_LABELS.search(path.stem) or path.suffix.lower() not in (".json", ".jsonl"):
            raise InputError(f"{path}: may hold labels, but only CSV is read; save it as CSV, {way_out}")
        return
    rows = _rows_naming_chips(path, index)
    # A column of few values, each repeated, is what labels look like.
    counts = (Counter(column) for column in zip(*rows, strict=False))
    if any(1 < len(values) <= max(2, len(rows) / 2) for values in counts):
        raise InputError(
            f"{path}: seems to label the chips, but has no header that says so; head its columns 'path' and "
            f"'label', {way_out}"
        )


def _chips_in(folder: Path, pattern: str) -> list[Path]:
    return [
        file for file in folder.glob(pattern) if file.suffix.lower() in CHIP_SUFFIXES and file.name[0] != "."
    ]


def _listing(records: list[ChipRecord], files: list[Path], root: Path, notes: list[str]) -> Listing:
    listed = {record.name for record in records}
    names = (Path(os.path.relpath(file, root)).as_posix() for file in files)
    if unlisted := [name for name in names if name not in listed]:
        notes = [*notes, f"Left out {len(unlisted)} chip(s) that no row lists: {name_some(unlisted, 4)}."]
    return Listing(
        "manifest", sorted(dict.fromkeys(records), key=lambda record: (record.name, record.label)), notes
    )
