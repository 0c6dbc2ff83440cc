"""From scenes to ships on a map."""

from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sar_keras.ais.detection_rows import AIS_COLUMNS, UNDETECTED_COLUMNS
from sar_keras.ais.near_scenes import reports_for
from sar_keras.ais.times import stated_scene_time
from sar_keras.config.options import (
    EvidenceOptions,
    InputScale,
    PixelSpacing,
    Polarisation,
    ReadOptions,
    SearchOptions,
)
from sar_keras.config.settings import UNSET, Unset
from sar_keras.datasets.seen import NOTHING_SEEN
from sar_keras.errors import InputError
from sar_keras.inference.box_check import TRUTH_COLUMNS, BoxCheck
from sar_keras.inference.loading import load_model, spacing_notes
from sar_keras.inference.prediction_table import prediction_cells
from sar_keras.inference.scene_reading import reading_for_search
from sar_keras.inference.scene_search import SceneSearch
from sar_keras.inference.ship_rows import COLUMNS
from sar_keras.reports.scene_page import write_scene_page
from sar_keras.runs.folder import RunFolder
from sar_keras.scenes.boxes.reading import read_boxes
from sar_keras.scenes.detection import CLUTTER
from sar_keras.scenes.geojson import write_points
from sar_keras.scenes.land import Land
from sar_keras.scenes.points import read_points
from sar_keras.scenes.products import Product, list_products
from sar_keras.scenes.scene import open_scene
from sar_keras.utils.console import say
from sar_keras.utils.ledger import Ledger
from sar_keras.utils.outputs import claim_file
from sar_keras.utils.storage import write_csv, write_json


@dataclass(frozen=True)
class DetectionSummary:
    ships: list[dict[str, Any]]  # the rows that were written
    failures: list[str]
    undetected: list[dict[str, Any]]  # with `ais`: the vessels that reported, and were not found
    scores: dict[str, Any] | None = None  # with `boxes`


def detect(
    source: Path | str | np.ndarray,
    output: Path | str,
    run_dir: Path | str | None = None,
    points: Path | str | None = None,
    land: Path | str = "coast",
    nearest: int = 0,
    pfa: float = SearchOptions.pfa,
    ais: Path | str | None = None,
    scene_time: str = "",
    *,
    boxes: Path | str | None = None,
    input_scale: InputScale | Unset = UNSET,
    band: int | str | Unset = UNSET,
    polarisation: Polarisation | Unset = UNSET,
    nodata: float | Unset | None = UNSET,
    pixel_spacing: PixelSpacing | Unset = UNSET,
) -> DetectionSummary:
    """Writes a row or feature for each ship, and a page of the same name that shows them.

    The last five keywords are the flags that say how files are read. By default they are the run's.

    Args:
        source: a scene or a product, or a folder of them. Or one scene as an array, with the co-polarised
            band first if it has two.
        output: a .geojson or .csv file.
        run_dir: a finished run, which gives each ship its type.
        points: a table of positions to take in place of detections.
        land: `coast`, `none`, a GeoJSON file of polygons, or a mask that is not 0 on land.
        nearest: how many of the nearest training chips to list for each ship.
        pfa: the probability of a false alarm in each of the detector's cells.
        ais: a file or folder of AIS reports, by which each ship is matched, dark or ambiguous.
        scene_time: when the scene was taken, if the product does not say.
        boxes: the true ships, by which the detections are scored. Only the scenes that it names are searched.

    Example:
        ships = detect("scene.tif", "ships.geojson", run_dir="runs/mine").ships
    """
    reading = ReadOptions.given_in(locals())
    output = Path(output)
    ledger = _claim_outputs(output, points, ais, boxes)
    nearest = EvidenceOptions(nearest=nearest).nearest
    pfa = SearchOptions(pfa=pfa).pfa
    run = RunFolder(run_dir).read_finished() if run_dir else None
    for_search = reading_for_search(run, reading)
    products, notes = _products_in(source)
    truth = None
    if boxes:
        seen = RunFolder(run_dir).read_seen_chips() if run_dir else NOTHING_SEEN
        truth = BoxCheck(read_boxes(Path(boxes), products), seen)
        products = list(truth.annotations)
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

    search = SceneSearch(
        products=products,
        reading=reading,
        land=land_mask,
        pfa=pfa,
        points=table,
        reports=reports,
        truth=truth,
        model=load_model(run_dir, pixel_spacing=for_search.options.pixel_spacing) if run_dir else None,
        nearest=min(nearest, len(run.learnt)) if run else 0,
    )
    for product in products:
        with closing(open_scene(product, for_search, time)) as scene:
            search.add(scene)
    undetected = [vessel for section in search.sections for vessel in section.undetected]
    summary = DetectionSummary(search.ships, search.failures(), undetected, truth.scores() if truth else None)
    _write(output, ledger, search, summary)
    _say_outcome(output, search, summary)
    return summary


def _products_in(source: Path | str | np.ndarray) -> tuple[list[Product], list[str]]:
    if isinstance(source, np.ndarray):
        return [Product("array", (Path("array"),), pixels=source)], []
    return list_products(Path(source))


def _page_of(output: Path) -> Path:
    return output.with_suffix(".html")


def _undetected_of(output: Path) -> Path:
    return output.with_suffix(".undetected.csv")


def _scores_of(output: Path) -> Path:
    return output.with_suffix(".scores.json")


def _is_geojson(output: Path) -> bool:
    return output.suffix.lower() == ".geojson"


def _claim_outputs(
    output: Path, points: Path | str | None, ais: Path | str | None, boxes: Path | str | None
) -> Ledger:
    if output.suffix.lower() not in (".geojson", ".csv"):
        raise InputError(
            f"{output}: ships are written as GeoJSON or CSV; give --output a .geojson or .csv name"
        )
    for flag, path in (("points", points), ("ais", ais), ("boxes", boxes)):
        if path and Path(path).resolve() == output.resolve():
            raise InputError(f"{output}: is also --{flag}; give --output another name")
    ledger = claim_file(output, "detect", "output")
    ledger.claim(_page_of(output).name, "output")
    if ais:
        ledger.claim(_undetected_of(output).name, "output")
    if boxes:
        ledger.claim(_scores_of(output).name, "output")
    return ledger


def _write(output: Path, ledger: Ledger, search: SceneSearch, summary: DetectionSummary) -> None:
    with ledger.writing(output.name) as scratch:
        if _is_geojson(output):
            write_points(scratch, summary.ships)
        else:
            columns = list(COLUMNS)
            if search.model:
                columns += prediction_cells(search.classes, None, search.nearest)
            if search.reports:
                columns += AIS_COLUMNS
            if search.truth:
                columns += TRUTH_COLUMNS
            _write_rows(scratch, columns, summary.ships)

    undetected_file = _undetected_of(output)
    if search.reports:
        with ledger.writing(undetected_file.name) as scratch:
            _write_rows(scratch, UNDETECTED_COLUMNS, summary.undetected)
    elif ledger.is_untouched(undetected_file.name):  # of an earlier command, whose ships are now replaced
        undetected_file.unlink()

    scores_file = _scores_of(output)
    if summary.scores:
        with ledger.writing(scores_file.name) as scratch:
            write_json(scratch, summary.scores)
    elif ledger.is_untouched(scores_file.name):
        scores_file.unlink()

    ship_types = [name for name in search.classes if name != CLUTTER or not search.knows_clutter]
    score_lines = search.truth.describe() if search.truth else []
    is_run_simulated = bool(search.model and search.model.description.is_simulated)
    with ledger.writing(_page_of(output).name) as scratch:
        write_scene_page(scratch, search.sections, ship_types, is_run_simulated, score_lines)


def _say_outcome(output: Path, search: SceneSearch, summary: DetectionSummary) -> None:
    if search.model:
        for reason, count in Counter(ship["error"] for ship in summary.ships if ship["error"]).items():
            say(f"{count} ship(s) got no type, as each {reason}.")
        if search.model.description.is_simulated:
            say("This model was trained on SIMULATED chips; its types mean nothing for real ships.")
    say(f"{len(summary.ships)} ship(s) in {len(search.sections)} scene(s): {output}\nMap: {_page_of(output)}")
    if search.reports:
        say(f"{len(summary.undetected)} vessel(s) reported and were not found: {_undetected_of(output)}")
    for line in search.truth.describe() if search.truth else []:
        say(line)
    if _is_geojson(output) and any(ship["longitude"] is None for ship in summary.ships):
        say("Ships in a scene that is not georeferenced have a row and column, but no geometry.")


def _write_rows(path: Path, columns: Sequence[str], rows: list[dict[str, Any]]) -> None:
    header = list(dict.fromkeys([*columns, *(rows[0] if rows else ())]))
    write_csv(path, header, ([row[name] for name in header] for row in rows))
