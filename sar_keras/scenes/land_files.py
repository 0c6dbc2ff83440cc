"""The user's own land: polygons in GeoJSON, or a mask."""

from pathlib import Path

import numpy as np
from rasterio.windows import Window

from sar_keras.chips.amplitudes import has_data
from sar_keras.chips.georeference import longitudes_near
from sar_keras.chips.raster import Raster
from sar_keras.errors import InputError, first_line
from sar_keras.scenes.geojson import read_features
from sar_keras.scenes.scene_file import SceneFile

PIXELS_PER_READ = 8_000_000


class LandPolygons:
    def __init__(self, path: Path) -> None:
        import shapely

        if path.suffix.lower() not in (".geojson", ".json"):
            raise InputError(
                f"{path}: --land reads GeoJSON and masks; convert it, as with ogr2ogr -f GeoJSON"
            )
        geometries = [feature["geometry"] for feature in read_features(path) if feature["geometry"]]
        try:
            self._shapes = [shapely.geometry.shape(geometry) for geometry in geometries]
        except (shapely.errors.ShapelyError, ValueError, KeyError, TypeError, AttributeError) as error:
            raise InputError(f"{path}: has a broken geometry ({first_line(error)}); repair it") from None
        if not any(shape.area for shape in self._shapes):
            raise InputError(f"{path}: has no polygon; --land needs the land's areas, not lines or points")
        self._tree = shapely.STRtree(self._shapes)
        self._bounds = shapely.total_bounds(self._shapes)
        if np.abs(self._bounds).max() > 361:
            raise InputError(f"{path}: is not in degrees; export it in WGS 84 (EPSG:4326)")

    def contains(self, longitudes: np.ndarray, latitudes: np.ndarray) -> np.ndarray:
        import shapely

        inside = np.zeros(len(longitudes), bool)
        for turned in self._turns(longitudes):
            area = shapely.box(turned.min(), latitudes.min(), turned.max(), latitudes.max())
            for index in self._tree.query(area):
                shapely.prepare(self._shapes[index])
                inside |= shapely.intersects_xy(self._shapes[index], turned, latitudes)
        return inside

    def reaches(self, longitudes: np.ndarray, latitudes: np.ndarray) -> bool:
        """Whether any of these places lies within the box round all its polygons."""
        west, south, east, north = self._bounds
        return bool(south <= latitudes.max() and latitudes.min() <= north) and any(
            west <= turned.max() and turned.min() <= east for turned in self._turns(longitudes)
        )

    @staticmethod
    def _turns(longitudes: np.ndarray) -> list[np.ndarray]:
        """The same meridians, for a file that counts from -180 to 180 and for one from 0 to 360."""
        unbroken = longitudes_near(longitudes, longitudes[0])
        return [unbroken - 360, unbroken, unbroken + 360]


class LandImage:
    def __init__(self, path: Path) -> None:
        self.file = SceneFile(path)
        # A mask that is drawn on a transparent background may be drawn in any colour, even black.
        whole = self.file.picture
        self._is_drawn_in_black = bool(whole and whole.has_alpha and not _is_land(whole).any())
        if whole and self._is_drawn_in_black:
            self._is_drawn_in_black = not whole.pixels[..., -1].all()

    def contains(self, pixels: np.ndarray) -> np.ndarray:
        """For (rows, columns) in the mask. What lies outside it is sea."""
        land = np.zeros(pixels.shape[1], bool)
        inside = np.flatnonzero(self.file.holds(pixels))
        rows, columns = np.floor(pixels[:, inside] + 0.5).astype(int)
        strips = rows // max(1, PIXELS_PER_READ // self.file.shape[1])
        for chosen in (strips == strip for strip in np.unique(strips)):
            top, left = rows[chosen].min(), columns[chosen].min()
            window = Window(left, top, columns[chosen].max() + 1 - left, rows[chosen].max() + 1 - top)
            raster = self.file.read(window)
            values = raster.pixels[..., -1] > 0 if self._is_drawn_in_black else _is_land(raster)
            land[inside[chosen]] = values[rows[chosen] - top, columns[chosen] - left]
        return land


def _is_land(raster: Raster) -> np.ndarray:
    """Sea is 0, transparent or without data."""
    values = raster.pixels[..., : 3 if raster.is_colour else 1]
    is_set = values != 0
    if raster.nodata is not None:
        is_set &= values != raster.nodata
    if values.dtype.kind in "if":
        is_set &= has_data(values)
    land = is_set.any(axis=-1)
    if raster.mask is not None:
        land &= raster.mask
    return land & (raster.pixels[..., -1] > 0) if raster.has_alpha else land
