"""Reads COCO, Pascal VOC, YOLO, DOTA and CSV files of boxes."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from xml.etree import ElementTree

import yaml

from sar_keras.datasets.layouts.manifest import LABEL, OPTIONAL, PATH
from sar_keras.errors import InputError, first_line
from sar_keras.scenes.boxes.annotation import Annotation, Box, box_round, numbers_in
from sar_keras.utils.tables import MAX_BYTES, NoHeaderError, read_table
from sar_keras.utils.text import read_text

CORNER = {"left": ("left", "xmin", "x1", "box_left"), "top": ("top", "ymin", "y1", "box_top")}
OPPOSITE = {"right": ("right", "xmax", "x2", "box_right"), "bottom": ("bottom", "ymax", "y2", "box_bottom")}
SIZE = {"width": ("width", "w"), "height": ("height", "h")}
VOC_UPRIGHT = ("xmin", "ymin", "xmax", "ymax")
VOC_ROTATED = ("x1", "y1", "x2", "y2", "x3", "y3", "x4", "y4")
DOTA_HEADERS = ("imagesource:", "gsd:")
# Rounding can put a YOLO coordinate a little outside the image.
MAX_SHARE = 1.5


def read_coco(path: Path) -> list[Annotation]:
    try:
        content = json.loads(read_text(path, MAX_BYTES))
        labels = {
            str(category["id"]): str(category["name"] or "") for category in content.get("categories", [])
        }
        by_id = {
            str(image["id"]): Annotation(
                path, image["file_name"], size=_size(image.get("height"), image.get("width"), path)
            )
            for image in content["images"]
        }
        for number, entry in enumerate(content["annotations"], 1):
            place = f"{path}, annotation {number}"
            left, top, width, height = numbers_in(entry["bbox"], place)
            label = labels[str(entry["category_id"])] if labels else str(entry.get("category_id", ""))
            by_id[str(entry["image_id"])].boxes.append(
                box_round([left, left + width], [top, top + height], label, place)
            )
    except InputError:
        raise
    except (KeyError, TypeError, ValueError, AttributeError, RecursionError) as error:
        cause = f"it lacks the key or id {error}" if isinstance(error, KeyError) else first_line(error)
        raise InputError(f"{path}: cannot be read as COCO ({cause}); correct it") from None
    return list(by_id.values())


def read_voc(path: Path) -> Annotation:
    """It is of the image of its own name, since the <filename> within often dates from before a renaming."""
    try:
        root = ElementTree.fromstring(read_text(path, MAX_BYTES).strip())
    except ElementTree.ParseError as error:
        raise InputError(f"{path}: is not well-formed XML ({first_line(error)}); correct it") from None
    boxes = []
    for number, entry in enumerate(root.iterfind(".//{*}object"), 1):
        place = f"{path}, object {number}"
        is_upright = entry.find("{*}bndbox/{*}xmin") is not None
        tags = VOC_UPRIGHT if is_upright else VOC_ROTATED
        corners = numbers_in([entry.findtext(f"*/{{*}}{tag}") for tag in tags], place)
        boxes.append(box_round(corners[::2], corners[1::2], entry.findtext("{*}name") or "", place))
    size = _size(root.findtext("{*}size/{*}height"), root.findtext("{*}size/{*}width"), path)
    return Annotation(path, path.name, boxes, size=size)


def read_dota(path: Path) -> Annotation:
    boxes = []
    for place, words in _lines_of(path):
        if not words[0].lower().startswith(DOTA_HEADERS):
            if len(words) < 9:
                raise InputError(f"{place}: needs four corners and then a class; correct it")
            corners = numbers_in(words[:8], place)
            label = (
                words[8:-1] if len(words) > 9 and words[-1].isdigit() else words[8:]
            )  # less its difficulty
            boxes.append(box_round(corners[::2], corners[1::2], " ".join(label), place))
    return Annotation(path, path.name, boxes)


def read_yolo(path: Path, names: Mapping[str, str]) -> Annotation:
    """A line is a class's number, and then a centre and a size or the corners of an outline."""
    boxes = []
    for place, (number, *words) in _lines_of(path):
        values = numbers_in(words, place)
        if names and number not in names:
            raise InputError(f"{place}: has class {number}, which the list of names lacks; add it there")
        if len(values) < 4 or len(values) % 2 or max(map(abs, values)) > MAX_SHARE:
            raise InputError(f"{place}: needs a class, then x, y, width and height from 0 to 1; correct it")
        if len(values) == 4:
            x, y, width, height = values
            values = [x - width / 2, y - height / 2, x + width / 2, y + height / 2]
        boxes.append(box_round(values[::2], values[1::2], names.get(number, number), place))
    return Annotation(path, path.name, boxes, is_relative=True)


def read_yolo_names(labels: Path) -> dict[str, str]:
    """By number, from the data.yaml or classes.txt that is nearest to that folder. Empty if there is none."""
    for folder in (labels, *labels.absolute().parents[:2]):
        for path in sorted([*folder.glob("*.y*ml"), *folder.glob("classes.txt"), *folder.glob("*.names")]):
            text = read_text(path, MAX_BYTES)
            try:
                names = yaml.safe_load(text).get("names") if path.suffix.endswith("ml") else text.splitlines()
            except (yaml.YAMLError, AttributeError, RecursionError) as error:
                raise InputError(
                    f"{path}: cannot be read as YAML ({first_line(error)}); correct it"
                ) from None
            if names and isinstance(names, list | dict):
                pairs = names.items() if isinstance(names, dict) else enumerate(names)
                return {str(number): str(name) for number, name in pairs}
    return {}


def read_box_table(path: Path) -> list[Annotation]:
    """A row with no coordinates says that its image holds no ship."""
    others = {"scene": OPTIONAL["scene"], "split": OPTIONAL["split"]}
    table = read_table(path, PATH | CORNER, OPPOSITE | SIZE | LABEL | others)
    # Beside xmax and ymax, a width and a height are the image's.
    extent = next((list(pair) for pair in (OPPOSITE, SIZE) if pair.keys() <= table.positions.keys()), None)
    if not extent:
        raise NoHeaderError(f"{path}: needs columns for width and height, or for right and bottom; add them")
    by_image: dict[str, Annotation] = {}
    for line, row in table:
        own = Annotation(path, row["path"], scene=row.get("scene", ""), split=row.get("split", ""))
        boxes: list[Box] = by_image.setdefault(own.image, own).boxes
        if any(cells := [row[name] for name in (*CORNER, *extent)]):
            place = f"{path}, line {line}"
            left, top, right, bottom = numbers_in(cells, place)
            if "width" in extent:
                right, bottom = left + right, top + bottom
            boxes.append(box_round([left, right], [top, bottom], row.get("label", ""), place))
    return list(by_image.values())


def _size(rows: object, columns: object, path: Path) -> tuple[float, float] | None:
    if not (rows and columns):
        return None
    height, width = numbers_in([rows, columns], f"{path}, an image's size")
    return (height, width) if height and width else None


def _lines_of(path: Path) -> Iterator[tuple[str, list[str]]]:
    """Each line's place, and its words."""
    for number, line in enumerate(read_text(path, MAX_BYTES).splitlines(), 1):
        if words := line.split():
            yield f"{path}, line {number}", words
