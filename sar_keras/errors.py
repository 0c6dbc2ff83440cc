"""The errors that a user can put right, and the wording that they share."""

from collections.abc import Iterable
from pathlib import Path


class InputError(ValueError):
    """A problem with the user's files or flags. Its message is one line and names the remedy."""


class ChipError(InputError):
    """One chip cannot be used; the others may be fine."""

    def __init__(self, path: Path | str, reason: str) -> None:
        super().__init__(path, reason)
        self.path = path
        self.reason = reason

    def __str__(self) -> str:
        return f"{self.path}: {self.reason}"


def require_path(path: Path | str, flag: str) -> Path:
    if not Path(path).exists():
        raise InputError(f"{path}: no such file or folder; check --{flag}")
    return Path(path)


def first_line(error: BaseException) -> str:
    """A library's message, cut to fit inside one of ours."""
    lines = str(error).strip().splitlines()
    return lines[0][:200] if lines else type(error).__name__


def name_some(names: Iterable[str], most: int = 12) -> str:
    listed = list(names)
    rest = f" and {len(listed) - most} more" if len(listed) > most else ""
    return ", ".join(listed[:most]) + rest
