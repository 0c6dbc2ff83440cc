"""Georeferences a scene by its control points, at the water's level.

One polynomial cannot follow a whole Sentinel-1 grid, so this is a thin-plate spline, in a plane that touches
the Earth at the scene. A point on a hill is imaged nearer to the radar than the sea at its foot. That shift,
which grows with the height, is fitted too, and left out for ships.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy
from numpy.typing import ArrayLike
from rasterio import warp
from rasterio.control import GroundControlPoint

from sar_keras.chips.georeference import WGS84, Georeference
from sar_keras.utils.batching import batch_slices

MAX_POINTS = 1000
# How strongly the fit prefers to explain a bend in the grid by a kilometre of height, over the spline.
HEIGHT_WEIGHT = 100.0
INVERSE_STEPS = 8
POSITIONS_AT_ONCE = 4096


@dataclass(frozen=True)
class ControlPointSpline(Georeference):
    grid: list[GroundControlPoint]
    shape: tuple[int, int]

    def to_lonlat(self, rows: ArrayLike, columns: ArrayLike) -> np.ndarray:
        east, north = self._spline(self._scaled(np.column_stack([rows, columns]))).T
        x, y, z = (np.column_stack([east, north, np.ones_like(east)]) @ self._axes).T
        return np.degrees([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))])

    def to_pixel(self, longitudes: ArrayLike, latitudes: ArrayLike) -> np.ndarray:
        """Exact in and near the scene. Further off, it is only as if the grid were straight."""
        wanted = self._in_plane(_directions(longitudes, latitudes))
        origin, down, across = self._spline(np.array([[0, 0], [0.5, 0], [0, 0.5]]))
        to_scaled = np.linalg.pinv(2 * np.array([down - origin, across - origin]))
        scaled = (wanted - origin) @ to_scaled
        near = np.abs(scaled).max(axis=1) < 1.5
        for _ in range(INVERSE_STEPS):
            scaled[near] += (wanted[near] - self._spline(scaled[near])) @ to_scaled
        middle, reach = self._extent
        return (scaled * reach + middle).T

    @cached_property
    def _points(self) -> list[GroundControlPoint]:
        return self.grid[:: math.ceil(len(self.grid) / MAX_POINTS)]

    @cached_property
    def _pixels(self) -> np.ndarray:
        return np.array([(point.row - 0.5, point.col - 0.5) for point in self._points])

    @cached_property
    def _extent(self) -> tuple[np.ndarray, float]:
        """The middle of the scene and its points, and half their longer side."""
        low, high = np.minimum(self._pixels.min(axis=0), 0), np.maximum(self._pixels.max(axis=0), self.shape)
        return (low + high) / 2, float((high - low).max() / 2)

    def _scaled(self, pixels: np.ndarray) -> np.ndarray:
        middle, reach = self._extent
        return (pixels - middle) / reach

    @cached_property
    def _point_directions(self) -> np.ndarray:
        xs, ys = zip(*((point.x, point.y) for point in self._points), strict=True)
        return _directions(*warp.transform(self.crs, WGS84, xs, ys))

    @cached_property
    def _axes(self) -> np.ndarray:
        """Two directions in the plane, and the vertical."""
        up = self._point_directions.mean(axis=0, keepdims=True)
        return np.vstack([np.linalg.svd(up)[2][1:], up / np.linalg.norm(up)])

    def _in_plane(self, directions: np.ndarray) -> np.ndarray:
        local = directions @ self._axes.T
        # The far side of the Earth lands far outside the scene.
        return local[:, :2] / np.maximum(local[:, 2:], 1e-9)

    @cached_property
    def _degree(self) -> int:
        """Of the polynomial that the spline bends: the highest, up to 3, that the points determine."""
        for degree in (3, 2):
            terms = _monomials(self._scaled(self._pixels), degree)
            if (
                len(terms) >= 1.5 * terms.shape[1]
                and np.linalg.matrix_rank(terms, rtol=1e-6) == terms.shape[1]
            ):
                return degree
        return 1

    @cached_property
    def _weights(self) -> np.ndarray:
        scaled = self._scaled(self._pixels)
        count = len(self._points)
        by_height = _monomials(scaled, 2) * _kilometres_above_water(self._points)[:, None]
        basis = self._basis(scaled)
        basis[:, :count] += HEIGHT_WEIGHT * by_height @ by_height.T
        polynomial = basis[:, count:]
        system = np.vstack([basis, np.pad(polynomial.T, ((0, 0), (0, polynomial.shape[1])))])
        values = np.pad(self._in_plane(self._point_directions), ((0, polynomial.shape[1]), (0, 0)))
        return np.linalg.lstsq(system, values)[0]

    def _basis(self, scaled: np.ndarray) -> np.ndarray:
        squares = scipy.spatial.distance.cdist(scaled, self._scaled(self._pixels), "sqeuclidean")
        return np.hstack([squares * np.log(squares + 1e-300), _monomials(scaled, self._degree)])

    def _spline(self, scaled: np.ndarray) -> np.ndarray:
        in_plane = np.empty((len(scaled), 2))
        for rows in batch_slices(len(scaled), POSITIONS_AT_ONCE):
            in_plane[rows] = self._basis(scaled[rows]) @ self._weights
        return in_plane


def _kilometres_above_water(points: list[GroundControlPoint]) -> np.ndarray:
    """The sea has a height of 0. In a scene with none, such as one of a lake, the water lies lowest."""
    heights = np.array([point.z or 0.0 for point in points])
    has_sea = np.count_nonzero(np.abs(heights) < 1) > 1
    return (heights - (0 if has_sea else heights.min())) / 1000


def _directions(longitudes: ArrayLike, latitudes: ArrayLike) -> np.ndarray:
    east, north = np.radians(longitudes), np.radians(latitudes)
    return np.column_stack([np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)])


def _monomials(points: np.ndarray, degree: int) -> np.ndarray:
    rows, columns = (np.vander(axis, degree + 1, increasing=True) for axis in points.T)
    return np.hstack([rows[:, [power]] * columns[:, : degree + 1 - power] for power in range(degree + 1)])
