"""Finds the chip files and the tables under a folder, and says what it passed over."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from sar_keras.chips.raster import CHIP_SUFFIXES
from sar_keras.datasets.layouts.predictions import holds_predictions
from sar_keras.datasets.related_files import find_companions
from sar_keras.errors import name_some
from sar_keras.utils.ledger import Ledger
from sar_keras.utils.outputs import command_that_made

SYSTEM_FOLDERS = ("__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information")
TEXT_TABLES = (".csv", ".tsv", ".tab", ".txt")
OTHER_TABLES = (".xlsx", ".xlsm", ".xls", ".ods", ".json", ".jsonl", ".parquet")
WRITTEN_AS_DATA = ("manifest.csv", "ais.csv")
OTHER_IMAGES = (
    ".gif",
    ".webp",
    ".jp2",
    ".jxl",
    ".jfif",
    ".pgm",
    ".ppm",
    ".img",
    ".mat",
    ".npz",
    ".h5",
    ".nc",
    ".gtiff",
)


@dataclass(frozen=True)
class Contents:
    chips: list[Path]
    tables: list[Path]
    notes: list[str]
    annotations: list[Path] = field(default_factory=list)  # XML files
    archives: list[Path] = field(default_factory=list)
    sets: list[Path] = field(default_factory=list)  # the folders that `cut` wrote, if they were passed over


def walk(root: Path, into_sets: bool = False) -> Contents:
    """Passes over hidden files, system folders and our own output. Follows links, but not round a loop.

    With `into_sets`, it enters the folders that `cut` wrote.
    """
    found = list(_walk(root, frozenset(), ("", "cut") if into_sets else ("",)))
    our_folders = [path for path in found if path.is_dir()]

    def with_suffix(suffixes: tuple[str, ...]) -> list[Path]:
        return [path for path in found if path.suffix.lower() in suffixes and not path.is_dir()]

    images, tables = with_suffix(CHIP_SUFFIXES), with_suffix(TEXT_TABLES + OTHER_TABLES)
    companions = find_companions(images)
    ours = outputs_among(tables)
    passed_over = {
        "masks or thumbnails of other files": companions,
        "images in a format that we do not read": with_suffix(OTHER_IMAGES),
        "outputs of our own commands": ours + our_folders,
    }
    notes = [
        f"Left out {len(paths)} {what}: {name_some((os.path.relpath(path, root) for path in paths), 4)}."
        for what, paths in passed_over.items()
        if paths
    ]
    dropped = {*companions, *ours}
    images, tables = ([path for path in paths if path not in dropped] for paths in (images, tables))
    sets = [folder for folder in our_folders if command_that_made(folder) == "cut"]
    return Contents(images, tables, notes, with_suffix((".xml",)), with_suffix((".zip",)), sets)


def outputs_among(tables: Sequence[Path]) -> list[Path]:
    """Those that are our results, still as we wrote them, and any others that hold a model's predictions."""
    ledgers = {folder: Ledger(folder) for folder in {table.parent for table in tables}}

    def is_result(table: Path) -> bool:
        return table.name not in WRITTEN_AS_DATA and ledgers[table.parent].is_untouched(table.name)

    return [table for table in tables if is_result(table) or holds_predictions(table)]


def _walk(folder: Path, above: frozenset[Path], entered_commands: tuple[str, ...]) -> Iterator[Path]:
    """Every file. A folder that one of our commands made is yielded whole, unless that command is listed."""
    if (real := folder.resolve()) in above:
        return
    with os.scandir(folder) as scan:
        entries = sorted(scan, key=lambda entry: entry.name)
    for entry in entries:
        if not (entry.name.startswith(".") or entry.name in SYSTEM_FOLDERS):
            path = folder / entry.name
            if entry.is_dir() and command_that_made(path) in entered_commands:
                yield from _walk(path, above | {real}, entered_commands)
            else:
                yield path
