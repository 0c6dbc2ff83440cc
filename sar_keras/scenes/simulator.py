"""A simulated scene with its AIS table, for the demo and for tests."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
from rasterio import Affine
from rasterio.crs import CRS

from sar_keras.chips.georeference import Georeference
from sar_keras.chips.tiff import write_tiff
from sar_keras.datasets.simulator import SHIP_TYPES, SIMULATED, simulate_chip, simulate_sea
from sar_keras.errors import InputError
from sar_keras.utils.outputs import claim_folder
from sar_keras.utils.storage import holds_anything, write_csv

TIME = datetime(2024, 5, 17, 6, 30, tzinfo=UTC)
# Open water in the Bay of Biscay, at 3 m per pixel.
GEOREFERENCE = Georeference(Affine(3, 0, 300_000, 0, -3, 5_060_000), CRS.from_epsg(32630))
AIS_TYPES = {"Carrier": 70, "Fishing": 30, "Tanker": 80}
CELL = 256
CHIP = 128
GAIN = 1000
DISPLACEMENT_SECONDS = 70


def write_simulated_scene(
    output_dir: Path | str, seed: int = 0, cells: int = 9, dark: int = 0
) -> tuple[Path, Path]:
    """Writes a georeferenced scene and its ais.csv into a new folder, and returns the two paths.

    Args:
        output_dir: the folder.
        seed: decides the ships.
        cells: the scene is this many cells of 256 pixels across, with a ship in each.
        dark: how many of the ships send no AIS.

    Example:
        scene, table = write_simulated_scene("demo")
    """
    scene, table = Path(output_dir, f"simulated_{TIME:%Y%m%dT%H%M%S}.tif"), Path(output_dir, "ais.csv")
    if holds_anything(Path(output_dir)) and not scene.exists():
        raise InputError(f"{output_dir}: already holds something else; use a new --output_dir")
    ledger = claim_folder(Path(output_dir), "simulate", [scene.name, table.name])
    random = np.random.default_rng(seed)
    # Each seed has other ships, which must not pass for the same vessels.
    first_mmsi = 999_000_001 + seed * cells**2 % 990_000
    silent = np.random.default_rng([seed, 1]).permutation(cells**2)[:dark]
    amplitudes = np.abs(simulate_sea(random, cells * CELL))
    reports = []
    for number, cell in enumerate(np.ndindex(cells, cells)):
        label = random.choice(list(SHIP_TYPES))
        top, left = CELL * np.array(cell) + random.integers(8, CELL - CHIP - 8, 2)
        place = np.s_[top : top + CHIP, left : left + CHIP]
        amplitudes[place] = np.hypot(amplitudes[place], simulate_chip(label, random, CHIP).ship_alone)
        position = np.array([top + random.uniform(-10, 10), left]) + CHIP / 2
        velocity = random.normal(0, 1, 2)
        # A ship that moves east is imaged to the south of where it is.
        position[0] -= DISPLACEMENT_SECONDS * velocity[1]
        for seconds in (-random.integers(20, 200), random.integers(20, 200)):
            row, column = position + seconds * velocity
            longitude, latitude = GEOREFERENCE.to_lonlat([row], [column]).ravel().round(6)
            time = TIME + timedelta(seconds=int(seconds))
            if number not in silent:
                mmsi = first_mmsi + number
                code = AIS_TYPES[label]
                reports.append([mmsi, f"{time:%Y-%m-%dT%H:%M:%S}", latitude, longitude, code])
    pixels = (GAIN * amplitudes).clip(1, 65535).astype(np.uint16)
    with ledger.writing(scene.name) as scratch:
        write_tiff(scratch, pixels, provenance=SIMULATED, **GEOREFERENCE.as_profile())
    with ledger.writing(table.name) as scratch:
        write_csv(scratch, ["MMSI", "BaseDateTime", "LAT", "LON", "VesselType"], reports)
    return scene, table
