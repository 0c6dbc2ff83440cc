"""From scenes to ships on a map."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sar_keras.chips.georeference import spacing_of
from sar_keras.config.options import EvidenceOptions, ReadOptions
from sar_keras.errors import InputError, name_some
from sar_keras.preparation.prepare import cut_window, prepare_amplitudes
from sar_keras.reports.scene_page import MAX_PICTURED, SceneSection, ship_picture, write_scene_page
from sar_keras.runs.examining import Examined
from sar_keras.runs.prediction_table import SIZE_COLUMNS, prediction_cells, size_cells
from sar_keras.runs.trained_model import TrainedModel, load_model, read_finished, spacing_notes
from sar_keras.scenes.detection import detect_ships
from sar_keras.scenes.geojson import write_points
from sar_keras.scenes.land import land_of
from sar_keras.scenes.points import Points, locate, none_inside, read_points, seems_swapped
from sar_keras.scenes.scene import Scene, chip_corner, list_scenes, open_scene
from sar_keras.sidelobe.hull_size import measure_hull
from sar_keras.utils.console import progress, say
from sar_keras.utils.outputs import DETECTIONS, SHIPS_PAGE, claim_file
from sar_keras.utils.parallel import map_in_threads
from sar_keras.utils.storage import write_csv

COLUMNS = ("path", "row", "column", "longitude", "latitude", "score", *SIZE_COLUMNS)


@dataclass(frozen=True)
class DetectionSummary:
    ships: list[dict[str, Any]]  # the rows that were written
    failures: list[str]


def detect(
    source: Path | str,
    output: Path | str,
    run_dir: Path | str | None = None,
    points: Path | str | None = None,
    land: Path | str = "coast",
    nearest: int = 0,
    **reading: Any,
) -> DetectionSummary:
    """Writes a row or feature for each ship, and a page of the same name that shows them.

    Args:
        source: a scene, a .SAFE folder, or a folder of either.
        output: a .geojson or .csv file.
        run_dir: a finished run, which gives each ship its type.
        points: a table of positions to take in place of detections.
        land: `coast`, `none`, a GeoJSON file of polygons, or a mask that is not 0 on land.
        nearest: how many of the nearest training chips to list for each ship.
        reading: the fields of `ReadOptions`, over those of the run.

    Example:
        ships = detect("scene.tif", "ships.geojson", run_dir="runs/mine").ships
    """
    output, page = Path(output), Path(output).with_suffix(".html")
    if output.suffix.lower() not in (".geojson", ".csv"):
        raise InputError(
            f"{output}: ships are written as GeoJSON or CSV; give --output a .geojson or .csv name"
        )
    if points and Path(points).resolve() == output.resolve():
        raise InputError(f"{output}: is also --points; give --output another name")
    claim_file(output, DETECTIONS, "output")
    claim_file(page, SHIPS_PAGE, "output")
    run, nearest = read_finished(run_dir) if run_dir else None, EvidenceOptions(nearest=nearest).nearest
    options = run.options_with(ReadOptions, reading) if run else ReadOptions(**reading)
    listing, table = list_scenes(Path(source), options), read_points(Path(points)) if points else None
    for note in listing.notes + (spacing_notes(run, options) if run else []):
        say(note)
    model = load_model(run_dir, **reading) if run_dir else None
    nearest = min(nearest, len(run.learnt)) if run else 0

    sections, located, is_swapped = [], np.zeros(len(table.table.rows) if table else 0, bool), False
    for record in listing.records:
        scene = open_scene(record, options)
        shape = _chip_shape(scene, model)
        if table:
            pixels = locate(table, scene, [one.path for one in listing.records])
            inside = scene.holds(pixels)
            located, is_swapped = located | inside, is_swapped or seems_swapped(table, scene)
            positions = pixels.T[inside].round(1)
            extras = [_passed_through(table, index, model) for index in np.flatnonzero(inside).tolist()]
            overview = detect_ships(scene, search=False).overview
        else:
            found = detect_ships(scene, land_of(scene, str(land)))
            positions, overview = found.positions, found.overview
            extras = [{"score": round(float(score), 1)} for score in found.scores]
        ships, pictures = _describe_ships(scene, positions, shape, model, nearest)
        sections.append(
            SceneSection(
                record.name,
                scene.shape,
                overview,
                [one | more for one, more in zip(ships, extras, strict=True)],
                pictures,
            )
        )

    failures = _outside(table, located, is_swapped) if table else []
    rows, classes = [ship for section in sections for ship in section.ships], run.classes if run else []
    if output.suffix.lower() == ".geojson":
        write_points(output, rows)
    else:
        header = list(
            dict.fromkeys(
                [*COLUMNS, *(prediction_cells(classes, None, nearest) if run else ()), *(rows or [{}])[0]]
            )
        )
        write_csv(output, header, ([row[name] for name in header] for row in rows))
    write_scene_page(page, sections, classes, is_simulated=bool(run and run.recipe.simulate))
    say(f"{len(rows)} ship(s) in {len(sections)} scene(s): {output}\nMap: {page}")
    if output.suffix.lower() == ".geojson" and any(row["longitude"] is None for row in rows):
        say("Ships in a scene that is not placed on the map have a row and column, but no geometry.")
    return DetectionSummary(rows, failures)


def _chip_shape(scene: Scene, model: TrainedModel | None) -> tuple[int, int]:
    """What `cut` would cut, or more where the run looks further."""
    if not model:
        return scene.chip_shape
    spec = model.description.spec
    try:
        needed = np.maximum(
            spec.window_at(scene.spacing), spec.grain_side / np.array(spec.zoom(scene.spacing))
        )
        with scene.opened() as read:
            prepare_amplitudes(read(scene.shape[0] // 2, scene.shape[1] // 2, 8, 8), spec, scene.spacing)
    except InputError as error:
        raise InputError(f"{scene.record.path}: {error}") from None
    rows, columns = (
        max(own, 2 * math.ceil(side / 2)) for own, side in zip(scene.chip_shape, needed, strict=True)
    )
    return rows, columns


def _describe_ships(
    scene: Scene, positions: np.ndarray, shape: tuple[int, int], model: TrainedModel | None, nearest: int
) -> tuple[list[dict[str, Any]], list[str]]:
    """Each ship's row, and the pictures of the first ones."""
    places = (
        scene.placement.to_lonlat(*positions.T).T.round(7).tolist()
        if scene.placement and scene.is_placed and len(positions)
        else None
    )
    rows: list[dict[str, Any]] = [
        dict.fromkeys(COLUMNS)
        | dict(
            zip(
                COLUMNS, [str(scene.record.path), *position, *(places[index] if places else ())], strict=False
            )
        )
        for index, position in enumerate(positions.tolist())
    ]
    # In order of rows, so that a file that is stored in strips is decoded once.
    order, pictures = np.argsort(positions[:, 0], kind="stable").tolist(), [""] * min(len(rows), MAX_PICTURED)

    def chips() -> Iterator[tuple[int, np.ndarray, np.ndarray | None]]:
        with scene.opened() as read:
            for index in progress(order, "Measuring", "ship"):
                yield (
                    index,
                    read(*chip_corner(positions[index], shape), *shape),
                    scene.to_ground(*positions[index]),
                )

    def examine(job: tuple[int, np.ndarray, np.ndarray | None]) -> Any:
        index, chip, to_ground = job
        own = cut_window(chip[..., 0], scene.chip_shape)
        rows[index] |= size_cells(None if to_ground is None else measure_hull(own, to_ground))
        if index < len(pictures):
            pictures[index] = ship_picture(own)
        if np.ptp(chip) == 0:
            return "is blank: the scene has no data there"
        return model and Examined(prepare_amplitudes(chip, model.description.spec, spacing_of(to_ground)))

    examined = map_in_threads(examine, chips())
    for index, outcome in zip(
        order, model.classify_stream(examined, nearest) if model else examined, strict=True
    ):
        if model:
            rows[index] |= prediction_cells(model.description.classes, outcome, nearest)
    return rows, pictures


def _passed_through(table: Points, index: int, model: TrainedModel | None) -> dict[str, Any]:
    ours = {*COLUMNS, *(prediction_cells(model.description.classes, None, 100) if model else ())}
    return {f"point_{name}" if name in ours else name: cell for name, cell in table.others(index).items()}


def _outside(table: Points, located: np.ndarray, is_swapped: bool) -> list[str]:
    if located.all():
        return []
    if not located.any():
        raise none_inside(table, is_swapped)
    lines = name_some((str(table.table.rows[index][0]) for index in np.flatnonzero(~located)), 5)
    return [f"{table.table.path}: {(~located).sum()} point(s) outside the scene were left out (at {lines})"]
