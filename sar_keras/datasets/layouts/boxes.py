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
    "DOTA": (".txt", rf"^\s*({NUMBER}[ \t]+){{8}}[A-Za-z]"),
    "YOLO": (".txt", rf"^\s*\d+([ \t]+{NUMBER}){{4,}}\s*$"),
    "COCO": (".json", r'"bbox"\s*:|"images"\s*:\s*\['),
}
FILES_SAMPLED = 60
BYTES_SAMPLED = 1_000_000


def refuse_boxes(data_dir: Path, contents: Contents) -> None:
    """Chips in class folders, or with a manifest, may have boxes too, and are left alone."""
    folders = {chip.parent.name.lower() for chip in contents.chips} - PART_NAMES.keys()
    has_classes = len(folders) > 1 and not any("image" in name for name in folders)
    if has_classes or any(table.stem.lower() == "manifest" for table in contents.tables):
        return
    stems = {chip.stem for chip in contents.chips}
    # Only COCO has one file for many images.
    files = [
        file
        for file in contents.annotations + contents.tables
        if file.stem in stems or file.suffix.lower() == ".json"
    ]
    if kind := next(filter(None, map(format_of, files[:FILES_SAMPLED])), None):
        raise InputError(
            f"{data_dir}: these are boxes on scenes ({kind}), not chips of one ship each; first run "
            f"sar-keras cut --input={data_dir} --boxes={data_dir} --output_dir=CHIPS"
        )


def format_of(file: Path) -> str:
    """Empty if its start shows no box."""
    with file.open("rb") as stream:
        start = stream.read(BYTES_SAMPLED).decode("ascii", "ignore").replace("\0", "")
    for name, (suffix, content) in FORMATS.items():
        if file.suffix.lower() == suffix and re.search(content, start, re.MULTILINE):
            return name
    return ""
