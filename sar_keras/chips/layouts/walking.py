"""Finds the chip files under a folder."""

import os
from pathlib import Path

from sar_keras.chips.decoding import CHIP_SUFFIXES

SYSTEM_FOLDERS = ("__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information")


def chip_files(root: Path) -> list[Path]:
    """Passes over hidden files, system folders and run folders. Follows links, but not round a loop."""
    return _walk(root, frozenset())


def _walk(folder: Path, above: frozenset[Path]) -> list[Path]:
    if (real := folder.resolve()) in above:
        return []
    found = []
    with os.scandir(folder) as scan:
        entries = sorted(scan, key=lambda entry: entry.name)
    for entry in entries:
        path = folder / entry.name
        if entry.name.startswith(".") or entry.name in SYSTEM_FOLDERS:
            continue
        if entry.is_dir():
            if not ((path / "run.json").exists() and (path / "flags.cfg").exists()):
                found += _walk(path, above | {real})
        elif path.suffix.lower() in CHIP_SUFFIXES:
            found.append(path)
    return found
