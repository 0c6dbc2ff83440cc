"""Recognises a detection dataset, whose images are scenes with boxes on them and not chips."""

import re
from pathlib import Path

from sar_keras.datasets.layouts.folders import PART_NAMES
from sar_keras.datasets.layouts.walking import Contents
from sar_keras.errors import InputError

NUMBER = r"-?[\d.]+(?:e-?\d+)?"
# By the suffix of its annotation files, and what one of them holds.
FORMATS = {
    "Pascal VOC": (".xml", r"<\w*bndbox\b"),
    "DOTA": (".txt", rf"^({NUMBER} +){{8}}[A-Za-z]"),
    "YOLO": (".txt", rf"^\d+( +{NUMBER}){{4,}}\s*$"),
    "COCO": (".json", r'"bbox"\s*:|"images"\s*:\s*\['),
}
FILES_SAMPLED = 20
BYTES_SAMPLED = 1_000_000


def refuse_boxes(data_dir: Path, contents: Contents) -> None:
    """Chips in class folders, or with a manifest, may have boxes too, and are left alone."""
    folders = {chip.parent.name.lower() for chip in contents.chips} - PART_NAMES.keys()
    has_classes = len(folders) > 1 and not any("image" in name for name in folders)
    if has_classes or any(table.stem.lower() == "manifest" for table in contents.tables):
        return
    stems = {chip.stem for chip in contents.chips}
    for name, (suffix, content) in FORMATS.items():
        files = [file for file in contents.annotations + contents.tables if file.suffix.lower() == suffix]
        if name != "COCO":  # the others have a file for each image
            files = [file for file in files if file.stem in stems]
        if any(re.search(content, _start_of(file), re.MULTILINE) for file in files[:FILES_SAMPLED]):
            raise InputError(
                f"{data_dir}: these are boxes on scenes ({name}), not chips of one ship each; list the "
                "boxes' centres as scene, row, column and label, and give that table to cut as --points"
            )


def _start_of(file: Path) -> str:
    with file.open("rb") as stream:
        return stream.read(BYTES_SAMPLED).decode("ascii", "ignore")
