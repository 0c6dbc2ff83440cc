"""Where a raster's pixels lie on the Earth, by its transform or its control points."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from rasterio import Affine, transform, warp
from rasterio.control import GroundControlPoint
from rasterio.crs import CRS
from rasterio.io import DatasetReader

from sar_keras.chips.records import Spacing

# A sphere is within 0.7% of the ellipsoid, and stored runs hold spacings that were measured on it.
EARTH_RADIUS = 6_378_137.0
# If a projection's metres are this close to the ground's, as UTM's are, they are used unchanged.
TRUE_SCALE = 0.01
WGS84 = "EPSG:4326"


@dataclass(frozen=True)
class Georeference:
    """Whole rows and columns are the centres of pixels."""

    grid: Affine | list[GroundControlPoint]
    crs: CRS

    @classmethod
    def of(cls, dataset: DatasetReader) -> Self | None:
        if dataset.crs is not None and not dataset.transform.is_identity:
            return cls(dataset.transform, dataset.crs)
        points, crs = dataset.gcps
        if not crs or len(points) < 3:
            return None
        if crs.is_geographic:  # or a scene across the antimeridian would span the globe
            points = [
                GroundControlPoint(
                    point.row, point.col, float(longitudes_near(point.x, points[0].x)), point.y
                )
                for point in points
            ]
        return cls(points, crs)

    @classmethod
    def local(cls, spacing: Spacing) -> Self:
        """A grid in metres, with no place on the Earth."""
        return cls(Affine.scale(spacing[1], -spacing[0]), CRS.from_wkt('LOCAL_CS["pixels",UNIT["metre",1]]'))

    @property
    def is_on_earth(self) -> bool:
        return self.crs.is_geographic or self.crs.is_projected

    def to_lonlat(self, rows: ArrayLike, columns: ArrayLike) -> np.ndarray:
        """Longitudes in -180..180 and latitudes, in WGS 84."""
        longitudes, latitudes = warp.transform(self.crs, WGS84, *transform.xy(self.grid, rows, columns))
        return np.array([longitudes_near(longitudes, 0), latitudes])

    def to_pixel(self, longitudes: ArrayLike, latitudes: ArrayLike) -> np.ndarray:
        xs, ys = warp.transform(WGS84, self.crs, longitudes, latitudes)
        if self.crs.is_geographic:
            xs = longitudes_near(xs, transform.xy(self.grid, 0, 0)[0])
        return np.array(transform.rowcol(self.grid, xs, ys, op=np.positive), float) - 0.5

    def to_ground(self, row: float, column: float) -> np.ndarray:
        """The matrix from a step in (row, column) at that place to metres (north, east)."""
        grid = self.grid
        nominal = np.zeros((2, 2))
        if isinstance(grid, Affine):
            nominal = np.array([[grid.e, grid.d], [grid.b, grid.a]]) * self.crs.units_factor[1]
        if not self.is_on_earth:
            return nominal
        longitudes, latitudes = self.to_lonlat([row, row + 1, row], [column, column, column + 1])
        east = longitudes_near(longitudes[1:] - longitudes[0], 0) * math.cos(math.radians(latitudes[0]))
        matrix = EARTH_RADIUS * np.radians([latitudes[1:] - latitudes[0], east])
        stated, true = np.linalg.norm(nominal, axis=0), np.linalg.norm(matrix, axis=0)
        is_true_to_scale = np.allclose(stated, true, rtol=TRUE_SCALE, atol=0) and true.all()
        return matrix * stated / true if is_true_to_scale else matrix

    def as_profile(self) -> dict[str, Any]:
        return {"crs": self.crs, "transform" if isinstance(self.grid, Affine) else "gcps": self.grid}


def spacing_of(to_ground: np.ndarray | None) -> Spacing | None:
    """Metres between rows, and between columns."""
    if to_ground is None:
        return None
    rows, columns = (float(f"{metres:.6g}") for metres in np.linalg.norm(to_ground, axis=0))
    return (rows, columns) if 0 < rows * columns < math.inf else None


def north_up(spacing: Spacing) -> np.ndarray:
    """`to_ground` for an image with no georeference, whose top then stands for north."""
    return np.diag([-spacing[0], spacing[1]])


def longitudes_near(longitudes: ArrayLike, reference: float) -> np.ndarray:
    """The same meridians, within half a turn of `reference`."""
    return np.asarray(longitudes) - 360 * np.round((np.asarray(longitudes) - reference) / 360)
