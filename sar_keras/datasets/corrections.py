"""Applies a table of corrected labels to a listing. No chip's file is touched."""

import unicodedata
from dataclasses import replace
from pathlib import Path

from sar_keras.datasets.listing import Listing
from sar_keras.errors import InputError, require_path
from sar_keras.utils.tables import plain_columns, read_table


def apply_corrections(listing: Listing, table: Path) -> Listing:
    """`path` is as in split.csv, and an empty `label` drops the chip."""
    names = {_key(record.name) for record in listing.records}
    wanted = dict[str, str]()
    for line, row in read_table(require_path(table, "corrections"), plain_columns("path", "label")):
        name = _key(row["path"].replace("\\", "/"))
        label = unicodedata.normalize("NFC", " ".join(row["label"].split()))
        if name not in names:
            raise InputError(
                f"{table}, line {line}: there is no chip {row['path']}; give its path as in split.csv"
            )
        if wanted.setdefault(name, label) != label:
            raise InputError(f"{table}, line {line}: gives {row['path']} a second label; keep one row for it")
    pairs = [(record, wanted.get(_key(record.name), record.label)) for record in listing.records]
    changes = [
        {"path": record.name, "from": record.label, "to": label}
        for record, label in pairs
        if label != record.label
    ]
    dropped = sum(not change["to"] for change in changes)
    note = f"{table.name} relabels {len(changes) - dropped} chip(s) and drops {dropped}."
    records = [replace(record, label=label) for record, label in pairs if label]
    return Listing(listing.layout, records, [*listing.notes, note], changes)


def _key(name: str) -> str:
    """The name as it reads back from a CSV file that we wrote."""
    return unicodedata.normalize("NFC", name.strip().encode(errors="backslashreplace").decode())
