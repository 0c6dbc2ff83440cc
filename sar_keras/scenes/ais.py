"""From rows of AIS reports to each vessel's type and position at a scene's time."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np
from dateutil import parser

from sar_keras.chips.layouts.folders import PART_NAMES
from sar_keras.chips.layouts.identities import GROUP_COLUMNS, group_of, parse_mmsi
from sar_keras.errors import InputError
from sar_keras.scenes.points import Points

# ITU-R M.1371's ship types. Where a whole ten has one name, the last digit is the cargo.
TENS = {2: "Wing in ground", 4: "High-speed craft", 6: "Passenger", 7: "Cargo", 8: "Tanker", 9: "Other"}
TYPES = {30: "Fishing", 31: "Tug", 32: "Tug", 33: "Dredger", 34: "Diving", 35: "Military", 36: "Sailing"}
TYPES |= {37: "Pleasure craft", 50: "Pilot", 51: "Search and rescue", 52: "Tug", 53: "Port tender"}
TYPES |= {54: "Anti-pollution", 55: "Law enforcement", 58: "Medical transport"}
NO_TYPE = ("", "na", "n/a", "nan", "null", "none", "unknown", "undefined", "not available")
# A position is interpolated between reports this many seconds from the scene, or taken from one this near.
MAX_GAP, MAX_AGE = 1800, 300
NO_REPORT = "no report near the scene's time"


@dataclass(frozen=True)
class Vessel:
    row: int  # in the table: its report nearest in time
    position: np.ndarray  # (row, column) in the scene
    label: str
    mmsi: str
    problem: str = ""
    group: str = ""  # these two as in a manifest
    split: str = ""


def labels_of(points: Points) -> list[str]:
    """Numbers are AIS's ship types, unless all are under 20, as a user's own classes would be."""
    texts = ["" if text.lower() in NO_TYPE else text for text in points.texts("label")]
    numbers = {text: int(float(text)) for text in set(texts) if re.fullmatch(r"\d+(\.0*)?", text)}
    if max(numbers.values(), default=0) < 20:
        return texts
    names = {text: TYPES.get(number) or TENS.get(number // 10, "") for text, number in numbers.items()}
    return [names.get(text, text) for text in texts]


def splits_of(points: Points) -> list[str]:
    """A column that names no part at all, such as a current's `set`, is no split."""
    texts = [text.lower() for text in points.texts("split")]
    if not PART_NAMES.keys() & set(texts):
        return [""] * len(texts)
    for index, text in enumerate(texts):
        if text and text not in PART_NAMES:
            raise InputError(
                f"{points.place(index)}: split must be train, validation, test or empty; got {text!r}"
            )
    return [PART_NAMES.get(text, "") for text in texts]


def vessels_at(points: Points, pixels: np.ndarray, time: datetime | None) -> list[Vessel]:
    """One for each MMSI, and for each row that has none. `pixels` is from `locate`."""
    labels, mmsis, tracks = labels_of(points), points.texts("mmsi"), defaultdict(list)
    for index in np.flatnonzero(np.isfinite(pixels).all(axis=0)).tolist():
        tracks["".join(parse_mmsi(mmsis[index], points.place(index))) or index].append(index)
    texts = points.texts("time")
    has_times = time is not None and any(texts)
    offsets = _seconds_after(points, texts, time) if time and has_times else np.zeros(len(texts))
    splits, vessels = splits_of(points), []
    for key, track in tracks.items():
        if not has_times and np.ptp(pixels[:, track], axis=1).max() > 1:
            remedy = (
                "pass --scene_time=2024-01-31T10:16:46Z"
                if any(texts)
                else "add a time column, or keep one row"
            )
            raise InputError(f"{points.place(track[-1])}: MMSI {key} has several positions; {remedy}")
        position, problem = _position(pixels[:, track], offsets[track])
        types = Counter(labels[index] for index in track if labels[index])
        problem = problem or ("no ship type" if not types else "several ship types" if len(types) > 1 else "")
        nearest = track[np.abs(np.nan_to_num(offsets[track], nan=np.inf)).argmin()]
        # An identity may stand in only one of a vessel's rows.
        group = next(filter(None, (group_of(points.cells(index, GROUP_COLUMNS)) for index in track)), "")
        split = next(filter(None, (splits[index] for index in track)), "")
        mmsi = key if isinstance(key, str) else ""
        vessels.append(Vessel(nearest, position, next(iter(types), ""), mmsi, problem, group, split))
    return vessels


def parse_time(text: str, day_first: bool = False) -> datetime:
    """ISO 8601, a date with slashes or dots, or Unix seconds. Without a zone it is UTC."""
    if re.fullmatch(r"\d{9,10}(\.\d*)?", text):
        return datetime.fromtimestamp(float(text), UTC)
    try:
        time = datetime.fromisoformat(text)
    except ValueError:
        # A time with no date would be taken for today's.
        time = parser.parse(text, default=datetime.min, dayfirst=day_first and not text[:4].isdigit())
        if time.year == datetime.min.year:
            raise
    return time if time.tzinfo else time.replace(tzinfo=UTC)


def _position(pixels: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, str]:
    order = np.argsort(np.nan_to_num(offsets, nan=np.inf))
    usable = order[np.abs(offsets[order]) <= MAX_GAP]
    is_between = len(usable) and offsets[usable[0]] <= 0 <= offsets[usable[-1]]
    if not (is_between or (np.abs(offsets) <= MAX_AGE).any()):
        return pixels[:, np.abs(np.nan_to_num(offsets, nan=np.inf)).argmin()], NO_REPORT
    return np.array([np.interp(0, offsets[usable], axis[usable]) for axis in pixels]), ""


def _seconds_after(points: Points, texts: list[str], time: datetime) -> np.ndarray:
    def read(day_first: bool) -> np.ndarray:
        seconds = {"": np.nan}
        for index, text in enumerate(texts):
            try:
                if text not in seconds:
                    seconds[text] = (parse_time(text, day_first) - time).total_seconds()
            except (ValueError, OverflowError):
                raise InputError(
                    f"{points.place(index)}: {text!r} is no date and time; write 2024-01-31T10:16:46Z"
                ) from None
        return np.array([seconds[text] for text in texts])

    # 01/02/2024 is either of two days. The reading that puts reports at the scene's time is the one meant.
    readings = [read(False), read(True)]
    near = [np.abs(seconds) <= MAX_GAP for seconds in readings]
    if all((one & ~other).any() for one, other in (near, near[::-1])):
        raise InputError(
            f"{points.table.path}: its dates could be day or month first; write them as 2024-01-31"
        )
    return readings[int(near[1].sum() > near[0].sum())]
