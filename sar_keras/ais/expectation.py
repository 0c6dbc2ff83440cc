"""Which vessels may be in a scene, and where each should appear."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sar_keras.ais.displacement import Geometry, geometries_of
from sar_keras.ais.footprint import METRES_PER_DEGREE, Footprint
from sar_keras.ais.reports import Reports, Vessel
from sar_keras.ais.tracks import Motion, Tracks, nearest_reports
from sar_keras.chips.georeference import longitudes_near
from sar_keras.errors import InputError
from sar_keras.scenes.products import Product
from sar_keras.scenes.scene import Scene

# A vessel is matched only between reports within MAX_GAP seconds of the scene, or from one within MAX_AGE.
MAX_GAP = 1800
MAX_AGE = 720
ASSUMED_METRES = 10.0  # per pixel, in a scene of unknown spacing


@dataclass(frozen=True)
class Frame:
    """Turns a table's coordinates, of shape (..., 2), into a scene's pixels, and into metres north and east.

    In a table of rows and columns, the scene's top stands for north.
    """

    scene: Scene
    is_map: bool

    @property
    def spacing(self) -> np.ndarray:
        return np.array(self.scene.spacing or [ASSUMED_METRES] * 2)

    def metres_from(self, origins: np.ndarray, coordinates: np.ndarray) -> np.ndarray:
        steps = coordinates - origins
        if not self.is_map:
            return steps * self.spacing * [-1, 1]
        east = longitudes_near(steps[..., 0], 0) * np.cos(np.radians(origins[..., 1] + steps[..., 1] / 2))
        return METRES_PER_DEGREE * np.stack([steps[..., 1], east], axis=-1)

    def moved(self, origins: np.ndarray, metres: np.ndarray) -> np.ndarray:
        if not self.is_map:
            return origins + metres / self.spacing * [-1, 1]
        north, east = np.moveaxis(metres / METRES_PER_DEGREE, -1, 0)
        longitudes = origins[..., 0] + east / np.cos(np.radians(origins[..., 1] + north / 2))
        return np.stack([longitudes_near(longitudes, 0), np.clip(origins[..., 1] + north, -90, 90)], axis=-1)

    def to_pixels(self, coordinates: np.ndarray) -> np.ndarray:
        if self.is_map and self.scene.georeference and len(coordinates):
            return self.scene.georeference.to_pixel(*coordinates.T).T
        return coordinates

    def from_pixels(self, pixels: np.ndarray) -> np.ndarray:
        if self.is_map and self.scene.georeference and len(pixels):
            return self.scene.georeference.to_lonlat(*pixels.T).T
        return pixels


@dataclass(frozen=True)
class Expected:
    """Each array has an entry for each vessel."""

    frame: Frame
    vessels: list[Vessel]
    rows: np.ndarray  # in the reports: the one nearest in time
    origins: np.ndarray  # that report's coordinates, from which `motion` is measured
    ages: np.ndarray  # the seconds between that report and the image
    is_recent: np.ndarray
    motion: Motion
    geometries: list[Geometry]
    is_timed: bool
    notes: list[str]

    @cached_property
    def coordinates(self) -> np.ndarray:
        """Where each one really was."""
        return self.frame.moved(self.origins, self.motion.position)

    @cached_property
    def pixels(self) -> np.ndarray:
        """Where each should be imaged or, if several geometries are as likely, where it really was."""
        shares = np.array([geometry.share for geometry in self.geometries])
        if shares.max() <= shares.sum() / 2:
            return self.frame.to_pixels(self.coordinates)
        imaged = replace(self.motion, positions=self.geometries[shares.argmax()].image_of(self.motion)[0])
        return self.frame.to_pixels(self.frame.moved(self.origins, imaged.position))


def expect_vessels(reports: Reports, scene: Scene, among: list[Product], scatter: float) -> Expected:
    """Those in and round the scene. `scatter` is how far a point with no time may be from its ship."""
    frame = Frame(scene, reports.are_by_map(scene))
    footprint = Footprint.of(scene)
    coordinates = (reports.lonlat if frame.is_map else reports.pixels).T
    applies = reports.apply_to(scene, among) & np.isfinite(coordinates).all(axis=1)
    if frame.is_map:
        applies &= footprint.is_near_place(reports.lonlat)
    if not reports.is_timed:
        return _expect_points(reports, frame, coordinates, np.flatnonzero(applies), scatter)

    near = np.flatnonzero(applies & footprint.is_near_time(reports.times))
    seconds = reports.times - (footprint.time or 0)
    nearest = nearest_reports(reports.vessel_numbers[near], seconds[near])
    rows = near[nearest]
    all_seconds = np.where(nearest >= 0, seconds[rows], np.nan)
    # A course means nothing among rows and columns.
    courses = reports.courses[rows] if frame.is_map else np.full(rows.shape, np.nan)
    fixes = coordinates[rows]
    rough_positions = frame.metres_from(coordinates[_nearest_in_time(rows, all_seconds)][:, None], fixes)
    tracks = Tracks(all_seconds, rough_positions, reports.speeds[rows], courses).without_wild_fixes()
    wild_count = np.count_nonzero(np.isnan(tracks.seconds) & (nearest >= 0))
    # The local metric frame is accurate only near its origin, so that must not be an outlier.
    origin_rows = _nearest_in_time(rows, tracks.seconds)
    origins = coordinates[origin_rows]
    tracks = replace(tracks, positions=frame.metres_from(origins[:, None], fixes))

    # Each row of a scene has its own time, so a vessel's rough position is needed to find its time.
    pixels = frame.to_pixels(frame.moved(origins, tracks.motion_at(np.zeros(len(rows))).position))
    times = (scene.time_at(row) for row in pixels[:, 0].clip(0, scene.shape[0]).tolist())
    moments = np.array([time.timestamp() for time in times if time]) - (footprint.time or 0)
    offsets = tracks.seconds - moments[:, None]
    ages = np.fmin.reduce(np.abs(offsets), axis=1)
    is_between = np.all(
        [((side >= 0) & (side <= MAX_GAP)).any(axis=1) for side in (offsets, -offsets)], axis=0
    )
    is_on_map = frame.is_map and len(rows)
    geometries, geometry_note = geometries_of(scene, pixels.T, origins.T if is_on_map else None)
    return Expected(
        frame=frame,
        vessels=[reports.vessels[number] for number in reports.vessel_numbers[origin_rows]],
        rows=origin_rows,
        origins=origins,
        ages=ages,
        is_recent=is_between | (ages <= MAX_AGE),
        motion=tracks.motion_at(moments),
        geometries=geometries,
        is_timed=True,
        notes=[geometry_note, f"{wild_count} wild fix(es) dropped"] if wild_count else [geometry_note],
    )


def _nearest_in_time(rows: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    """Of each vessel's rows, among those whose seconds are not NaN."""
    return rows[np.arange(len(rows)), np.nan_to_num(np.abs(seconds), nan=np.inf).argmin(axis=1)]


def _expect_points(
    reports: Reports, frame: Frame, coordinates: np.ndarray, applying: np.ndarray, scatter: float
) -> Expected:
    numbers, firsts, owners = np.unique(
        reports.vessel_numbers[applying], return_index=True, return_inverse=True
    )
    rows = applying[firsts]
    count = len(numbers)
    steps = frame.metres_from(coordinates[rows][owners], coordinates[applying])
    if len(elsewhere := applying[np.abs(steps).max(axis=1, initial=0) > frame.spacing.max()]):
        line = reports.lines[elsewhere[0]]
        vessel = reports.vessels[reports.vessel_numbers[elsewhere[0]]]
        raise InputError(
            f"{reports.path}, line {line}: MMSI {vessel.mmsi} has several positions; add a time column, or "
            "keep one row"
        )
    return Expected(
        frame=frame,
        vessels=[reports.vessels[number] for number in numbers],
        rows=rows,
        origins=coordinates[rows],
        ages=np.zeros(count),
        is_recent=np.ones(count, bool),
        motion=Motion.of_points(count, scatter),
        geometries=[Geometry(1, np.tile([1.0, 0.0], (count, 1)), np.zeros(count))],
        is_timed=False,
        notes=[],
    )
