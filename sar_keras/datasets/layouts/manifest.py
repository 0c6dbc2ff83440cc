"""A table of chips: path and label, and optionally group, split, scene and mmsi."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from sar_keras.chips.records import ChipRecord
from sar_keras.datasets.layouts.folders import PART_NAMES
from sar_keras.datasets.layouts.identities import group_of, parse_mmsi
from sar_keras.errors import InputError, name_some
from sar_keras.utils.tables import Table

PATH = {
    "path": (
        *("path", "filename", "file", "image", "image_path", "file_path", "image_file", "image_name"),
        *("image_filename", "img", "img_path", "img_name", "relative_path", "rel_path", "fname", "chip"),
        *("chip_path", "chip_file", "chip_name", "patch", "patch_name", "image_id", "chip_id", "id", "name"),
    )
}
LABEL = {
    "label": (
        *("label", "class", "category", "type", "ship_type", "class_name", "label_name", "labels", "classes"),
        *("vessel_type", "ship_class", "vessel_class", "true_label", "target", "class_id", "category_id"),
    )
}
OPTIONAL = {
    "group": ("group", "group_id"),
    "vessel_id": ("vessel_id", "ship_id"),
    "imo": ("imo", "imo_number"),
    "split": ("split", "subset", "set", "partition"),
    "scene": ("scene", "scene_id", "scene_name", "product", "product_id", "acquisition"),
    "mmsi": ("mmsi", "ais_mmsi", "mmsi_number"),
}


class ChipIndex:
    """The chips under a folder by name and by stem, for tables that give no more than that."""

    def __init__(self, files: Sequence[Path]) -> None:
        self.files: dict[str, list[Path]] = defaultdict(list)
        for file in files:
            for name in {_key(file.name), _key(file.stem)}:
                self.files[name].append(file)

    def named(self, cell: str, folder: Path) -> list[Path]:
        """The files that a cell of a table in `folder` could mean."""
        parts = _key(cell).replace("\\", "/").split("/")
        found = self.files.get(parts[-1], [])
        found = [file for file in found if file.is_relative_to(folder)] or found
        return [file for file in found if len(parts) == 1 or _key(file.parent.name) == parts[-2]]


def manifest_records(table: Table, root: Path, index: ChipIndex) -> Iterator[ChipRecord]:
    """Names start from `root`. A table with no label column gives records with no label."""
    if not table.rows:
        raise InputError(f"{table.path}: lists no chips; add a row for each")
    for line, row in table:
        place = f"{table.path}, line {line}"
        for column in {*PATH, *LABEL} & row.keys():
            if not row[column] or "\n" in row[column]:
                raise InputError(f"{place}: needs a {column}, on one line; fill it in or remove the row")
        part = row.get("split", "").lower()
        if part and part not in PART_NAMES:
            raise InputError(f"{place}: split must be train, validation, test or empty; got {row['split']!r}")
        path = _find_file(table.path.parent, row, index, place)
        yield ChipRecord(
            path,
            name=Path(os.path.relpath(path, root)).as_posix(),
            label=row.get("label", ""),
            mmsis=parse_mmsi(row.get("mmsi", ""), place),
            group=group_of(row),
            scene=row.get("scene", "").casefold(),
            part=PART_NAMES.get(part),
        )


def unused_columns(table: Table) -> list[str]:
    """A note that names them, since a misnamed group column would silently let a vessel leak."""
    if not table.other_columns:
        return []
    unused = name_some(table.other_columns)
    return [f"Columns of {table.path.name} not used: {unused}. Those that can be are {', '.join(OPTIONAL)}."]


def _find_file(folder: Path, row: dict[str, str], index: ChipIndex, place: str) -> Path:
    name = row["path"].replace("\\", "/")
    # macOS stores accented names decomposed, while spreadsheets compose them.
    for spelling in (name, unicodedata.normalize("NFC", name), unicodedata.normalize("NFD", name)):
        if (folder / spelling).is_file():
            return folder / spelling
    found = index.named(name, folder)
    if len(found) > 1:
        found = [file for file in found if row.get("label") in file.parts] or found
    if len(found) > 1:
        raise InputError(
            f"{place}: {name} could be {name_some(map(str, found), 2)}; give its folder and suffix"
        )
    if not found:
        raise InputError(f"{place}: there is no file {folder / name}; paths start from the manifest's folder")
    return found[0]


def _key(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
