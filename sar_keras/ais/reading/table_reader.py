"""Reads one table's batches as positions, times and motion, and says how it read them."""

import functools
import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
from pyarrow import compute

from sar_keras.ais.footprint import WINDOW
from sar_keras.ais.reading import nmea
from sar_keras.ais.reading.cells import CellError, as_numbers, as_seconds, as_texts, parse_measure
from sar_keras.ais.reading.columns import choose_columns, is_ais_type
from sar_keras.ais.reading.files import TableFile
from sar_keras.ais.reports import KNOT
from sar_keras.ais.times import DAY_AND_MONTH, shows_day_first
from sar_keras.errors import InputError
from sar_keras.scenes.points import MAP, PIXEL, parse_coordinate

# AIS sends these values or higher for an unknown speed and course.
NO_SPEED = 102.2
NO_COURSE = 360.0
# MarineCadastre stores AIS's twelve bits of course as if they had a sign, so 349 degrees is -60.6.
COURSE_WRAP = 409.6
SAMPLE_CELLS = 100
# If more of a file's lines than this share are broken, it was not understood.
MAX_BROKEN = 0.05
MEANINGS = {"label": "type", "to_bow": "length to bow", "to_stern": "length to stern", "station": "kind"}


@dataclass(frozen=True)
class Rows:
    columns: dict[str, pa.Array]
    lines: np.ndarray

    def __len__(self) -> int:
        return len(self.lines)

    def where(self, is_kept: np.ndarray) -> Self:
        if is_kept.all():
            return self
        indices = np.flatnonzero(is_kept)
        return type(self)(
            {name: column.take(indices) for name, column in self.columns.items()}, self.lines[indices]
        )


class TableReader:
    def __init__(self, file: TableFile, scene_times: list[float]) -> None:
        self.file = file
        self._scene_times = np.array(scene_times)
        self._first = list(itertools.islice(file.batches, 1))
        self.has_rows = any(len(lines) for _, lines in self._first)
        self.chosen = (
            choose_columns(file.path, file.header, self._sample, file.is_small) if self.has_rows else {}
        )
        self.has_positions = MAP.keys() <= self.chosen.keys() or PIXEL.keys() <= self.chosen.keys()
        self.is_timed = "time" in self.chosen
        self.row_count = 0
        self._day_first: bool | None = None  # until a date leaves it open

    @property
    def has_ais_types(self) -> bool:
        return "label" in self.chosen and is_ais_type(self._heading("label"))

    def __iter__(self) -> Iterator[Rows]:
        # A reader outlives its file, and a folder may hold hundreds, so it lets go of its sample.
        first = self._first
        self._first = []
        for columns, lines in itertools.chain(first, self.file.batches):
            self.row_count += len(lines)
            rows = Rows({name: columns[at] for name, at in self.chosen.items()}, lines)
            # Files that were joined end to end repeat their header.
            name, column = next(iter(rows.columns.items()))
            if pa.types.is_string(column.type):
                rows = rows.where(np.asarray(compute.not_equal(column, self._heading(name)).fill_null(True)))
            yield rows
        if len(broken := self.file.broken_lines) > max(MAX_BROKEN * self.row_count, 2):
            raise InputError(
                f"{self.place(broken[0])}: is the first of {len(broken):,} lines that cannot be read; check "
                "their separators and quotation marks, or get the file again"
            )

    def place(self, line: int) -> str:
        return f"{self.file.path}, {self.file.unit} {line}"

    def coordinates(self, rows: Rows, names: dict[str, tuple[str, ...]]) -> np.ndarray:
        """(2, rows), for MAP or PIXEL."""
        return np.array(
            [self._numbers(rows, name, functools.partial(parse_coordinate, name)) for name in names]
        )

    def measures(self, rows: Rows, name: str) -> np.ndarray:
        return self._numbers(rows, name, parse_measure)

    def texts(self, rows: Rows, name: str) -> np.ndarray:
        if name not in rows.columns:
            return np.full(len(rows), "", object)
        return as_texts(rows.columns[name]).to_numpy(zero_copy_only=False)

    def seconds(self, rows: Rows) -> np.ndarray:
        """Unix time, or NaN."""
        if not self.is_timed:
            return np.full(len(rows), np.nan)
        column = rows.columns["time"]
        if "date" in rows.columns:
            joined = compute.binary_join_element_wise(as_texts(rows.columns["date"]), as_texts(column), " ")
            column = compute.utf8_trim_whitespace(joined)
        try:
            return as_seconds(column, self._is_day_first(column))
        except CellError as error:
            raise InputError(f"{self.place(rows.lines[error.index])}: {error}") from None

    def motion(self, speeds: np.ndarray, courses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Metres a second and degrees, or NaN, from all of this file's that were kept."""
        if np.count_nonzero((courses > COURSE_WRAP) & (courses != 511)) > 0.1 * len(courses):
            speeds, courses = speeds / 10, courses / 10  # as AIS itself sends them, in tenths
        is_marine_cadastre = self.is_timed and self._heading("time").lower().startswith("base")
        # -1 is how some write that there is none.
        turn = COURSE_WRAP if is_marine_cadastre or (np.abs(courses) > 180).any() else 360
        courses = np.where(courses == -1, np.nan, np.where(courses < 0, courses + turn, courses)).round(3)
        return (
            np.where((speeds >= 0) & (speeds < NO_SPEED), speeds * KNOT, np.nan),
            np.where((courses >= 0) & (courses < NO_COURSE), courses, np.nan),
        )

    def describe(self) -> str:
        if self.file.header is nmea.HEADER:
            return "NMEA sentences, with their times in UTC unless they say"
        taken = {MEANINGS.get(name, name): f"'{self._heading(name)}'" for name in self.chosen}
        if self.is_timed:
            order = {None: "", True: "day first; ", False: "month first; "}[self._day_first]
            taken["time"] += f" ({order}UTC unless it says)"
        return ", ".join(f"{meaning} from {heading}" for meaning, heading in taken.items())

    def _heading(self, name: str) -> str:
        return self.file.header[self.chosen[name]]

    def _sample(self, at: int) -> list[str]:
        if not self._first:
            return []
        columns, _ = self._first[0]
        if at not in columns:
            return []
        column = columns[at]
        return [] if pa.types.is_binary(column.type) else as_texts(column).unique()[:SAMPLE_CELLS].to_pylist()

    def _numbers(self, rows: Rows, name: str, parse: Callable[[str], float]) -> np.ndarray:
        if name not in rows.columns:
            return np.full(len(rows), np.nan)
        try:
            return as_numbers(rows.columns[name], parse, has_decimal_commas=name not in PIXEL)
        except CellError as error:
            raise InputError(f"{self.place(rows.lines[error.index])}: {error}") from None

    def _is_day_first(self, column: pa.Array) -> bool:
        """01/02/2024 is either of two days. Unless other dates show which, it is the one nearer a scene."""
        if not pa.types.is_string(column.type) and not pa.types.is_large_string(column.type):
            return False
        starts = compute.utf8_slice_codeunits(as_texts(column), 0, 10).unique().to_pylist()
        if not any(map(DAY_AND_MONTH.match, starts)):
            return False
        shown = shows_day_first(starts)
        if self._heading("time") == "# Timestamp":  # the Danish Maritime Authority's
            shown.add(True)
        if self._day_first is not None:
            shown.add(self._day_first)
        if not shown:
            gaps = [np.abs(as_seconds(column, first)[:, None] - self._scene_times) for first in (False, True)]
            as_month, as_day = (np.nan_to_num(gap, nan=np.inf).min(axis=1, initial=np.inf) for gap in gaps)
            if (as_month == as_day).all():
                return False
            shown = {bool(as_day.min() < as_month.min())}
            if all((parsed[as_month != as_day] <= WINDOW).any() for parsed in (as_month, as_day)):
                shown = {False, True}
        if len(shown) > 1:
            raise InputError(
                f"{self.file.path}: its dates could be day or month first; write them as 2024-01-31"
            )
        self._day_first = shown.pop()
        return self._day_first
