"""Tells which rows are near a scene in place and in time, and if none is, why not."""

from pathlib import Path

import numpy as np

from sar_keras.ais.footprint import WINDOW, Footprint
from sar_keras.ais.times import format_time
from sar_keras.errors import InputError, name_some
from sar_keras.scenes.points import none_inside


class Nearness:
    def __init__(self, footprints: list[Footprint]) -> None:
        self.footprints = footprints
        self.scene_times = [footprint.time for footprint in footprints if footprint.time]
        self.extent = np.array([[np.inf, np.inf], [-np.inf, -np.inf]])  # as in `Reports`
        # These count the rows that are near in place: all, those near in time too, and those with no time.
        self.in_place = 0
        self.in_time = 0
        self.untimed = 0
        self._first_time = np.inf
        self._last_time = -np.inf
        self._is_swapped = False

    def by_place(self, lonlat: np.ndarray) -> np.ndarray:
        """Whether each row is near each scene: (scenes, rows)."""
        self.extent[0] = np.fmin(self.extent[0], np.fmin.reduce(lonlat, axis=1, initial=np.inf))
        self.extent[1] = np.fmax(self.extent[1], np.fmax.reduce(lonlat, axis=1, initial=-np.inf))
        near = np.array([footprint.is_near_place(lonlat) for footprint in self.footprints])
        self.in_place += int(near.any(axis=0).sum())
        if not self.in_place:
            self._is_swapped |= any(
                footprint.is_near_place(lonlat[::-1]).any() for footprint in self.footprints
            )
        return near

    def by_time(self, near: np.ndarray, times: np.ndarray) -> np.ndarray:
        """Narrows down what `by_place` gave."""
        of_near = times[near.any(axis=0)]
        self._first_time = np.fmin.reduce(of_near, initial=self._first_time)
        self._last_time = np.fmax.reduce(of_near, initial=self._last_time)
        self.untimed += int(np.isnan(of_near).sum())
        near = near & np.array([footprint.is_near_time(times) for footprint in self.footprints])
        self.in_time += int(near.any(axis=0).sum())
        return near

    def refuse_if_none(self, path: Path) -> None:
        """For a table that places its rows only on the map."""
        if not np.isfinite(self.extent).all():
            raise InputError(f"{path}: has no row with a position; check its longitudes and latitudes")
        if without_georeference := [
            footprint.name for footprint in self.footprints if footprint.corners is None
        ]:
            raise InputError(
                f"{without_georeference[0]}: is not georeferenced, so {path} must give row and column"
            )
        if not self.in_place:
            raise none_inside(path, self._is_swapped)
        if not self.in_time and np.isfinite(self._first_time):
            scenes = name_some(map(format_time, self.scene_times), 2)
            raise InputError(
                f"{path}: its reports of this area run from {format_time(self._first_time)} to "
                f"{format_time(self._last_time)}, and none is within {WINDOW // 60} minutes of a scene "
                f"({scenes}); check its day, and that its times are in UTC"
            )
