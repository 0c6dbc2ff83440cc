"""What `detect --ais` says of each ship, and of each vessel that it did not find."""

from collections import Counter
from typing import Any

import numpy as np

from sar_keras.ais.coverage import beyond_cover, wrong_clock
from sar_keras.ais.expectation import Expected
from sar_keras.ais.matching import LENGTH_BLUR, NO_REPORT, OUTSIDE, match, match_detections
from sar_keras.ais.reports import KNOT, Reports, Vessel
from sar_keras.ais.ship_types import contradicts
from sar_keras.ais.times import format_time
from sar_keras.config.options import CutOptions
from sar_keras.errors import InputError
from sar_keras.scenes.detection import Detections

AIS_COLUMNS = ("ais_status", "mmsi", "ais_type", "ais_length_m", "ais_distance_m", "ais_mismatch")
UNDETECTED_COLUMNS = (
    *("path", "mmsi", "ais_type", "ais_length_m", "longitude", "latitude", "row", "column"),
    *("speed_knots", "report_time", "reason"),
)
MIN_CONFIDENCE = 0.8  # that a predicted type needs to contradict the reported one
MAX_LENGTH_RATIO = 1.6  # between the measured and the reported length, with LENGTH_BLUR added to each


def mark_by_ais(
    ships: list[dict[str, Any]],
    found: Detections | None,
    expected: Expected,
    reports: Reports,
    classes: list[str],
) -> tuple[list[dict[str, Any]], str]:
    """Fills in each ship's AIS_COLUMNS. Returns the rows of the vessels that were not found, and a summary.

    `ships` are the rows of `found`, or else of the user's own points.
    """
    positions = np.reshape([(ship["row"], ship["column"]) for ship in ships], (-1, 2))
    if found:
        matches = match_detections(expected, found, CutOptions.snap)
    else:
        lengths = np.array([ship["length_m"] for ship in ships], float)
        matches = match(expected, positions, lengths, CutOptions.snap)
    if fault := wrong_clock(expected, matches):
        raise InputError(f"{reports.path}: {fault}")
    is_dark = matches.is_dark
    notes = expected.notes + matches.notes
    if expected.frame.is_map:
        is_beyond = is_dark & beyond_cover(reports, expected.frame.from_pixels(positions).T)
        is_dark = is_dark & ~is_beyond
        if is_beyond.any():
            notes.append(f"{is_beyond.sum()} are ambiguous since the table's area ends short of them")

    for row, dark in zip(ships, is_dark, strict=True):
        row["ais_status"] = "dark" if dark else "ambiguous"
    for vessel, ship, distance in zip(expected.vessels, matches.ships, matches.distances, strict=True):
        if ship >= 0:
            ships[ship] |= _vessel_cells(vessel) | {
                "ais_status": "matched",
                "ais_distance_m": round(float(distance), 1),
                "ais_mismatch": _mismatch(ships[ship], vessel, classes),
            }
    undetected = _undetected(reports, expected, matches.problems)
    statuses = Counter(row["ais_status"] for row in ships)
    counts = [
        ", ".join(f"{statuses[status]} {status}" for status in ("matched", "dark", "ambiguous")),
        f"{sum(bool(row['ais_mismatch']) for row in ships)} unlike their reports",
        f"{len(undetected)} vessel(s) not found",
    ]
    if stale := matches.problems.count(NO_REPORT):
        notes.append(f"{stale} more in or near it had no recent report")
    return undetected, "; ".join(counts + notes)


def lengths_differ(measured: float, reported: float) -> bool:
    """False where either is NaN."""
    return bool(abs(np.log((measured + LENGTH_BLUR) / (reported + LENGTH_BLUR))) > np.log(MAX_LENGTH_RATIO))


def _vessel_cells(vessel: Vessel) -> dict[str, Any]:
    return {
        "mmsi": vessel.mmsi or None,
        "ais_type": None if vessel.has_several_types else vessel.label or None,
        "ais_length_m": None if np.isnan(vessel.length) else vessel.length,
    }


def _mismatch(ship: dict[str, Any], vessel: Vessel, classes: list[str]) -> str | None:
    kinds = []
    is_sure = ship.get("label") and ship["confidence"] >= MIN_CONFIDENCE and not ship["unfamiliar"]
    if is_sure and not vessel.has_several_types and contradicts(ship["label"], vessel.label, classes):
        kinds.append("type")
    if lengths_differ(ship["length_m"] or np.nan, vessel.length):
        kinds.append("length")
    return ",".join(kinds) or None


def _undetected(reports: Reports, expected: Expected, problems: list[str]) -> list[dict[str, Any]]:
    scene = expected.frame.scene
    pixels = expected.pixels.round(1).tolist()
    places = expected.coordinates.round(6).tolist() if expected.frame.is_map else [(None, None)] * len(pixels)
    knots = np.linalg.norm(expected.motion.velocity, axis=1) / KNOT
    return [
        {
            "path": str(scene.path),
            **_vessel_cells(expected.vessels[index]),
            **dict(zip(("longitude", "latitude"), places[index], strict=True)),
            **dict(zip(("row", "column"), pixels[index], strict=True)),
            "speed_knots": round(float(knots[index]), 1),
            "report_time": format_time(reports.times[expected.rows[index]]),
            "reason": problem,
        }
        for index, problem in enumerate(problems)
        if problem not in ("", NO_REPORT, OUTSIDE)
    ]
