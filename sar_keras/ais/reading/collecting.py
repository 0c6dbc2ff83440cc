"""The reports near some scenes, picked out of a file or a folder of any size as it streams past."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from sar_keras.ais.footprint import REACH, WINDOW, Footprint
from sar_keras.ais.reading.files import list_tables, open_table
from sar_keras.ais.reading.nearness import Nearness
from sar_keras.ais.reading.register import Register
from sar_keras.ais.reading.table_reader import Rows, TableReader
from sar_keras.ais.reports import Reports
from sar_keras.ais.tracks import nearest_reports
from sar_keras.datasets.layouts.predictions import are_prediction_columns
from sar_keras.errors import InputError, name_some, require_path
from sar_keras.scenes.points import MAP, PIXEL, names_scenes, no_positions
from sar_keras.utils.console import progress, say
from sar_keras.utils.parallel import read_ahead

# Past this many rows, each vessel keeps only those that are nearest in time to each scene.
ROWS_BEFORE_THINNING = 300_000
MAX_VESSELS = 300_000
ROW = np.dtype(
    [
        *((name, float, 2) for name in ("lonlat", "pixels")),
        *((name, float) for name in ("time", "speed", "course")),
        *((name, int) for name in ("vessel", "file", "line")),
        ("scene", object),
    ]
)


def read_reports(path: Path, flag: str, footprints: list[Footprint]) -> Reports:
    """Refuses a table that has no report near any of the scenes."""
    tables = list_tables(require_path(path, flag))
    collector = _Collector(path, footprints)
    others = []
    for table in tables:
        try:
            file = open_table(table, collector.nearness.scene_times)
        except InputError:
            if len(tables) == 1 or table.suffix.lower() not in (".txt", ".log", ".geojson"):
                raise
            file = None
        if file and tables == [path] and are_prediction_columns(file.header):
            raise InputError(
                f"{path}: holds a model's predictions; once you have checked them, delete its confidence "
                "column"
            )
        is_ours = file and tables != [path] and bool({"box_left", "reason"} & set(file.header))
        if file and not is_ours and (reader := TableReader(file, collector.nearness.scene_times)).has_rows:
            collector.add(reader)
        elif file and tables == [path]:
            raise InputError(f"{path}: has a header but no rows; export it again")
        else:
            others.append(table.name)
    if not any(reader.has_positions for reader in collector.readers):
        if tables == [path]:
            raise no_positions(path)
        raise InputError(f"{path}: holds no CSV, Parquet or NMEA file of positions; check --{flag}")
    if others:
        say(f"Left out {len(others)} file(s) that hold no AIS: {name_some(others, 3)}.")
    return collector.reports()


class _Collector:
    def __init__(self, path: Path, footprints: list[Footprint]) -> None:
        self._path, self._footprints = path, footprints
        self.nearness = Nearness(footprints)
        self._register = Register()
        self.readers: list[TableReader] = []
        self._kept = [np.empty(0, ROW)]
        self._without_position = 0  # rows with no position
        self._thin_at = ROWS_BEFORE_THINNING

    def add(self, reader: TableReader) -> None:
        if reader.has_positions:
            self._check_times(reader)
            self._register.is_timed = reader.is_timed
        self._register.has_ais_types |= reader.has_ais_types
        self.readers.append(reader)
        for rows in progress(read_ahead(reader), f"Reading {reader.file.path.name}", "batch"):
            self._register.tally(rows.columns)
            if reader.has_positions:
                self._keep(reader, rows)

    def reports(self) -> Reports:
        rows = np.concatenate(self._kept)
        is_timed = self._register.is_timed
        self._say_what_was_read()
        if not np.isfinite(rows["pixels"]).any():
            self.nearness.refuse_if_none(self._path)
        for number, reader in enumerate(self.readers):
            own = rows["file"] == number
            rows["speed"][own], rows["course"][own] = reader.motion(rows["speed"][own], rows["course"][own])
        first_rows = dict(zip(rows["vessel"][::-1].tolist(), rows[["file", "line"]][::-1], strict=True))

        def place(vessel: int) -> str:
            file, line = first_rows[vessel]
            return self.readers[file].place(line)

        vessels = self._register.vessels(place)
        is_vessel = np.array([vessel.is_vessel for vessel in vessels], bool)
        if count := np.count_nonzero(~is_vessel):
            say(f"Left out {count} aircraft, base station(s) or aid(s) to navigation.")
        rows = rows[is_vessel[rows["vessel"]]]
        names_its_scenes = any(names_scenes(reader.file.header) for reader in self.readers)
        return Reports(
            path=self._path,
            lonlat=rows["lonlat"].T,
            pixels=rows["pixels"].T,
            scenes=rows["scene"],
            is_tied_to_scenes=names_its_scenes and not is_timed,  # a time says which scene it is of
            is_timed=is_timed,
            times=rows["time"],
            speeds=rows["speed"],
            courses=rows["course"],
            lines=rows["line"],
            vessel_numbers=rows["vessel"],
            vessels=vessels,
            has_labels=any("label" in reader.chosen for reader in self.readers),
            extent=self.nearness.extent,
        )

    def _check_times(self, reader: TableReader) -> None:
        path = reader.file.path
        timeless = [footprint.name for footprint in self._footprints if not footprint.time]
        if reader.is_timed and timeless:
            remedy = "pass --scene_time=2024-01-31T10:16:46Z"
            if len(self._footprints) > 1:
                remedy = "put it in its name, as in 20240131T101646"
            raise InputError(f"{path}: has times, but the time of {timeless[0]} is unknown; {remedy}")
        for other in self.readers:
            if other.has_positions and other.is_timed != reader.is_timed:
                raise InputError(f"{path}: only one of this and {other.file.path} has times; take one out")

    def _keep(self, reader: TableReader, rows: Rows) -> None:
        """A small table is kept whole, so that each of its vessels can be accounted for."""
        keeps_all = reader.file.is_small or PIXEL.keys() <= reader.chosen.keys()
        lonlat = reader.coordinates(rows, MAP)
        # AIS sends a longitude of 181 and a latitude of 91 for no position.
        lonlat[:, ~(np.abs(lonlat[1]) <= 90) | (lonlat[0] == 181) | ~(np.abs(lonlat[0]) <= 360)] = np.nan
        if not PIXEL.keys() <= reader.chosen.keys():
            self._without_position += int(np.isnan(lonlat[0]).sum())
        near = self.nearness.by_place(lonlat)
        if not keeps_all:
            is_near = np.logical_or.reduce(near)
            rows = rows.where(is_near)
            lonlat = lonlat[:, is_near]
            near = near[:, is_near]
        times = reader.seconds(rows)
        if reader.is_timed:
            is_near = np.logical_or.reduce(self.nearness.by_time(near, times)) | keeps_all
            rows = rows.where(is_near)
            lonlat = lonlat[:, is_near]
            times = times[is_near]

        def place(index: int) -> str:
            return reader.place(rows.lines[index])

        kept = np.empty(len(rows), ROW)
        kept["lonlat"] = lonlat.T
        kept["pixels"] = reader.coordinates(rows, PIXEL).T
        kept["time"] = times
        kept["scene"] = reader.texts(rows, "scene")
        kept["speed"], kept["course"] = reader.measures(rows, "speed"), reader.measures(rows, "course")
        kept["file"] = len(self.readers) - 1
        kept["line"] = rows.lines
        kept["vessel"] = self._register.numbers_of(rows.columns, len(rows), place)
        self._kept.append(kept)
        if len(self._register) > MAX_VESSELS:
            raise InputError(
                f"{self._path}: is over the limit of {MAX_VESSELS:,} vessels or points near the scenes; "
                "check that it has an MMSI column, or split it"
            )
        if reader.is_timed and sum(map(len, self._kept)) > self._thin_at:
            self._thin()

    def _thin(self) -> None:
        rows = np.concatenate(self._kept)
        is_kept = np.isfinite(rows["pixels"]).all(axis=1)
        # Every vessel keeps a row, by which a message can name its line.
        is_kept[np.unique(rows["vessel"], return_index=True)[1]] = True
        for footprint in self._footprints:
            is_near = footprint.is_near_time(rows["time"]) & footprint.is_near_place(rows["lonlat"].T)
            near = np.flatnonzero(is_near)
            nearest = nearest_reports(rows["vessel"][near], rows["time"][near] - (footprint.time or 0))
            is_kept[near[nearest[nearest >= 0]]] = True
        self._kept = [rows[is_kept]]
        self._thin_at = ROWS_BEFORE_THINNING + 2 * len(self._kept[0])

    def _say_what_was_read(self) -> None:
        names_by_description = defaultdict(list)
        for reader in self.readers:
            names_by_description[reader.describe()].append(reader.file.path.name)
        for description, names in names_by_description.items():
            say(f"{name_some(names, 1)}: took {description}.")
        for reader in self.readers:
            if broken := reader.file.broken_lines:
                say(f"Left out {len(broken):,} unreadable line(s), the first at {reader.place(broken[0])}.")
        if self._without_position:
            say(
                f"{self._without_position:,} row(s) have no position, and give at most a vessel's type "
                "and length."
            )
        if self.nearness.untimed:
            say(f"Left out {self.nearness.untimed:,} position(s) with no time.")
        if all(reader.file.is_small for reader in self.readers):
            return
        count = self.nearness.in_place
        within = f"{REACH // 1000} km"
        if self._register.is_timed:
            count = self.nearness.in_time
            within = f"{within} and {WINDOW // 60} minutes"
        say(f"Kept the {count:,} report(s) that are within {within} of a scene.")
