"""One folder per class, optionally under train/, val/ and test/, optionally with subcategories."""

from pathlib import Path

from sar_keras.chips.records import ChipRecord, Part
from sar_keras.config.options import DataOptions
from sar_keras.datasets.layouts.fusar import subcategory_of
from sar_keras.datasets.listing import Listing
from sar_keras.errors import InputError, UnlabelledError, name_some

PART_NAMES: dict[str, Part] = {
    "train": "train",
    "training": "train",
    "val": "validation",
    "valid": "validation",
    "validation": "validation",
    "test": "test",
    "testing": "test",
}


def list_folders(data_dir: Path, files: list[Path], options: DataOptions, metas: list[Path]) -> Listing:
    """`metas` are the meta.csv files of FUSAR-Ship that lie among the chips."""
    root = _inside_wrapper(data_dir, files, metas)
    tops = _top_folders(root, files)
    has_parts = any(top.lower() in PART_NAMES for top in tops)
    if has_parts and (others := sorted(top for top in tops if top.lower() not in PART_NAMES)):
        raise InputError(f"{root}: has {name_some(others)} beside train, val or test folders; move them out")

    records, unlabelled = [], []
    for file in files:
        name = file.relative_to(data_dir).as_posix()
        folders = list(file.relative_to(root).parts[:-1]) if file.is_relative_to(root) else []
        part = PART_NAMES[folders.pop(0).lower()] if has_parts and folders else None
        if not folders:
            unlabelled.append(name)
            continue
        fine = folders[1] if len(folders) > 1 else subcategory_of(file) or folders[0]
        label = fine if options.labels == "fine" else folders[0]
        records.append(ChipRecord(file, name, label, part=part))
    if not records:
        raise UnlabelledError(
            f"{data_dir}: its chips have no labels; use one folder per class, or add a manifest.csv"
        )

    notes = [f"Left out, as they are in no class folder: {name_some(unlabelled)}."] if unlabelled else []
    layout = "train/val/test folders" if has_parts else "FUSAR-Ship" if metas else "class folders"
    return Listing(layout, records, notes)


def _top_folders(root: Path, files: list[Path]) -> set[str]:
    inside = (file.relative_to(root).parts for file in files if file.is_relative_to(root))
    return {parts[0] for parts in inside if len(parts) > 1}


def _inside_wrapper(data_dir: Path, files: list[Path], metas: list[Path]) -> Path:
    """Unzipping often adds a folder round a dataset. It is entered only where it cannot be a class."""
    tops = _top_folders(data_dir, files)
    if len(tops) != 1:
        return data_dir
    inner = data_dir / tops.pop()
    holds_parts = any(top.lower() in PART_NAMES for top in _top_folders(inner, files))
    holds_meta = any(meta.parent == inner for meta in metas)
    return inner if holds_parts or holds_meta or "fusar" in inner.name.lower() else data_dir
