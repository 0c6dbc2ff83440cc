"""Lays a SavedModel out for TensorFlow Serving: a base folder with a numbered folder for each version."""

import filecmp
import shutil
from pathlib import Path

from sar_keras.errors import InputError
from sar_keras.utils.console import say
from sar_keras.utils.storage import clear_leftovers, written_whole


def add_version(saved_model: Path, base: Path) -> Path:
    """TF Serving loads the highest number, so no version is replaced while a server may be reading it."""
    entries = [path for path in base.iterdir() if not path.name.startswith(".")] if base.is_dir() else []
    if base.is_file() or not all(map(_is_version, entries)):
        raise InputError(f"{base}: holds something other than a model's versions; change --output")
    if base.resolve().is_relative_to(saved_model.resolve()):
        raise InputError(f"{base}: is within the model that would be copied; change --output")
    clear_leftovers(base)
    latest = max(entries, key=lambda path: int(path.name), default=base / "0")
    if _is_copy(saved_model, latest):
        say(f"{latest} is already this model.")
        return latest
    version = base / str(int(latest.name) + 1)
    with written_whole(version) as scratch:
        shutil.copytree(saved_model, scratch)
    say(f"Wrote {version}; serve it with --model_base_path={base.resolve()}")
    return version


def _is_version(path: Path) -> bool:
    return path.name.isdecimal() and (path / "saved_model.pb").exists()


def _is_copy(original: Path, other: Path) -> bool:
    files = [path.relative_to(original) for path in original.rglob("*") if path.is_file()]
    equal, _, _ = filecmp.cmpfiles(original, other, files, shallow=False)
    return len(equal) == len(files)
