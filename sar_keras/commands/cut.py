"""From scenes, and a table of positions or their boxes, to a training set."""

import functools
from collections import Counter
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from sar_keras.ais.coverage import wrong_clock
from sar_keras.ais.expectation import Expected, expect_vessels
from sar_keras.ais.footprint import Footprint
from sar_keras.ais.matching import NO_DATA, NO_REPORT, OUTSIDE, match_detections
from sar_keras.ais.near_scenes import reports_for
from sar_keras.ais.reports import Reports, Vessel
from sar_keras.ais.times import stated_scene_time
from sar_keras.commands.cut_boxes import cut_at_boxes
from sar_keras.config.options import (
    CutOptions,
    InputScale,
    PixelSpacing,
    Polarisation,
)
from sar_keras.errors import InputError, name_some
from sar_keras.scenes.chip_files import has_data_at, write_chip
from sar_keras.scenes.detection import detect_ships
from sar_keras.scenes.land import Land
from sar_keras.scenes.points import none_inside, seems_swapped
from sar_keras.scenes.products import Product, list_products
from sar_keras.scenes.scene import Scene, open_scene
from sar_keras.scenes.scene_bands import SceneReading
from sar_keras.scenes.training_set import Changes, NewChip, NewScene, claim_set, opened_set
from sar_keras.utils.console import progress, say


@dataclass(frozen=True)
class Sighting:
    """A vessel in one scene."""

    row: int  # in the reports: the one nearest in time
    vessel: Vessel
    position: np.ndarray  # where its chip is cut
    problem: str  # why it gets no chip, or empty
    scene: str = ""  # as the set calls it


def cut(
    source: Path | str,
    points: Path | str | None = None,
    output_dir: Path | str = "",
    *,
    boxes: Path | str | None = None,
    clutter: bool = False,
    snap: float = CutOptions.snap,
    pfa: float = CutOptions.pfa,
    land: Path | str = "coast",
    scene_time: str = "",
    input_scale: InputScale = "auto",
    band: int | str = "",
    polarisation: Polarisation = "auto",
    nodata: float | None = None,
    pixel_spacing: PixelSpacing = (),
) -> dict[str, int]:
    """Starts or adds to a training set, and returns how many chips of each label it added.

    The keywords are the flags of the same names.

    Args:
        source: a scene or a product, or a folder of them.
        points: an AIS export or a list of labelled points, or a folder of such files.
        output_dir: the folder, which `train` then takes as its `data_dir`.
        boxes: in place of `points`, a file or folder of COCO, Pascal VOC, YOLO, DOTA or CSV boxes.

    Example:
        cut("scenes", "ais.csv", "chips", snap=300)
    """
    settings = CutOptions.pick(locals())
    if bool(points) == bool(boxes) or not output_dir:
        raise InputError("pass --output_dir, and either --points=FILE with AIS or positions, or --boxes=PATH")
    if settings.clutter and not boxes:
        raise InputError(
            "--clutter needs --boxes round every ship, since a detection that AIS or --points lacks may be a "
            "dark ship; leave it out"
        )
    output_dir = Path(output_dir)
    claim_set(output_dir)
    products, notes = list_products(Path(source))
    if any(product.path.resolve().is_relative_to((output_dir / "chips").resolve()) for product in products):
        raise InputError(
            f"{output_dir}: its chips/ is among --input; choose an --output_dir outside {source}"
        )
    for note in notes:
        say(note)
    if boxes:
        return _report(cut_at_boxes(products, Path(boxes), output_dir, settings), [], Path(boxes), output_dir)
    return _cut_at_points(products, Path(points or ""), output_dir, settings)


def _cut_at_points(
    products: list[Product], points: Path, output_dir: Path, settings: CutOptions
) -> dict[str, int]:
    time = stated_scene_time(settings.scene_time, len(products))
    land_mask = Land(settings.land, len(products))
    reports = reports_for(points, "points", products, SceneReading(settings), time)
    if not reports.has_labels:
        raise InputError(f"{points}: has no labels; add a column headed label, class or VesselType")

    changes, sightings = [], []
    is_swapped = False
    is_in_a_scene = np.zeros(len(reports.lines), bool)
    for product in products:
        with closing(open_scene(product, SceneReading(settings), time)) as scene:
            expected = expect_vessels(reports, scene, products, settings.snap)
            is_in_a_scene |= Footprint.of(scene).is_near_place(reports.lonlat, reach=0)
            if not scene.holds(expected.pixels.T).any():
                is_swapped = is_swapped or seems_swapped(reports, scene)
                when = " at its time" if reports.is_timed else ""
                say(f"{product.name}: none of the points lies in it{when}.")
                continue
            seen = _sightings(reports, expected, land_mask, settings)
            name, change = _add_scene(
                output_dir, scene, [sighting for sighting in seen if not sighting.problem]
            )
        changes.append(change)
        sightings += [replace(sighting, scene=name) for sighting in seen]
    if not changes and reports.is_timed and is_in_a_scene.any():
        raise InputError(f"{points}: has {NO_REPORT}; check its day, and that its times are in UTC")
    if not changes:
        raise none_inside(reports.path, is_swapped)
    unmatched = [sighting for sighting in sightings if sighting.problem] + _in_no_scene(
        reports, sightings, is_in_a_scene
    )
    rows = [
        [
            str(reports.lines[sighting.row]),
            sighting.vessel.mmsi,
            sighting.vessel.label,
            sighting.scene,
            sighting.problem,
        ]
        for sighting in unmatched
    ]
    with opened_set(output_dir) as training_set:
        training_set.list_unmatched({sighting.scene for sighting in sightings} | {""}, rows)
    return _report(changes, unmatched, reports.path, output_dir)


def _sightings(reports: Reports, expected: Expected, land: Land, settings: CutOptions) -> list[Sighting]:
    scene = expected.frame.scene
    positions = expected.pixels.copy()
    is_inside = scene.holds(positions.T)
    notes = [scene.describe()]
    problems = ["" if is_recent else NO_REPORT for is_recent in expected.is_recent]
    if settings.snap and (is_inside & expected.is_recent).any():
        found = detect_ships(scene, land, settings.pfa)
        matches = match_detections(expected, found, settings.snap)
        if fault := wrong_clock(expected, matches):
            raise InputError(f"{reports.path}: {fault}")
        is_matched = matches.ships >= 0
        problems = matches.problems
        positions[is_matched] = found.positions[matches.ships[is_matched]]
        is_inside |= is_matched
        notes += found.notes + matches.notes
    say(f"{scene.product.name}: {'; '.join(notes + expected.notes)}.")

    sightings = []
    # In order of rows, so that a file that is stored in strips is decoded once.
    for index in sorted(np.flatnonzero(is_inside), key=lambda index: positions[index, 0]):
        vessel = expected.vessels[index]
        problem = problems[index]
        if problem != NO_REPORT and (vessel.has_several_types or not vessel.label):
            problem = "several ship types" if vessel.label else "no ship type"
        if not (problem or settings.snap or has_data_at(scene, positions[index])):
            problem = NO_DATA
        sightings.append(Sighting(int(expected.rows[index]), vessel, positions[index], problem))
    return sightings


def _in_no_scene(reports: Reports, sightings: list[Sighting], is_in_a_scene: np.ndarray) -> list[Sighting]:
    """The vessels that no scene sighted. `is_in_a_scene` says whether each report's position is in one."""
    numbers, rows = np.unique(reports.vessel_numbers, return_index=True)
    is_sighted = np.isin(numbers, reports.vessel_numbers[[sighting.row for sighting in sightings]])
    was_there = np.isin(numbers, reports.vessel_numbers[is_in_a_scene]) & reports.is_timed
    return [
        Sighting(
            int(rows[at]), reports.vessels[numbers[at]], np.zeros(2), NO_REPORT if was_there[at] else OUTSIDE
        )
        for at in np.flatnonzero(~is_sighted)
    ]


def _add_scene(output_dir: Path, scene: Scene, sightings: list[Sighting]) -> tuple[str, Changes]:
    """Returns the scene's name in the set. With no vessel to cut, the chips that it has there stay."""
    with opened_set(output_dir) as training_set:
        name = training_set.name_for(scene.product.name, scene.identity)
        if name != scene.product.name:
            say(f"{scene.path} is the scene {name} of this set.")
        if not sightings:
            return name, Changes([])
        chips = []
        for sighting in sightings:
            vessel = sighting.vessel
            cells = {
                "label": vessel.label,
                "mmsi": vessel.mmsi,
                "scene": name,
                "group": vessel.group,
                "split": vessel.split,
            }
            write = functools.partial(write_chip, scene=scene, position=sighting.position)
            chips.append(NewChip.at(name, sighting.position, sighting.row, cells, write))
        if scene.is_simulated:
            say(f"{name} is SIMULATED, and so are its chips.")
        (changes,) = training_set.add_scenes([NewScene(name, scene.identity, progress(chips, "Cutting"))])
        return name, changes


def _report(
    changes: list[Changes], unmatched: list[Sighting], points: Path, output_dir: Path
) -> dict[str, int]:
    counts = dict(sorted(Counter(cells["label"] for change in changes for cells in change.added).items()))
    edited = sum(change.kept_as_edited for change in changes)
    removed = sum(change.left_removed for change in changes)
    reasons = Counter(sighting.problem for sighting in unmatched)
    if not (changes or unmatched):
        raise InputError(f"{points}: gives no chip; check that it has ships in these images")
    if not (counts or edited or removed):
        listed = "; ".join(f"{count}: {reason}" for reason, count in reasons.most_common())
        raise InputError(f"{points}: gives no chip ({listed}); see {output_dir / 'unmatched.csv'}")
    listed = name_some(f"{label} {count}" for label, count in counts.items()) or "none new"
    say(f"Cut {sum(counts.values())} chip(s) ({listed}): {output_dir}")
    if edited:
        say(f"Kept {edited} more as manifest.csv has them, since they may hold your edits.")
    if removed:
        say(f"Left out {removed} that you took out of manifest.csv. To start afresh, delete a scene's chips.")
    for reason, count in reasons.items():
        say(f"Left out {count}, listed in unmatched.csv: {reason}.")
    return counts
