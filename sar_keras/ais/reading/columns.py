"""Which column of an AIS export, or of a list of labelled points, holds what."""

import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from sar_keras.ais.times import parse_time
from sar_keras.datasets.layouts.manifest import LABEL, OPTIONAL
from sar_keras.errors import InputError
from sar_keras.scenes.points import MAP, PIXEL, SCENE
from sar_keras.utils.tables import find_columns, plain_columns

SHIP_TYPE = (
    *("ship_type", "vessel_type", "ship_and_cargo_type", "ais_type", "ship_type_code", "type_of_ship"),
    *("vessel_type_code", "type_and_cargo", "type_of_ship_and_cargo", "ais_ship_type"),
)
TIME = (
    *("time", "timestamp", "basedatetime", "datetime", "time_utc", "date_time_utc", "msgtime", "tstamp"),
    *("timestamp_utc", "utc", "utc_time", "position_timestamp", "position_time", "dt_pos_utc", "ts"),
    *("epoch", "unix_time", "received_at", "report_time", "t"),
)
COLUMNS = {
    **MAP,
    **PIXEL,
    **OPTIONAL,
    **SCENE,
    "mmsi": (*OPTIONAL["mmsi"], "ssvid", "source_mmsi"),
    "label": (*LABEL["label"], *SHIP_TYPE),
    "time": TIME,
    "date": ("date", "date_utc"),
    "speed": ("sog", "speed", "speed_over_ground", "speed_knots", "sog_knots", "speed_kn", "sog_kn"),
    "course": ("cog", "course", "course_over_ground", "cog_deg", "course_deg"),
    "length": ("length", "length_m", "vessel_length", "vessel_length_m", "ship_length", "loa"),
    "to_bow": ("to_bow", "dimension_to_bow", "dim_bow", "dim_a", "size_a", "a"),
    "to_stern": ("to_stern", "dimension_to_stern", "dim_stern", "dim_b", "size_b", "b"),
    "station": ("type_of_mobile", "msg_type", "message_type", "message_id"),
}
# What an export puts under `class` or `type` that is no ship type: the transceiver's or the message's kind.
TRANSCEIVER = re.compile(r"(?i)(class.?)?[ab]|[st]?-?ais|aton|base.?station|position.*|static.*|")
MESSAGE_NUMBER = re.compile(r"[12]?\d|")

# Gives the distinct cells that a column, by its number, has in the first rows.
Sample = Callable[[int], list[str]]


def columns_to_read(header: list[str]) -> list[int]:
    """Those that `choose_columns` looks at."""
    if "time" not in find_columns(header, COLUMNS):
        return list(range(len(header)))
    return sorted({at for heads in COLUMNS.values() for at in _headed(header, heads)})


def choose_columns(path: Path, header: list[str], sample: Sample, is_whole: bool) -> dict[str, int]:
    """Refuses reports whose times cannot be found. `is_whole` says that the sample is of all the rows."""
    chosen = find_columns(header, COLUMNS)
    if "time" in chosen:
        chosen["time"] = _time_column(header, sample)
        if is_whole and not any(sample(chosen["time"])):
            del chosen["time"]
    if "time" not in chosen and "date" in chosen and _holds_times(sample(chosen["date"])):
        chosen["time"] = chosen["date"]
    if "time" not in chosen and (MAP.keys() <= chosen.keys() or PIXEL.keys() <= chosen.keys()):
        _refuse_hidden_times(path, header, sample, chosen)
    # A date is needed only beside a bare time of day.
    if "time" not in chosen or _holds_times(sample(chosen["time"])):
        chosen.pop("date", None)
    if not {"to_bow", "to_stern"} <= chosen.keys():
        chosen = {name: at for name, at in chosen.items() if name not in ("to_bow", "to_stern")}

    has_ais_type = bool(_headed(header, SHIP_TYPE))
    is_ais = has_ais_type or {"mmsi", "time"} <= chosen.keys()
    chosen.pop("label", None)
    for at in _headed(header, COLUMNS["label"]):
        if not (is_ais and _is_about_the_message(header[at], sample(at), has_ais_type)):
            return chosen | {"label": at}
    return chosen


def is_ais_type(heading: str) -> bool:
    return bool(_headed([heading], (*SHIP_TYPE, "type")))


def _headed(header: list[str], heads: tuple[str, ...]) -> list[int]:
    return list(find_columns(header, plain_columns(*heads)).values())


def _time_column(header: list[str], sample: Sample) -> int:
    """In decoded messages, `timestamp` may be only the second of the minute."""
    candidates = _headed(header, TIME)
    return next((at for at in candidates if _holds_times(sample(at))), candidates[0])


def _holds_times(cells: list[str]) -> bool:
    with suppress(ValueError, StopIteration):
        return 1995 <= parse_time(next(filter(None, cells))).year < 2100
    return False


def _refuse_hidden_times(path: Path, header: list[str], sample: Sample, chosen: dict[str, int]) -> None:
    for at, heading in enumerate(header):
        cell = next(filter(None, sample(at)), "")
        is_named_so = re.search("(?i)time|stamp|epoch|utc", heading) and re.match(r"\d{5}", cell)
        if at not in chosen.values() and (is_named_so or re.search(r"\d:\d\d", cell)):
            raise InputError(
                f"{path}: its column '{heading}' holds times. If they are those of the positions, head it "
                "time, and add their zone unless it is UTC; if not, delete it"
            )
    if {"mmsi", "speed"} <= chosen.keys():
        raise InputError(f"{path}: holds AIS reports but not their times; add a column headed time, in UTC")


def _is_about_the_message(heading: str, cells: list[str], has_ais_type: bool) -> bool:
    if not _headed([heading], ("class", "type", "category")):
        return False
    are_numbers = all(map(MESSAGE_NUMBER.fullmatch, cells))
    if are_numbers and _headed([heading], ("type",)):
        return has_ais_type or "18" in cells  # the number of class B's position report
    return all(map(TRANSCEIVER.fullmatch, cells))
