"""Which parts of a scene are land, and whether a mask can be right."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import scipy

from sar_keras.chips.georeference import longitudes_near
from sar_keras.chips.raster import CHIP_SUFFIXES
from sar_keras.errors import InputError, require_path
from sar_keras.scenes.land_files import LandImage, LandPolygons
from sar_keras.scenes.scene import Scene

LATTICE = 65  # points a side, between which a scene's coordinates are interpolated

# Takes rows and columns, or longitudes and latitudes, and says which are on land.
OnLand = Callable[[np.ndarray, np.ndarray], np.ndarray]


@dataclass(frozen=True)
class SceneLand:
    contains: OnLand  # for the built-in land, its shore too
    corners: np.ndarray  # whether each corner of the detector's blocks is on land

    @property
    def share(self) -> float:
        return float(self.corners.mean())


class Land:
    """What --land names: coast, none, a GeoJSON file of polygons, or a mask that is not 0 on land.

    It is refused once it has missed, or wholly covered, every one of a command's scenes.
    """

    def __init__(self, land: Path | str, scene_count: int) -> None:
        self._name = str(land)
        self._scenes_left = scene_count
        self._source: LandImage | LandPolygons | None = None
        if self._name not in ("coast", "none"):
            path = require_path(land, "land")
            self._source = LandImage(path) if path.suffix.lower() in CHIP_SUFFIXES else LandPolygons(path)

    def of(self, scene: Scene, block_pixels: np.ndarray) -> tuple[SceneLand | None, str]:
        """The scene's land, and words that say how much that is."""
        if self._name == "none":
            return None, "no land masked"
        if self._name == "coast" and not scene.is_georeferenced:
            return None, "not georeferenced, so no land masked"
        if self._source:
            contains, fault = self._on_own_land(scene, self._source)
            contains_with_shore = contains
        else:
            from sar_keras.scenes import coastline  # here, so that other commands start without Shapely

            lonlat = _lattice_of(scene)
            fault = ""
            contains = _by_pixel(coastline.is_land, lonlat, scene.shape)
            contains_with_shore = _by_pixel(coastline.is_land_or_shore, lonlat, scene.shape)
        edges = (
            np.minimum(np.arange(0, side + step, step), side - 1)
            for side, step in zip(scene.shape, block_pixels, strict=True)
        )
        rows, columns = np.meshgrid(*edges, indexing="ij")
        corners = contains(rows.ravel(), columns.ravel()).reshape(rows.shape)
        land = SceneLand(contains_with_shore, corners)
        if land.share == 1 and self._name == "coast":
            fault = (
                "the built-in coastline calls all of it land; for a river or a small lake, pass --land=none"
            )
        elif land.share == 1:
            fault = f"{self._name} calls all of it land; mark the land and not the sea, which in a mask is 0"
        if fault:
            self._scenes_left -= 1
        if not self._scenes_left:
            raise InputError(f"{scene.path}: {fault}")
        return land, fault or f"{land.share:.1%} masked as land"

    def _on_own_land(self, scene: Scene, source: LandImage | LandPolygons) -> tuple[OnLand, str]:
        """Also says why, if the source misses the scene."""
        if isinstance(source, LandImage):
            georeference = source.file.georeference
            if not (scene.is_georeferenced and georeference and georeference.is_on_earth):
                if source.file.shape != scene.shape:
                    raise InputError(
                        f"{self._name}: is not of the size of {scene.path}; "
                        "for another size, both must be georeferenced"
                    )
                return lambda rows, columns: source.contains(np.array([rows, columns])), ""
        if not scene.is_georeferenced:
            raise InputError(f"{scene.path}: is not georeferenced, so --land must be a mask of its size")

        lonlat = _lattice_of(scene)
        missed = f"{self._name} lies elsewhere; check that it is of this area, or pass --land=none"
        if isinstance(source, LandImage):
            assert georeference
            in_mask = georeference.to_pixel(*lonlat.reshape(2, -1))
            to_mask = _interpolation(in_mask.reshape(lonlat.shape), scene.shape)
            is_met = source.file.holds(in_mask).any() or _lies_within(source, in_mask)
            return lambda rows, columns: source.contains(to_mask(rows, columns)), "" if is_met else missed

        contains = _by_pixel(source.contains, lonlat, scene.shape)
        if source.reaches(*lonlat.reshape(2, -1)):
            return contains, ""
        if source.reaches(*lonlat.reshape(2, -1)[::-1]):
            return contains, f"{self._name} seems to have longitude and latitude swapped; exchange them"
        return contains, missed


def _by_pixel(is_land: OnLand, lonlat: np.ndarray, shape: tuple[int, int]) -> OnLand:
    """Turns a test of longitudes and latitudes into one of rows and columns. `lonlat` is the lattice."""
    to_lonlat = _interpolation(lonlat, shape)

    def contains(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        longitudes, latitudes = to_lonlat(rows, columns)
        return is_land(longitudes_near(longitudes, 0), latitudes)

    return contains


def _lies_within(mask: LandImage, scene_in_mask: np.ndarray) -> bool:
    return bool((scene_in_mask.min(axis=1) < 0).all() and (scene_in_mask.max(axis=1) > mask.file.shape).all())


def _lattice_of(scene: Scene) -> np.ndarray:
    """Longitudes, with no jump at the antimeridian, and latitudes: (2, LATTICE, LATTICE)."""
    assert scene.georeference
    rows, columns = np.meshgrid(*(np.linspace(0, side, LATTICE) for side in scene.shape), indexing="ij")
    longitudes, latitudes = scene.georeference.to_lonlat(rows.ravel(), columns.ravel())
    longitudes = longitudes_near(longitudes, longitudes[0])
    return np.reshape([longitudes, latitudes], (2, LATTICE, LATTICE))


def _interpolation(lattice: np.ndarray, shape: tuple[int, int]) -> Callable[..., np.ndarray]:
    def at(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        places = np.array([rows / shape[0], columns / shape[1]]) * (LATTICE - 1)
        return np.array(
            [scipy.ndimage.map_coordinates(plane, places, order=1, mode="nearest") for plane in lattice]
        )

    return at
