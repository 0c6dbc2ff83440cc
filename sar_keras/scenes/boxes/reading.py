"""Finds the files of boxes under --boxes, and which of the scenes each annotation is of."""

import functools
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath

from sar_keras.datasets.layouts.boxes import format_of
from sar_keras.datasets.layouts.folders import PART_NAMES
from sar_keras.datasets.layouts.walking import walk
from sar_keras.errors import InputError, name_some, require_path
from sar_keras.scenes.boxes.annotation import Annotation, Box
from sar_keras.scenes.boxes.formats import (
    read_box_table,
    read_coco,
    read_dota,
    read_voc,
    read_yolo,
    read_yolo_names,
)
from sar_keras.scenes.products import Product
from sar_keras.scenes.scene import Scene
from sar_keras.utils.console import say
from sar_keras.utils.tables import NoHeaderError

# A tile is named by its scene and then two or more offsets, as in HRSID and DOTA. Roboflow adds a hash.
TILE_NAME = re.compile(r"(?P<scene>.+?)(_+\d+){2,}([_-]\w+\.rf\.\w+)?")


def read_boxes(source: Path, products: Sequence[Product]) -> dict[Product, Annotation]:
    """Each annotated scene's annotation. The others are left out, since they may hold ships."""
    by_stem = defaultdict(list)
    for product in products:
        for stem in {product.name, *(file.stem for file in product.files)}:
            by_stem[stem].append(product)
    annotated: dict[Product, Annotation] = {}
    absent = []
    for annotation in _annotations_in(require_path(source, "boxes"), set(by_stem)):
        name = PurePosixPath(annotation.image.replace("\\", "/"))
        if not (candidates := by_stem.get(name.stem) or by_stem.get(name.name)):
            absent.append(name.name)
            continue
        earlier = annotated.setdefault(_nearest(candidates, annotation, name), annotation)
        if earlier.boxes != annotation.boxes:
            raise InputError(
                f"{annotation.file}: has other boxes for {name.stem} than {earlier.file}; use only one"
            )
    if not (annotated or absent):
        raise InputError(f"{source}: names no image; check --boxes")
    if not annotated:
        raise InputError(
            f"{source}: is of other images ({name_some(absent, 3)}) than those in --input; check both"
        )
    if absent:
        say(f"Left out the boxes of {len(absent)} image(s) that are not in --input: {name_some(absent, 3)}.")
    if others := [product.name for product in products if product not in annotated]:
        say(f"{len(others)} image(s) are not named in --boxes, and are not used: {name_some(others, 3)}.")
    return _with_scenes({product: annotated[product] for product in products if product in annotated})


def boxes_on(scene: Scene, annotation: Annotation) -> list[Box]:
    """In the scene's pixels. Refuses boxes that were drawn on an image of another size."""
    rows, columns = scene.shape
    if annotation.size and annotation.size != scene.shape:
        height, width = annotation.size
        raise InputError(
            f"{annotation.file}: takes {scene.path.name} to be {width:g} x {height:g}, "
            f"and it is {columns} x {rows}; use the images that the boxes were drawn on"
        )
    down, across = (rows, columns) if annotation.is_relative else (1, 1)
    boxes = [
        Box(box.top * down, box.left * across, box.bottom * down, box.right * across, box.label)
        for box in annotation.boxes
    ]
    for box in boxes:
        is_outside = box.top >= rows or box.left >= columns or min(box.bottom, box.right) <= 0
        if is_outside or max(box.bottom, box.right) <= 1:
            raise InputError(
                f"{annotation.file}: has a box that does not lie on {scene.path.name}, of {columns} x {rows} "
                "pixels; check its units"
            )
    cut = (replace(box, top=max(box.top, 0), left=max(box.left, 0)) for box in boxes)
    return [replace(box, bottom=min(box.bottom, rows), right=min(box.right, columns)) for box in cut]


def scene_in_name(name: str) -> str:
    """Empty unless it is named as a tile."""
    return tile["scene"] if (tile := TILE_NAME.fullmatch(name)) else ""


def _annotations_in(source: Path, stems: set[str]) -> list[Annotation]:
    if source.suffix.lower() in (".yaml", ".yml"):
        source = source.parent
    if not source.is_dir():
        return _read(source, format_of(source) or _format_by_suffix(source), read_yolo_names)
    contents = walk(source)
    names_for = functools.cache(read_yolo_names)
    by_format: dict[str, list[Annotation]] = defaultdict(list)
    for file in contents.annotations + contents.tables:
        is_of_an_image = file.stem in stems and file.suffix.lower() in (".txt", ".xml")
        if kind := format_of(file) or (_format_by_suffix(file) if is_of_an_image else ""):
            found = _read(file, kind, names_for)
        elif file.suffix.lower() == ".csv":
            kind, found = "CSV", []
            with suppress(NoHeaderError):
                found = read_box_table(file)
        else:
            continue
        split = _split_in(file.relative_to(source), has_many_images=kind in ("COCO", "CSV"))
        by_format[kind] += [replace(annotation, split=annotation.split or split) for annotation in found]
    kinds = [kind for kind, found in by_format.items() if any(annotation.boxes for annotation in found)]
    if len(kinds) != 1:
        held = (
            f"both {kinds[0]} and {kinds[1]} boxes"
            if kinds
            else "no COCO, Pascal VOC, YOLO, DOTA or CSV boxes"
        )
        raise InputError(f"{source}: holds {held}; give --boxes the file or folder of one format")
    # An empty text file is YOLO's or DOTA's alike.
    return by_format[kinds[0]] + (by_format["DOTA"] if kinds == ["YOLO"] else [])


def _format_by_suffix(file: Path) -> str:
    """For a file that shows no box. It may have none, or be damaged."""
    return {".json": "COCO", ".xml": "Pascal VOC", ".txt": "DOTA"}.get(file.suffix.lower(), "CSV")


def _read(file: Path, kind: str, names_for: Callable[[Path], dict[str, str]]) -> list[Annotation]:
    if kind == "COCO":
        return read_coco(file)
    if kind == "CSV":
        return read_box_table(file)
    if kind == "YOLO":
        return [read_yolo(file, names_for(file.parent))]
    return [read_voc(file) if kind == "Pascal VOC" else read_dota(file)]


def _split_in(file: Path, has_many_images: bool) -> str:
    """As in labels/val/1.txt or instances_test2017.json. Empty unless it names exactly one part."""
    words = re.findall("[a-z]+", str(file if has_many_images else file.parent).lower())
    parts = {PART_NAMES[word] for word in words if word in PART_NAMES}
    return parts.pop() if len(parts) == 1 else ""


def _nearest(candidates: list[Product], annotation: Annotation, name: PurePosixPath) -> Product:
    """Of images with one name, as in train/ and val/, that whose folders the annotation shares most."""
    folders = {*annotation.file.absolute().parent.parts, annotation.file.stem, *name.parent.parts}
    shared = [len(folders.intersection(product.path.absolute().parent.parts)) for product in candidates]
    if shared.count(max(shared)) > 1:
        listed = name_some((str(product.path) for product in candidates), 2)
        raise InputError(f"{annotation.file}: {name.stem} could be any of {listed}; give --input only one")
    return candidates[shared.index(max(shared))]


def _with_scenes(annotated: dict[Product, Annotation]) -> dict[Product, Annotation]:
    """Gives each tile that states no scene the one in its name."""
    unstated = [product for product, annotation in annotated.items() if not annotation.scene]
    named = {product: scene for product in unstated if (scene := scene_in_name(product.name))}
    if len(set(named.values())) < 2:  # one name for all is more likely the dataset's
        return annotated
    say(f"By their names, {len(named)} images are tiles of {len(set(named.values()))} scenes.")
    return annotated | {product: replace(annotated[product], scene=scene) for product, scene in named.items()}
