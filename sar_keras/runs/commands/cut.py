"""From scenes and a table of positions to a training set."""

import functools
from collections import Counter
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np

from sar_keras.chips.layouts.predictions import are_prediction_columns
from sar_keras.config.options import CutOptions
from sar_keras.errors import InputError, name_some
from sar_keras.scenes.ais import NO_REPORT, Vessel, parse_time, vessels_at
from sar_keras.scenes.chip_files import read_chip_at, write_chip
from sar_keras.scenes.detection import detect_ships
from sar_keras.scenes.land import Land
from sar_keras.scenes.points import Points, locate, none_inside, read_points, seems_swapped
from sar_keras.scenes.products import Product, list_products
from sar_keras.scenes.scene import Scene, open_scene
from sar_keras.scenes.scene_bands import SceneReading
from sar_keras.scenes.snapping import snap
from sar_keras.scenes.training_set import Changes, NewChip, claim_set, opened_set
from sar_keras.utils.console import progress, say

# For --snap in a scene of unknown spacing.
ASSUMED_METRES = 10.0


@dataclass(frozen=True)
class Unmatched:
    scene: str
    vessel: Vessel


def cut(source: Path | str, points: Path | str, output_dir: Path | str, **options: Any) -> dict[str, int]:
    """Starts or adds to a training set, and returns how many chips of each label it added.

    Args:
        source: a scene or a product, or a folder of them.
        points: a CSV or GeoJSON file of positions and labels, such as an AIS export.
        output_dir: the folder, which `train` then takes as its `data_dir`.
        options: the fields of `CutOptions`.

    Example:
        cut("scenes", "ais.csv", "chips", snap=300)
    """
    settings, output_dir, table = CutOptions(**options), Path(output_dir), read_points(Path(points))
    if "label" not in table.table.positions:
        raise InputError(f"{points}: has no labels; add a column headed label, class or VesselType")
    if are_prediction_columns(table.table.header):
        raise InputError(
            f"{points}: holds a model's answers; once you have checked them, delete its confidence column"
        )
    claim_set(output_dir)
    products, notes = list_products(Path(source))
    if any(one.path.resolve().is_relative_to((output_dir / "chips").resolve()) for one in products):
        raise InputError(
            f"{output_dir}: its chips/ is among --input; choose an --output_dir outside {source}"
        )
    for note in notes:
        say(note)
    stated_time, land = _stated_time(settings, products), Land(settings.land, len(products))

    keys = [mmsi or index for index, mmsi in enumerate(table.texts("mmsi"))]
    outside = {key: index for index, key in reversed(list(enumerate(keys)))}
    changes, unmatched, scene_names, is_swapped = [], [], set(), False
    for product in products:
        with closing(open_scene(product, SceneReading(settings))) as scene:
            time = stated_time or scene.time_at(scene.shape[0] / 2)
            vessels = vessels_at(table, locate(table, scene, products), time)
            vessels = [vessel for vessel in vessels if scene.holds(vessel.position)]
            is_swapped = is_swapped or (not vessels and seems_swapped(table, scene))
            for vessel in vessels:
                outside.pop(keys[vessel.row], None)
            if not vessels:
                say(f"{product.name}: none of the points lies in it.")
                continue
            vessels = _placed_on_ships(scene, vessels, land, settings)
            name, change = _add_scene(output_dir, scene, [one for one in vessels if not one.problem])
        changes.append(change)
        scene_names.add(name)
        unmatched += [Unmatched(name, vessel) for vessel in vessels if vessel.problem]
    if not changes:
        raise none_inside(table, is_swapped)
    unmatched += [
        Unmatched(
            "", Vessel(index, np.zeros(2), "", key if isinstance(key, str) else "", "it lies in no scene")
        )
        for key, index in sorted(outside.items(), key=lambda pair: pair[1])
    ]
    with opened_set(output_dir) as training_set:
        training_set.list_unmatched(scene_names | {""}, [_cells_of(one, table) for one in unmatched])
    return _report(changes, unmatched, table, output_dir)


def _stated_time(settings: CutOptions, products: list[Product]) -> datetime | None:
    if not settings.scene_time:
        return None
    if len(products) > 1:
        raise InputError(
            "--scene_time is for one scene; put each one's time in its name, as in 20240131T101646"
        )
    try:
        return parse_time(settings.scene_time)
    except (ValueError, OverflowError):
        raise InputError(
            f"--scene_time must be like 2024-01-31T10:16:46Z; got {settings.scene_time!r}"
        ) from None


def _placed_on_ships(scene: Scene, vessels: list[Vessel], land: Land, settings: CutOptions) -> list[Vessel]:
    """Each at the place where its chip is cut, or with the problem that leaves it none."""
    # A vessel with no type may still be the ship that another's report is near.
    present = [index for index, vessel in enumerate(vessels) if vessel.problem != NO_REPORT]
    if not settings.snap or not present:
        say(f"{scene.product.name}: {scene.describe()}.")
        return [
            vessel if vessel.problem or _has_data(scene, vessel) else replace(vessel, problem="no data there")
            for vessel in sorted(vessels, key=lambda vessel: vessel.position[0])
        ]
    found, metres = detect_ships(scene, land, settings.pfa), scene.spacing or ASSUMED_METRES
    say(f"{scene.product.name}: {'; '.join([scene.describe(), *found.notes])}.")
    reported, vessels = np.array([vessels[index].position for index in present]), list(vessels)
    outcomes = snap(reported * metres, found.positions * metres, settings.snap)
    for index, outcome in zip(present, outcomes, strict=True):
        if isinstance(outcome, str):
            vessels[index] = replace(vessels[index], problem=vessels[index].problem or outcome)
        else:
            vessels[index] = replace(vessels[index], position=found.positions[outcome])
    return vessels


def _has_data(scene: Scene, vessel: Vessel) -> bool:
    chip = read_chip_at(scene, vessel.position)[..., 0]
    row, column = np.array(chip.shape) // 2
    return bool(np.ptp(chip) and chip[row - 4 : row + 4, column - 4 : column + 4].any())


def _add_scene(output_dir: Path, scene: Scene, vessels: list[Vessel]) -> tuple[str, Changes]:
    """Returns the scene's name in the set. With no vessel to cut, the chips that it has there stay."""
    with opened_set(output_dir) as training_set:
        name = training_set.name_for(scene.product.name, scene.identity)
        if name != scene.product.name:
            say(f"{scene.path} is the scene {name} of this set.")
        if not vessels:
            return name, Changes([])
        chips = []
        # In order of rows, so that a file that is stored in strips is decoded once.
        for vessel in sorted(vessels, key=lambda vessel: vessel.position[0]):
            row, column = np.floor(vessel.position).astype(int)
            cells = {
                "path": f"chips/{name}/r{row}_c{column}_{vessel.row}.tif",
                "label": vessel.label,
                "mmsi": vessel.mmsi,
                "scene": name,
                "group": vessel.group,
                "split": vessel.split,
            }
            write = functools.partial(write_chip, scene=scene, position=vessel.position)
            chips.append(NewChip({key: cell.strip() for key, cell in cells.items() if cell.strip()}, write))
        if scene.is_simulated:
            say(f"{name} is SIMULATED, and so are its chips.")
        return name, training_set.add_scene(name, scene.identity, progress(chips, "Cutting"))


def _cells_of(unmatched: Unmatched, table: Points) -> list[str]:
    vessel = unmatched.vessel
    return [str(table.table.rows[vessel.row][0]), vessel.mmsi, vessel.label, unmatched.scene, vessel.problem]


def _report(
    changes: list[Changes], unmatched: list[Unmatched], table: Points, output_dir: Path
) -> dict[str, int]:
    counts = dict(sorted(Counter(chip.cells["label"] for one in changes for chip in one.added).items()))
    edited, removed = sum(one.kept_as_edited for one in changes), sum(one.left_removed for one in changes)
    reasons = Counter(one.vessel.problem for one in unmatched)
    if not (counts or edited or removed):
        listed = "; ".join(f"{count}: {reason}" for reason, count in reasons.most_common())
        raise InputError(f"{table.table.path}: gives no chip ({listed}); see {output_dir / 'unmatched.csv'}")
    listed = name_some(f"{label} {count}" for label, count in counts.items()) or "none new"
    say(f"Cut {sum(counts.values())} chip(s) ({listed}): {output_dir}")
    if edited:
        say(f"Kept {edited} more as manifest.csv has them, since they may hold your edits.")
    if removed:
        say(f"Left out {removed} that you took out of manifest.csv. To start afresh, delete a scene's chips.")
    for reason, count in reasons.items():
        say(f"Left out {count}, listed in unmatched.csv: {reason}.")
    return counts
