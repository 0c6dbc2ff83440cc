"""The record, in each folder that a command writes to, of its files and their checksums.

A file is ours only while it is still as we wrote it. After any edit it is the user's: it is never
overwritten, and may be read as data.
"""

import hashlib
import itertools
import json
import os
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from sar_keras.errors import InputError
from sar_keras.utils.console import say
from sar_keras.utils.storage import written_whole

# A line of JSON for each entry. Lines are only ever added, so several commands can share a folder.
LEDGER = ".sar_keras.jsonl"
# What `cut` and `suppress` kept in 0.3.0: a list of names, without checksums.
NAME_LIST = ".written.json"


class Ledger:
    """Several threads may share one. `command` is the one that is about to write, if any."""

    def __init__(self, folder: Path, command: str = "") -> None:
        self.folder = folder
        self.command = command
        # By each file's name within the folder: who wrote it last (`by`), and what was noted of it.
        self.entries: dict[str, dict[str, Any]] = defaultdict(dict)
        self._checksums: dict[str, set[str]] = defaultdict(set)
        self._lock = threading.Lock()
        for entry in _read_entries(folder):
            self._take(entry)

    @property
    def commands(self) -> set[str]:
        return {entry["by"] for entry in self.entries.values()}

    def is_untouched(self, name: str) -> bool:
        path = self.folder / name
        return name in self._checksums and path.is_file() and _checksum(path) in self._checksums[name]

    def is_free(self, name: str) -> bool:
        """Whether this command can write there, and nothing is lost."""
        path = self.folder / name
        if not os.path.lexists(path) or (path.is_file() and not path.stat().st_size):
            return True
        return self.is_untouched(name) and self.entries[name]["by"] == self.command

    def claim(self, name: str, flag: str) -> None:
        """Refuses, before any work is done, a file that is not free."""
        if self.is_free(name):
            return
        cause = "exists, and this command did not write it"
        if name in self.entries and self.entries[name]["by"] == self.command:
            cause += " as it now is"
        raise InputError(f"{self.folder / name}: {cause}; move it, or change --{flag}")

    @contextmanager
    def writing(self, name: str, keeps_edits: bool = False, **facts: Any) -> Iterator[Path]:
        """Yields a scratch path, which is recorded with `facts` and takes the file's place once complete.

        A file that is not free is moved aside, unless the new one `keeps_edits` that the user made to it.
        """
        with written_whole(self.folder / name) as scratch:
            yield scratch
            if not (keeps_edits or self.is_free(name)) and not self._holds(name, scratch):
                _move_aside(self.folder / name)
            # Before the file is in place, so that a kill leaves none unrecorded.
            self.note(name, sha256=_checksum(scratch), **facts)

    def note(self, name: str, **facts: Any) -> None:
        entry = {"file": name, "by": self.command, **facts}
        with self._lock:
            if name in self.entries and entry.items() <= self.entries[name].items():
                return
            self._take(entry)
            try:
                with (self.folder / LEDGER).open("ab") as stream:
                    # The line break comes first, to end any line that a kill cut short.
                    stream.write(b"\n" + json.dumps(entry).encode())
            except PermissionError:
                say(f"{self.folder / LEDGER} is another user's, so {name} will count as edited.")

    def _take(self, entry: dict[str, Any]) -> None:
        self.entries[entry["file"]] |= entry
        if "sha256" in entry:
            self._checksums[entry["file"]].add(entry["sha256"])

    def _holds(self, name: str, scratch: Path) -> bool:
        path = self.folder / name
        return path.is_file() and _checksum(path) == _checksum(scratch)


def names_without_checksums(folder: Path) -> list[str]:
    try:
        return [str(name) for name in json.loads((folder / NAME_LIST).read_bytes())]
    except (OSError, ValueError, TypeError):
        return []


def _read_entries(folder: Path) -> Iterator[dict[str, Any]]:
    """An entry that cannot be read is skipped, so its file counts as the user's and is kept."""
    for name in names_without_checksums(folder):
        yield {"file": name, "by": "cut" if name.startswith("chips/") else "suppress"}
    with suppress(OSError):
        for line in (folder / LEDGER).read_bytes().splitlines():
            with suppress(ValueError, TypeError, KeyError):
                entry = json.loads(line)
                yield entry | {"file": str(entry["file"]), "by": str(entry["by"])}


def _checksum(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _move_aside(path: Path) -> None:
    names = (path.with_name(f"{path.stem}.kept{number}{path.suffix}") for number in itertools.count(1))
    kept = next(name for name in names if not os.path.lexists(name))
    path.rename(kept)
    say(f"{path} may hold your edits, so it is kept as {kept.name}.")
