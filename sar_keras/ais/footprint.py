"""Where and when a scene was taken, and so which reports are relevant to it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sar_keras.chips.georeference import EARTH_RADIUS, longitudes_near
from sar_keras.scenes.scene import Scene

METRES_PER_DEGREE = np.radians(EARTH_RADIUS)
WINDOW = 3600  # reports are used if they are within this many seconds of a scene
REACH = 46_000  # and within this many metres, which is an hour at 25 knots


@dataclass(frozen=True)
class Footprint:
    name: str
    time: float | None  # of its middle, as Unix time
    # The least and greatest longitude and latitude, with no jump at the antimeridian, if georeferenced.
    corners: np.ndarray | None

    @classmethod
    def of(cls, scene: Scene) -> Self:
        time = scene.time_at(scene.shape[0] / 2)
        corners = None
        if scene.georeference and scene.is_georeferenced:
            rows, columns = np.meshgrid(*(np.linspace(0, side, 5) for side in scene.shape))
            lonlat = scene.georeference.to_lonlat(rows.ravel(), columns.ravel())
            lonlat[0] = longitudes_near(lonlat[0], lonlat[0, 0])
            corners = np.array([lonlat.min(axis=1), lonlat.max(axis=1)])
        return cls(scene.product.name, time.timestamp() if time else None, corners)

    def is_near_place(self, lonlat: np.ndarray, reach: float = REACH) -> np.ndarray:
        if self.corners is None:
            return np.zeros(lonlat.shape[1], bool)
        low, high = widened(self.corners, reach)
        is_near = (low[1] <= lonlat[1]) & (lonlat[1] <= high[1])
        is_near[is_near] = (lonlat[0, is_near] - low[0]) % 360 <= high[0] - low[0]
        return is_near

    def is_near_time(self, seconds: np.ndarray) -> np.ndarray:
        return np.abs(seconds - (self.time or np.nan)) <= WINDOW


def widened(corners: np.ndarray, metres: float) -> np.ndarray:
    latitudes = np.clip(corners[:, 1] + np.array([-metres, metres]) / METRES_PER_DEGREE, -89.9, 89.9)
    degrees = metres / METRES_PER_DEGREE / np.cos(np.radians(np.abs(latitudes).max()))
    return np.column_stack([corners[:, 0] + np.array([-degrees, degrees]), latitudes])
