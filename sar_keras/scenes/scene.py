"""A scene of any size, read in windows as a chip is read whole."""

import functools
import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

import numpy as np
from rasterio import Affine
from rasterio.crs import CRS
from rasterio.windows import Window

from sar_keras.chips.arrays import array_raster
from sar_keras.chips.bands import StoredBand, describe_polarisations
from sar_keras.chips.georeference import WGS84, Georeference, north_up, spacing_of
from sar_keras.chips.raster import Raster
from sar_keras.chips.reading import read_amplitudes
from sar_keras.chips.records import Spacing
from sar_keras.errors import InputError
from sar_keras.scenes.control_grid import ControlPointSpline
from sar_keras.scenes.dimap import SnapHeader
from sar_keras.scenes.products import SENTINEL_1, Product
from sar_keras.scenes.scene_bands import SceneReading, select_scene_bands, with_run_scale
from sar_keras.scenes.scene_file import SceneFile
from sar_keras.scenes.sentinel1 import Annotation, Calibration, find_tables
from sar_keras.utils.parallel import map_in_threads

CHIP_METRES = 1000  # the side of the chips that are cut
MIN_CHIP, MAX_CHIP = 64, 1024  # in pixels
UNSCALED_CHIP = 256  # in pixels, if the scene's spacing is unknown
SCALE_NAMES = {"auto": "amplitude", "db": "dB"}


@dataclass
class Scene:
    """Close it once done. Any thread may read from it."""

    product: Product
    reading: SceneReading
    calibrates: bool = True  # whether a Sentinel-1 product's digital numbers become the root of sigma nought
    files: dict[Path, SceneFile] = field(default_factory=dict)  # those that have been opened
    stated_time: datetime | None = None  # the user's, which overrides the product's

    def __post_init__(self) -> None:
        self._sample_of: Callable[[Path], Raster] = functools.cache(lambda path: self._file(path).sample())
        stated = select_scene_bands(self.product, self.reading, self._sample_of)
        self.states_its_scale = all(band.scale != "auto" for band in stated)
        self.bands: list[StoredBand] = with_run_scale(stated, self.reading)
        first, last = self._file(self.bands[0].path), self._file(self.bands[-1].path)
        if first.shape != last.shape:
            raise InputError(f"{first.path}: differs in size from {last.path.name}; give both one grid")
        self.path, self.shape = first.path, first.shape
        # What cannot be read as asked is refused now.
        for band in self.bands:
            read_amplitudes(self._sample_of(band.path), band, self.reading.options.nodata)

    def reread(self, reading: SceneReading, calibrates: bool) -> "Scene":
        """The same scene, with other bands or units. The two share their files."""
        return replace(self, reading=reading, calibrates=calibrates)

    def close(self) -> None:
        for file in self.files.values():
            file.close()

    def read(self, top: int, left: int, rows: int, columns: int) -> np.ndarray:
        """Amplitudes of (rows, columns, bands), which are 0 outside the scene."""
        start, stop = np.maximum([top, left], 0), np.minimum([top + rows, left + columns], self.shape)
        layers = self.read_uncalibrated(*start.tolist(), *(stop - start).tolist())
        amplitudes = np.stack(layers, axis=-1, dtype=np.float32)
        for index, calibration in enumerate(self.calibrations):
            amplitudes[..., index] /= calibration.gains_at(*map(np.arange, start, stop))
        padding = [
            (start[0] - top, top + rows - stop[0]),
            (start[1] - left, left + columns - stop[1]),
            (0, 0),
        ]
        return np.pad(amplitudes, padding) if np.any(padding) else amplitudes

    def read_uncalibrated(self, top: int, left: int, rows: int, columns: int) -> list[np.ndarray]:
        """Each band's amplitudes, perhaps as integers, in a window that lies within the scene."""
        raster_of = functools.cache(lambda path: self.files[path].read(Window(left, top, columns, rows)))
        return [
            read_amplitudes(raster_of(band.path), band, self.reading.options.nodata)[0] for band in self.bands
        ]

    @functools.cached_property
    def annotation(self) -> Annotation | None:
        path, _ = self._tables_of(self.path)
        return Annotation.read(path) if path else None

    @property
    def snap_header(self) -> SnapHeader | None:
        return self.files[self.path].snap_header

    @functools.cached_property
    def calibrations(self) -> list[Calibration]:
        """One for each band, or none."""
        if not self.calibrates or self.bands[0].scale != "amplitude":
            return []
        paths = [self._tables_of(band.path)[1] for band in self.bands]
        if any(paths) and not all(paths):
            raise InputError(f"{self.product.safe_folder}: lacks a calibration file; download it again")
        return [Calibration.read(path) for path in paths if path]

    @functools.cached_property
    def georeference(self) -> Georeference | None:
        own = self.files[self.path].georeference
        if not own and self.annotation and len(self.annotation.grid) >= 3:
            return ControlPointSpline(self.annotation.grid, CRS.from_string(WGS84), self.shape)
        if own and own.is_on_earth and not isinstance(own.grid, Affine):
            return ControlPointSpline(own.grid, own.crs, self.shape)
        return own

    @property
    def is_georeferenced(self) -> bool:
        return bool(self.georeference and self.georeference.is_on_earth)

    @property
    def is_map_projected(self) -> bool:
        """If not, its rows and columns are taken to run along the radar's range and azimuth."""
        is_as_annotated = self.annotation and self.annotation.shape == self.shape
        return self.is_georeferenced and not (
            is_as_annotated or isinstance(self.georeference, ControlPointSpline)
        )

    @property
    def is_simulated(self) -> bool:
        return self._sample_of(self.path).provenance.is_simulated

    @property
    def is_picture(self) -> bool:
        """Whether its amplitudes are the 256 levels of a grey scale."""
        sample = self._sample_of(self.path)
        is_unscaled = sample.scaling is None and self.bands[0].scale in ("auto", "amplitude")
        return is_unscaled and sample.pixels.dtype == np.uint8

    @functools.cached_property
    def spacing(self) -> Spacing | None:
        return spacing_of(self.to_ground(self.shape[0] / 2, self.shape[1] / 2))

    @property
    def chip_shape(self) -> tuple[int, int]:
        if not self.spacing:
            return UNSCALED_CHIP, UNSCALED_CHIP
        rows, columns = np.clip(CHIP_METRES / np.array(self.spacing), MIN_CHIP, MAX_CHIP)
        return 2 * round(rows / 2), 2 * round(columns / 2)

    @property
    def identity(self) -> str:
        """The same whichever of its bands are read, and different for another scene of the same name."""
        if SENTINEL_1.match(self.product.name) and self.product.safe_folder:
            content = self.product.name.encode()  # ESA's names are unique, and a zip is slow to sample
        else:
            content = self._sample_of(min([*self.product.files, *self.product.companions])).pixels.tobytes()
        return hashlib.sha256(content).hexdigest()[:16]

    def time_at(self, row: float) -> datetime | None:
        """When that row was imaged or, if the product does not say, the scene's middle."""
        if self.stated_time:
            return self.stated_time
        if self.annotation:
            return self.annotation.time_at(row)
        return (self.snap_header and self.snap_header.time) or self.product.time

    def to_ground(self, row: float, column: float) -> np.ndarray | None:
        """As `Georeference.to_ground`."""
        if not self.georeference:
            return north_up(spacing) if (spacing := self.reading.options.stated_spacing) else None
        matrix = self.georeference.to_ground(row, column)
        if self.annotation and self.annotation.shape == self.shape:
            # The product's own spacing, so that no chip is resampled over a fraction of a percent.
            return matrix * self.annotation.spacing / np.linalg.norm(matrix, axis=0)
        return matrix

    def holds(self, pixels: np.ndarray) -> np.ndarray:
        """For (rows, columns) of positions."""
        return self.files[self.path].holds(pixels)

    def describe(self) -> str:
        """How it is read, since a wrong scale or band would otherwise go unseen."""
        scale = self.bands[0].scale
        meaning = SCALE_NAMES.get(scale, scale)
        if self.calibrations:
            meaning = "digital numbers, calibrated to sigma nought"
        elif self.product.safe_folder and scale == "amplitude":
            meaning = "digital numbers, not calibrated"
        elif scale != "auto" and not self.states_its_scale:
            meaning += ", as the run's chips were"
        if self.product.scale not in ("", scale):
            meaning += f" by --input_scale, though the product holds {self.product.scale}"
        if self.annotation and self.annotation.shape != self.shape:
            meaning += "; its size is not the annotation's, whose first rows and columns it is taken for"
        polarisations = [band.polarisation for band in self.bands]
        named = f"{describe_polarisations(polarisations)}, " if any(polarisations) else ""
        return f"{named}read as {meaning}"

    def _file(self, path: Path) -> SceneFile:
        if path not in self.files:
            self.files[path] = SceneFile(path)
        return self.files[path]

    def _tables_of(self, measurement: Path) -> tuple[Path | None, Path | None]:
        folder = self.product.safe_folder
        return find_tables(folder, measurement) if folder else (None, None)


def open_scene(product: Product, reading: SceneReading, stated_time: datetime | None = None) -> Scene:
    """Also checks that its bands can be read as asked."""
    if product.pixels is not None:
        in_memory = SceneFile(product.path, array_raster(product.path, product.pixels))
        return Scene(product, reading, files={product.path: in_memory}, stated_time=stated_time)
    # Side by side, as each file of an archive is checked from end to end.
    at_once = product.files[:2] if reading.options.polarisation == "auto" else ()
    files = {file.path: file for file in map_in_threads(SceneFile, at_once)}
    return Scene(product, reading, files=files, stated_time=stated_time)


def chip_corner(position: np.ndarray, shape: tuple[int, int]) -> tuple[int, int]:
    top, left = np.floor(position).astype(int) + 1 - np.array(shape) // 2
    return int(top), int(left)
