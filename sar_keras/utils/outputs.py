"""Claims the places that a command will write to, and tells which folders our commands have made."""

import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from sar_keras.errors import InputError
from sar_keras.utils.ledger import Ledger
from sar_keras.utils.storage import clear_leftovers


def command_that_made(folder: Path) -> str:
    """The command that fills the folder with images: train, study, suppress or cut. Empty for any other."""
    for marker, command in (("run.json", "train"), ("study.json", "study")):
        with suppress(OSError, ValueError, TypeError):
            if "format_version" in json.loads((folder / marker).read_bytes()):
                return command
    commands = Ledger(folder).commands
    # Before 0.3.0, `suppress` kept no record.
    if "suppress" in commands or all((folder / name).exists() for name in ("quality.csv", "suppressed")):
        return "suppress"
    return "cut" if "cut" in commands else ""


def claim_file(path: Path, command: str, flag: str) -> Ledger:
    """The ledger to write it through. Refuses a path that holds anything but that command's own output."""
    ledger = Ledger(path.parent, command)
    ledger.claim(path.name, flag)
    clear_leftovers(path.parent)
    return ledger


def claim_folder(folder: Path, command: str, names: Iterable[str]) -> Ledger:
    """The same for `--output_dir`, and the files that will be written in it."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: is a file; give --output_dir a folder")
    if command_that_made(folder) in ("train", "study"):
        raise InputError(f"{folder}: is a run or a study, whose files must stay; choose another --output_dir")
    ledger = Ledger(folder, command)
    for name in names:
        ledger.claim(name, "output_dir")
    clear_leftovers(folder)
    return ledger


def claim_trees(ledger: Ledger, trees: Sequence[str]) -> list[str]:
    """Returns the files under these subfolders. Refuses links, and what the user had there before us."""
    for tree in (ledger.folder / name for name in trees):
        clear_leftovers(tree, "**")
    present = [
        path.relative_to(ledger.folder).as_posix()
        for tree in trees
        for path in sorted((ledger.folder / tree).rglob("*"))
        if not path.is_dir()
    ]
    theirs = [tree for tree in trees if (ledger.folder / tree).is_symlink()]
    if ledger.command not in ledger.commands:
        theirs += present
    for name in theirs:
        ledger.claim(name, "output_dir")
    return present


def remove_untouched(ledger: Ledger, names: Iterable[str]) -> None:
    """Also removes the subfolders that this empties."""
    for name in names:
        if ledger.is_untouched(name):
            (ledger.folder / name).unlink()
            with suppress(OSError):  # at the first that is not empty
                for parent in Path(name).parents[:-1]:
                    (ledger.folder / parent).rmdir()
