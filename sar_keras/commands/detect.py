"""From scenes to ships on a map."""

from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sar_keras.ais.coverage import missing_cover
from sar_keras.ais.detection_rows import AIS_COLUMNS, UNDETECTED_COLUMNS, mark_by_ais
from sar_keras.ais.expectation import expect_vessels
from sar_keras.ais.near_scenes import reports_for
from sar_keras.ais.times import stated_scene_time
from sar_keras.config.options import (
    CutOptions,
    EvidenceOptions,
    InputScale,
    PixelSpacing,
    Polarisation,
    ReadOptions,
    SearchOptions,
)
from sar_keras.config.settings import UNSET, Unset
from sar_keras.errors import InputError, name_some
from sar_keras.inference.loading import load_model, spacing_notes
from sar_keras.inference.prediction_table import prediction_cells
from sar_keras.inference.scene_reading import reading_for_run, reading_for_search, takes_calibrated
from sar_keras.inference.ship_rows import COLUMNS, box_cells, chip_shape_for, describe_ships
from sar_keras.reports.scene_page import SceneSection, write_scene_page
from sar_keras.runs.folder import RunFolder
from sar_keras.scenes.detection import detect_ships, overview_of
from sar_keras.scenes.geojson import write_points
from sar_keras.scenes.land import Land
from sar_keras.scenes.points import Points, locate, none_inside, read_points, seems_swapped
from sar_keras.scenes.products import list_products
from sar_keras.scenes.scene import open_scene
from sar_keras.utils.console import say
from sar_keras.utils.outputs import claim_file
from sar_keras.utils.storage import write_csv


@dataclass(frozen=True)
class DetectionSummary:
    ships: list[dict[str, Any]]  # the rows that were written
    failures: list[str]
    undetected: list[dict[str, Any]]  # with `ais`: the vessels that reported, and were not found


def detect(
    source: Path | str,
    output: Path | str,
    run_dir: Path | str | None = None,
    points: Path | str | None = None,
    land: Path | str = "coast",
    nearest: int = 0,
    pfa: float = SearchOptions.pfa,
    ais: Path | str | None = None,
    scene_time: str = "",
    *,
    input_scale: InputScale | Unset = UNSET,
    band: int | str | Unset = UNSET,
    polarisation: Polarisation | Unset = UNSET,
    nodata: float | Unset | None = UNSET,
    pixel_spacing: PixelSpacing | Unset = UNSET,
) -> DetectionSummary:
    """Writes a row or feature for each ship, and a page of the same name that shows them.

    The last five keywords are the flags that say how files are read. By default they are the run's.

    Args:
        source: a scene or a product, or a folder of them.
        output: a .geojson or .csv file.
        run_dir: a finished run, which gives each ship its type.
        points: a table of positions to take in place of detections.
        land: `coast`, `none`, a GeoJSON file of polygons, or a mask that is not 0 on land.
        nearest: how many of the nearest training chips to list for each ship.
        pfa: the probability of a false alarm in each of the detector's cells.
        ais: a file or folder of AIS reports, by which each ship is matched, dark or ambiguous.
        scene_time: when the scene was taken, if the product does not say.

    Example:
        ships = detect("scene.tif", "ships.geojson", run_dir="runs/mine").ships
    """
    reading = ReadOptions.given_in(locals())
    output = Path(output)
    page = output.with_suffix(".html")
    if output.suffix.lower() not in (".geojson", ".csv"):
        raise InputError(
            f"{output}: ships are written as GeoJSON or CSV; give --output a .geojson or .csv name"
        )
    for flag, path in (("points", points), ("ais", ais)):
        if path and Path(path).resolve() == output.resolve():
            raise InputError(f"{output}: is also --{flag}; give --output another name")
    ledger = claim_file(output, "detect", "output")
    undetected_file = output.with_suffix(".undetected.csv")
    for path in (page, undetected_file) if ais else (page,):
        ledger.claim(path.name, "output")
    nearest = EvidenceOptions(nearest=nearest).nearest
    pfa = SearchOptions(pfa=pfa).pfa
    run = RunFolder(run_dir).read_finished() if run_dir else None
    classes = run.classes if run else []
    nearest = min(nearest, len(run.learnt)) if run else 0
    for_search = reading_for_search(run, reading)
    products, notes = list_products(Path(source))
    table = read_points(Path(points)) if points else None
    land_mask = Land(land, len(products))
    for note in notes + (spacing_notes(run, for_search.options) if run else []):
        say(note)
    time = stated_scene_time(scene_time, len(products))
    reports = reports_for(Path(ais), "ais", products, for_search, time) if ais else None
    if reports and not reports.is_timed:
        raise InputError(
            f"{ais}: has no times, so it cannot show which vessels were there; add a column headed time, "
            "in UTC"
        )
    model = load_model(run_dir, pixel_spacing=for_search.options.pixel_spacing) if run_dir else None

    sections: list[SceneSection] = []
    rows: list[dict[str, Any]] = []
    uncovered: list[str] = []
    located = np.zeros(len(table.table.rows) if table else 0, bool)
    is_swapped = False
    for product in products:
        with closing(open_scene(product, for_search, time)) as scene:
            shown = scene.reread(reading_for_run(run, reading), takes_calibrated(run)) if run else scene
            chip_shape = chip_shape_for(shown, model)
            notes = [scene.describe()]
            expected = expect_vessels(reports, scene, products, CutOptions.snap) if reports else None
            if expected and (fault := missing_cover(expected)):
                uncovered.append(f"{ais}: {fault}")
                if len(uncovered) == len(products):
                    raise InputError(uncovered[0])
                expected = None

            found = None
            if table:
                pixels = locate(table, scene, products)
                inside = scene.holds(pixels)
                located |= inside
                is_swapped = is_swapped or (not inside.any() and seems_swapped(table, scene))
                positions = pixels.T[inside].round(1)
                overview = overview_of(scene)
                extras = [
                    _passed_through(table, at, classes, bool(ais)) for at in np.flatnonzero(inside).tolist()
                ]
            else:
                found = detect_ships(scene, land_mask, pfa)
                positions, overview = found.positions, found.overview
                notes += found.notes
                extras = [
                    {"score": round(float(score), 1), **box_cells(box)}
                    for score, box in zip(found.scores, found.boxes, strict=True)
                ]
            ships, pictures = describe_ships(shown, scene, positions, chip_shape, model, nearest)
            for ship, extra in zip(ships, extras, strict=True):
                ship |= {"id": len(rows) + 1} | dict.fromkeys(AIS_COLUMNS if ais else ()) | extra
                rows.append(ship)
            summary = "; ".join(notes)
            kind = "SIMULATED ship(s)" if scene.is_simulated else "ship(s)"
            say(f"{product.name}: {len(ships)} {kind}; {summary}.")
            section = SceneSection(
                product.name, scene.shape, overview, ships, pictures, summary, scene.is_simulated
            )
            if reports and expected:
                section.undetected, section.ais_summary = mark_by_ais(
                    ships, found, expected, reports, classes
                )
                say(f"By AIS: {section.ais_summary}.")
            sections.append(section)

    failures = _outside(table, located, is_swapped) if table else []
    failures += [f"{fault}. Its ships have no ais_status" for fault in uncovered]
    undetected = [vessel for section in sections for vessel in section.undetected]
    with ledger.writing(output.name) as scratch:
        if output.suffix.lower() == ".geojson":
            write_points(scratch, rows)
        else:
            predicted = prediction_cells(classes, None, nearest) if run else {}
            _write_rows(scratch, [*COLUMNS, *predicted, *(AIS_COLUMNS if ais else ())], rows)
    if ais:
        with ledger.writing(undetected_file.name) as scratch:
            _write_rows(scratch, UNDETECTED_COLUMNS, undetected)
    elif ledger.is_untouched(undetected_file.name):  # of an earlier command, whose ships are now replaced
        undetected_file.unlink()
    with ledger.writing(page.name) as scratch:
        write_scene_page(scratch, sections, classes, is_run_simulated=bool(run and run.is_simulated))
    for reason, count in Counter(row["error"] for row in rows if run and row["error"]).items():
        say(f"{count} ship(s) got no type, as each {reason}.")
    if run and run.is_simulated:
        say("This model was trained on SIMULATED chips; its types mean nothing for real ships.")
    say(f"{len(rows)} ship(s) in {len(sections)} scene(s): {output}\nMap: {page}")
    if ais:
        say(f"{len(undetected)} vessel(s) reported and were not found: {undetected_file}")
    if output.suffix.lower() == ".geojson" and any(row["longitude"] is None for row in rows):
        say("Ships in a scene that is not georeferenced have a row and column, but no geometry.")
    return DetectionSummary(rows, failures, undetected)


def _write_rows(path: Path, columns: Sequence[str], rows: list[dict[str, Any]]) -> None:
    header = list(dict.fromkeys([*columns, *(rows[0] if rows else ())]))
    write_csv(path, header, ([row[name] for name in header] for row in rows))


def _passed_through(table: Points, index: int, classes: list[str], has_ais: bool) -> dict[str, Any]:
    """A point keeps its own id. Any other column that has one of our names gets the prefix point_."""
    ours = {*COLUMNS, *(prediction_cells(classes, None, 100) if classes else ())} - {"id"}
    ours.update(AIS_COLUMNS if has_ais else ())
    cells = {
        name: cell for name, cell in table.others(index).items() if name != "id" or cell not in (None, "")
    }
    return {f"point_{name}" if name in ours else name: cell for name, cell in cells.items()}


def _outside(table: Points, located: np.ndarray, is_swapped: bool) -> list[str]:
    if located.all():
        return []
    if not located.any():
        raise none_inside(table.path, is_swapped)
    lines = name_some((str(table.table.rows[index][0]) for index in np.flatnonzero(~located)), 5)
    return [f"{table.table.path}: {(~located).sum()} point(s) outside the scene were left out (at {lines})"]
