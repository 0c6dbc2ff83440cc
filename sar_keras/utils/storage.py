"""Our own files: written whole or not at all."""

import csv
import json
import os
import re
import secrets
import shutil
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import filelock
import numpy as np

from sar_keras.errors import InputError, first_line

PARTIAL_PREFIX = ".partial-"
STAGING_LOCK = "lock"
# A spreadsheet runs a cell that starts with one of these as a formula.
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


@contextmanager
def written_whole(path: Path) -> Iterator[Path]:
    """Yields a scratch path for a file or folder, which takes `path`'s place once it is complete."""
    path.parent.mkdir(parents=True, exist_ok=True)
    staging = path.with_name(f"{PARTIAL_PREFIX}{secrets.token_hex(6)}")
    scratch = staging / f"new{path.suffix}"
    try:
        staging.mkdir()
        # The lock tells `clear_leftovers` that the writer is alive.
        with filelock.FileLock(staging / STAGING_LOCK):
            yield scratch
            for part in [scratch, *scratch.rglob("*")]:
                if part.is_file():
                    with part.open("rb+") as stream:
                        os.fsync(stream.fileno())
            if scratch.is_dir():
                remove(path)
            scratch.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from error
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def clear_leftovers(folder: Path, subfolders: str = ".") -> None:
    """Removes what killed commands had half written. `subfolders` is a glob pattern."""
    for leftover in list(folder.glob(f"{subfolders}/{PARTIAL_PREFIX}*")):
        # A timeout, which means that its writer is alive, is an OSError too.
        with suppress(OSError):
            if leftover.is_dir():
                with filelock.FileLock(leftover / STAGING_LOCK, blocking=False):
                    pass
            remove(leftover)


@contextmanager
def opened_arrays(path: Path, remedy: str) -> Iterator[np.lib.npyio.NpzFile]:
    try:
        with np.load(path, allow_pickle=False) as stored:
            yield stored
    except (zipfile.BadZipFile, zlib.error, KeyError, TypeError, ValueError, EOFError) as error:
        if isinstance(error, InputError):
            raise
        raise InputError(f"{path}: is damaged ({first_line(error)}); {remedy}") from None


@contextmanager
def locked_folder(lock_file: Path, remedy: str, keep_file: Callable[[], bool]) -> Iterator[None]:
    """Locks the file's folder. The system drops the lock when its process dies, so none goes stale.

    The file must stay while there is work that two processes could race to take up.
    """
    folder = lock_file.parent
    is_new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(lock_file)
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(f"{folder}: is in use by another process; wait for it, or {remedy}") from None
    try:
        clear_leftovers(folder)
        yield
    finally:
        lock.release()
        if not keep_file():
            remove(lock_file)
        if is_new and not any(folder.iterdir()):
            folder.rmdir()


def holds_anything(path: Path) -> bool:
    """Hidden files, such as a lock or a file manager's, do not count."""
    return path.is_file() or (
        path.exists() and any(not entry.name.startswith(".") for entry in path.iterdir())
    )


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with written_whole(path) as scratch:
        scratch.write_text(text, encoding="utf-8", errors="backslashreplace")


def write_json(path: Path, content: Any) -> None:
    write_text(path, json.dumps(content, indent=1, allow_nan=False) + "\n")


def write_csv(
    path: Path,
    header: Sequence[str],
    rows: Iterable[Sequence[Any]],
    separator: str = ",",
    title: str = "",
) -> None:
    """Streams `rows`, so they need not fit in memory. `title` is the lines above the header."""
    with (
        written_whole(path) as scratch,
        scratch.open("w", encoding="utf-8", errors="backslashreplace", newline="") as stream,
    ):
        stream.write(title)
        writer = csv.writer(stream, delimiter=separator)
        writer.writerow([_as_inert_cell(cell) for cell in header])
        writer.writerows([_as_inert_cell(cell) for cell in row] for row in rows)


def _as_inert_cell(cell: Any) -> Any:
    if isinstance(cell, bool):
        return str(cell).lower()
    is_formula = (
        isinstance(cell, str) and cell.startswith(FORMULA_STARTS) and not re.fullmatch(r"-\d+\.?\d*", cell)
    )
    return f"'{cell}" if is_formula else cell
