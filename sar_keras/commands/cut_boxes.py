"""`cut --boxes`: from a detection dataset to a training set."""

import functools
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np

from sar_keras.ais.times import stated_scene_time
from sar_keras.config.options import CutOptions
from sar_keras.scenes.boxes.annotation import Box
from sar_keras.scenes.boxes.reading import boxes_on, read_boxes
from sar_keras.scenes.boxes.scoring import match_boxes
from sar_keras.scenes.chip_files import has_data_at, write_chip
from sar_keras.scenes.detection import CLUTTER, detect_ships
from sar_keras.scenes.land import Land
from sar_keras.scenes.products import Product
from sar_keras.scenes.scene import Scene, open_scene
from sar_keras.scenes.scene_bands import SceneReading
from sar_keras.scenes.training_set import Changes, NewChip, NewScene, TrainingSet, opened_set
from sar_keras.utils.console import progress, say

# Where a chip is cut, and its ship's box. Clutter has none.
Target = tuple[np.ndarray, Box | None]


def cut_at_boxes(
    products: Sequence[Product], boxes: Path, output_dir: Path, settings: CutOptions
) -> list[Changes]:
    annotated = read_boxes(boxes, products)
    land = Land(settings.land, len(products))
    time = stated_scene_time(settings.scene_time, len(products))
    tiles = Counter(annotation.scene for annotation in annotated.values())
    remarks = Counter[str]()

    def new_scenes(training_set: TrainingSet) -> Iterator[NewScene]:
        """Each image is open while its chips are written."""
        for product, annotation in progress(annotated.items(), "Cutting", "image"):
            with closing(open_scene(product, SceneReading(settings), time)) as scene:
                targets = _targets(scene, boxes_on(scene, annotation), land, settings, remarks)
                # Tiles of empty sea or no data can agree in every pixel that is sampled.
                identity = f"{product.name} {scene.identity}"
                name = training_set.name_for(product.name, identity)
                # A group stays on one side even where there are too few scenes to split by them.
                is_tile = annotation.scene and len(tiles) > 1 and tiles[annotation.scene] > 1
                cells = {
                    "scene": annotation.scene or name,
                    "group": annotation.scene if is_tile else "",
                    "split": annotation.split,
                }
                if chips := [_chip(scene, name, *numbered, cells) for numbered in enumerate(targets)]:
                    yield NewScene(name, identity, chips)

    with opened_set(output_dir) as training_set:
        changes = training_set.add_scenes(new_scenes(training_set))
    for remark, count in (+remarks).items():
        say(f"{count} {remark}.")
    return changes


def _targets(
    scene: Scene, boxes: list[Box], land: Land, settings: CutOptions, remarks: Counter[str]
) -> list[Target]:
    """Adds to `remarks` what the user should hear."""
    targets = _with_clutter(scene, boxes, land, settings.pfa) if settings.clutter else _centres(boxes)
    with_data = [(position, box) for position, box in targets if has_data_at(scene, position)]
    remarks["box(es) lie on no data, and get no chip"] += len(targets) - len(with_data)
    remarks["box(es) are larger than their chips"] += sum(box.side > min(scene.chip_shape) for box in boxes)
    remarks[f"image(s) are {scene.describe()}"] += 1
    return with_data


def _centres(boxes: list[Box]) -> list[Target]:
    return [(box.centre, box) for box in boxes]


def _with_clutter(scene: Scene, boxes: list[Box], land: Land, pfa: float) -> list[Target]:
    """A ship is cut where the detector puts it, or a run could tell ships by how well they are centred."""
    found = detect_ships(scene, land, pfa, is_keen=True)
    matches = match_boxes(boxes, found.positions, found.scores)
    hits = [
        (position, boxes[index])
        for position, index in zip(found.positions, matches.claimed, strict=True)
        if index >= 0
    ]
    clutter = [(position, None) for position in found.positions[~matches.is_in_a_box]]
    return [*hits, *_centres(matches.missed), *clutter]


def _chip(scene: Scene, name: str, number: int, target: Target, cells: dict[str, str]) -> NewChip:
    position, box = target
    write = functools.partial(write_chip, scene=scene, position=position, box_side=box.side if box else 0)
    return NewChip.at(name, position, number, {"label": box.label if box else CLUTTER} | cells, write)
