"""FUSAR-Ship's file names, and its meta.csv, which says which vessel and scene each chip shows."""

import math
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from sar_keras.chips.records import ChipRecord
from sar_keras.datasets.layouts.identities import parse_mmsi
from sar_keras.errors import InputError
from sar_keras.utils.tables import NoHeaderError, parse_number, plain_columns, read_table

# The table names no scene, but the chips of one share its geometry.
GEOMETRY = ("centerLookAngle", "heightspace", "widthspace")
REQUIRED = plain_columns("id", "mmsi")
SUBCATEGORIES = {
    "C01S02": "BulkCarrier",
    "C01S07": "CargoShip",
    "C01S08": "ContainerShip",
    "C01S10": "GeneralCargo",
    "C03S02": "Dredger",
    "C04S02": "Fishing",
    "C12S09": "Tanker",
}


def subcategory_of(path: Path) -> str:
    """From a name such as Ship_C01S02N0001. A code that is not listed stands for itself."""
    named = re.fullmatch(r"Ship_(C\d\dS\d\d)N\d+", path.stem)
    return SUBCATEGORIES.get(named[1], named[1]) if named else ""


def is_meta(path: Path) -> bool:
    """Another table of that name, such as one with labels, is read as any other."""
    if path.name.lower() != "meta.csv":
        return False
    try:
        return (
            not read_table(path, REQUIRED, {"label": ("label", "class")}).positions.keys() - REQUIRED.keys()
        )
    except NoHeaderError:
        return False


def add_meta(records: list[ChipRecord], meta: Path) -> list[ChipRecord]:
    """Length and width come from AIS, not the image, so they stay unread."""
    mmsis: dict[str, set[str]] = {}
    scenes: dict[str, str] = {}
    for line, row in read_table(meta, REQUIRED, plain_columns(*GEOMETRY)):
        stem = row["id"].lower()
        mmsis.setdefault(stem, set()).update(parse_mmsi(row["mmsi"], f"{meta}, line {line}"))
        with suppress(ValueError):  # the scene is then unknown
            if all(map(math.isfinite, geometry := [parse_number(row.get(name, "")) for name in GEOMETRY])):
                scenes[stem] = "/".join(f"{number:.6g}" for number in geometry)
    if not any(record.path.stem.lower() in mmsis for record in records):
        raise InputError(f"{meta}: no id is the name of a chip without its suffix; correct or remove it")
    stems = (record.path.stem.lower() for record in records)
    return [
        replace(
            record,
            mmsis=tuple(sorted({*record.mmsis, *mmsis.get(stem, ())})),
            scene=record.scene or scenes.get(stem, ""),
        )
        for record, stem in zip(records, stems, strict=True)
    ]
