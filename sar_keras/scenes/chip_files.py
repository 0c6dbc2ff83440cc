"""Writes a chip of a scene as a GeoTIFF that says where it lies and what its pixels are."""

from pathlib import Path

import numpy as np
from rasterio import Affine, transform
from rasterio.crs import CRS

from sar_keras.chips.bands import band_name
from sar_keras.chips.georeference import Georeference
from sar_keras.chips.provenance import SCENE_FLAGS, Provenance
from sar_keras.chips.tiff import write_tiff
from sar_keras.config.settings import as_text
from sar_keras.scenes.orbit import look_at
from sar_keras.scenes.scene import Scene, chip_corner


def read_chip_at(scene: Scene, position: np.ndarray) -> np.ndarray:
    return scene.read(*chip_corner(position, scene.chip_shape), *scene.chip_shape)


def has_data_at(scene: Scene, position: np.ndarray) -> bool:
    chip = read_chip_at(scene, position)[..., 0]
    row, column = np.array(chip.shape) // 2
    return bool(np.ptp(chip) and chip[row - 4 : row + 4, column - 4 : column + 4].any())


def write_chip(path: Path, scene: Scene, position: np.ndarray, box_side: int = 0) -> None:
    polarisations = [band.polarisation for band in scene.bands]
    if len(polarisations) == 2 and not all(polarisations):
        polarisations = ["co", "cross"]  # as --band has them
    georeference = _georeference_of_chip(scene, position)
    provenance = Provenance(
        is_cut=True,
        is_simulated=scene.is_simulated,
        scene_flags=_scene_flags(scene),
        look=look_at(scene, position),
        box_side=box_side,
    )
    write_tiff(
        path,
        read_chip_at(scene, position),
        names=[band_name(polarisation) for polarisation in polarisations],
        provenance=provenance,
        **georeference.as_profile() if georeference else {},
    )


def _scene_flags(scene: Scene) -> dict[str, str]:
    """Those that `detect` will need, to read another such scene alike."""
    flags = {name: as_text(getattr(scene.reading.options, name)) for name in SCENE_FLAGS}
    if flags["input_scale"] == "auto":
        flags["input_scale"] = "" if scene.states_its_scale else "amplitude"
    return {name: value for name, value in flags.items() if value}


def _georeference_of_chip(scene: Scene, position: np.ndarray) -> Georeference | None:
    top, left = chip_corner(position, scene.chip_shape)
    if not scene.georeference:
        return Georeference.local(scene.spacing) if scene.spacing else None
    grid = scene.georeference.grid
    to_ground = scene.to_ground(*position)
    if isinstance(grid, Affine):
        x, y = transform.xy(grid, top, left, offset="ul")
        return Georeference(Affine(grid.a, grid.b, x, grid.d, grid.e, y), scene.georeference.crs)
    if not scene.is_georeferenced or to_ground is None:
        return None
    # Over a chip the grid is straight, so a plane round the ship serves, and needs no control points.
    longitude, latitude = scene.georeference.to_lonlat(*position[:, None])[:, 0].tolist()
    north, east = to_ground @ (np.array([top, left]) - 0.5 - position)
    return Georeference(
        Affine(to_ground[1, 1], to_ground[1, 0], east, to_ground[0, 1], to_ground[0, 0], north),
        CRS.from_dict(proj="aeqd", lon_0=longitude, lat_0=latitude, datum="WGS84"),
    )
