"""From scenes and a table of positions to a training set."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from sar_keras.chips.georeference import Placement
from sar_keras.chips.records import ChipRecord
from sar_keras.chips.tiff import write_tiff
from sar_keras.config.options import CutOptions
from sar_keras.errors import InputError, name_some
from sar_keras.scenes.ais import NO_REPORT, Vessel, parse_time, vessels_at
from sar_keras.scenes.detection import detect_ships
from sar_keras.scenes.land import land_of
from sar_keras.scenes.points import Points, locate, none_inside, read_points, seems_swapped
from sar_keras.scenes.scene import Scene, chip_corner, list_scenes, open_scene, product_name
from sar_keras.scenes.snapping import snap
from sar_keras.utils.console import progress, say
from sar_keras.utils.outputs import CUT_MANIFEST, UNMATCHED, claim_folder, claim_trees, is_our_file
from sar_keras.utils.storage import write_csv, written_whole

# For --snap in a scene of unknown spacing.
ASSUMED_METRES = 10.0


@dataclass(frozen=True)
class Match:
    record: ChipRecord
    scene: str
    vessel: Vessel

    @property
    def name(self) -> str:
        row, column = np.floor(self.vessel.position).astype(int)
        return f"chips/{self.scene}/r{row}_c{column}_{self.vessel.row}.tif"


def cut(source: Path | str, points: Path | str, output_dir: Path | str, **options: Any) -> dict[str, int]:
    """Writes chips/, manifest.csv and unmatched.csv, and returns how many chips each label has.

    Args:
        source: a scene, a .SAFE folder, or a folder of either.
        points: a CSV or GeoJSON file of positions and labels, such as an AIS export.
        output_dir: the folder, which `train` then takes as its `data_dir`.
        options: the fields of `CutOptions`.

    Example:
        cut("scenes", "ais.csv", "chips", snap=300)
    """
    settings, output_dir, table = CutOptions(**options), Path(output_dir), read_points(Path(points))
    if "label" not in table.table.positions:
        raise InputError(f"{points}: has no labels; add a column headed label, class or VesselType")
    if is_our_file(Path(points)) and "confidence" in table.table.header:
        raise InputError(
            f"{points}: holds a model's answers; once you have checked them, delete its confidence column"
        )
    claim_folder(output_dir, {"manifest.csv": CUT_MANIFEST, "unmatched.csv": UNMATCHED})
    listing = list_scenes(Path(source), settings)
    if any(
        record.path.resolve().is_relative_to((output_dir / "chips").resolve()) for record in listing.records
    ):
        raise InputError(
            f"{output_dir}: its chips/ is among --input; choose an --output_dir outside {source}"
        )
    for note in listing.notes:
        say(note)
    matches = _match_all(listing.records, table, settings)
    taken = [match for match in matches if not match.vessel.problem]
    claim_trees(output_dir, ["chips"], [match.name for match in taken])
    for record in listing.records:
        _write_chips(open_scene(record, settings), [one for one in taken if one.record == record], output_dir)
    rows = ([one.name, one.vessel.label, one.vessel.mmsi, one.scene] for one in taken)
    write_csv(output_dir / "manifest.csv", ["path", "label", "mmsi", "scene"], rows)
    left = [match for match in matches if match.vessel.problem]
    rows = (
        [
            str(table.table.rows[one.vessel.row][0]),
            one.vessel.mmsi,
            one.vessel.label,
            one.scene,
            one.vessel.problem,
        ]
        for one in left
    )
    write_csv(output_dir / "unmatched.csv", ["line", "mmsi", "ship_type", "scene", "reason"], rows)

    counts = dict(sorted(Counter(match.vessel.label for match in taken).items()))
    listed = name_some(f"{label} {count}" for label, count in counts.items())
    say(f"Cut {len(taken)} chip(s) ({listed}): {output_dir}")
    for reason, count in Counter(match.vessel.problem for match in left).items():
        say(f"Left out {count}, listed in unmatched.csv: {reason}.")
    return counts


def _match_all(records: list[ChipRecord], table: Points, settings: CutOptions) -> list[Match]:
    try:
        stated_time = parse_time(settings.scene_time) if settings.scene_time else None
    except (ValueError, OverflowError):
        raise InputError(
            f"--scene_time must be like 2024-01-31T10:16:46Z; got {settings.scene_time!r}"
        ) from None
    if stated_time and len(records) > 1:
        raise InputError(
            "--scene_time is for one scene; put each one's time in its name, as in 20240131T101646"
        )
    matches, is_swapped, products = [], False, Counter(product_name(record.path) for record in records)
    keys = [mmsi or index for index, mmsi in enumerate(table.texts("mmsi"))]
    anywhere: set[str | int] = set()
    for record in records:
        scene, name = open_scene(record, settings), product_name(record.path)
        name = name if products[name] == 1 else re.sub(r"[/\\]", "_", record.name)
        vessels = vessels_at(
            table, locate(table, scene, [one.path for one in records]), stated_time or scene.time
        )
        inside = [vessel for vessel in vessels if scene.holds(vessel.position)]
        anywhere.update(keys[vessel.row] for vessel in inside)
        is_swapped = is_swapped or seems_swapped(table, scene)
        matches += [Match(record, name, vessel) for vessel in _snapped(scene, inside, settings)]
    if not matches:
        raise none_inside(table, is_swapped)
    outside = {key: index for index, key in reversed(list(enumerate(keys))) if key not in anywhere}
    return matches + [
        Match(
            ChipRecord(Path()),
            "",
            Vessel(index, np.zeros(2), "", key if isinstance(key, str) else "", "it lies in no scene"),
        )
        for key, index in sorted(outside.items(), key=lambda pair: pair[1])
    ]


def _snapped(scene: Scene, vessels: list[Vessel], settings: CutOptions) -> list[Vessel]:
    # A vessel with no type may still be the ship that another's report is near.
    present = [index for index, vessel in enumerate(vessels) if vessel.problem != NO_REPORT]
    if not settings.snap or not present:
        return vessels
    ships, metres = (
        detect_ships(scene, land_of(scene, settings.land)).positions,
        scene.spacing or ASSUMED_METRES,
    )
    reported, vessels = np.array([vessels[index].position for index in present]), list(vessels)
    for index, outcome in zip(present, snap(reported * metres, ships * metres, settings.snap), strict=True):
        if isinstance(outcome, str):
            vessels[index] = replace(vessels[index], problem=vessels[index].problem or outcome)
        else:
            vessels[index] = replace(vessels[index], position=ships[outcome])
    return vessels


def _write_chips(scene: Scene, matches: list[Match], output_dir: Path) -> None:
    placement = scene.placement or (Placement.local(scene.spacing) if scene.spacing else None)
    with scene.opened() as read:
        for match in progress(sorted(matches, key=lambda one: one.vessel.position[0]), "Cutting"):
            corner = chip_corner(match.vessel.position, scene.chip_shape)
            chip = read(*corner, *scene.chip_shape)
            profile = placement.shifted(*corner).as_profile() if placement else {}
            with written_whole(output_dir / match.name) as scratch:
                # The names tell `train` which band is which.
                write_tiff(scratch, chip, names=["VV or HH", "VH or HV"] * (chip.shape[-1] - 1), **profile)
