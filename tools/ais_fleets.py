"""Generated fleets in a real Sentinel-1 product's geometry, with their AIS.

Ships are placed by solving the radar's own equations along the annotated orbit, so the truth owes nothing to
the code that is measured against it.
"""

import csv
import shutil
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import rasterio
import scipy
from rasterio import warp

from sar_keras.scenes.coastline import is_land_or_shore
from sar_keras.scenes.sentinel1 import LIGHT_SPEED, Annotation

KNOT = 1852 / 3600
METRES_PER_DEGREE = np.array([110_600.0, 111_320.0])
COUNTS = {"steady": 450, "turning": 150, "anchored": 225}
BERTH_METRES = 400
STRIP = 1024


class Radar:
    def __init__(self, annotation_file: Path) -> None:
        root = ElementTree.parse(annotation_file)
        self.annotation = Annotation.read(annotation_file)
        self.start = self.annotation.first_line_time.timestamp()
        orbits = list(root.iter("orbit"))
        times = [
            datetime.fromisoformat(f"{one.findtext('time')}Z").timestamp() - self.start for one in orbits
        ]
        self._orbit = scipy.interpolate.CubicSpline(
            times, [[float(one.findtext(f"position/{axis}") or 0) for axis in "xyz"] for one in orbits]
        )
        names = ("line", "pixel", "slantRangeTime", "height")
        grid = np.array(
            [[float(one.findtext(name) or 0) for name in names] for one in root.iter("geolocationGridPoint")]
        )
        self._lines = np.unique(grid[:, 0])
        self._columns = [
            scipy.interpolate.CubicSpline(*grid[grid[:, 0] == line][:, [2, 1]].T) for line in self._lines
        ]

    def pixels_of(self, lonlat: np.ndarray, velocities: np.ndarray, seconds: np.ndarray) -> np.ndarray:
        """A target is imaged when its range stands still. Each is at `lonlat` after so many `seconds`."""
        places = _earth_centred(lonlat)
        motions = _earth_centred(moved(lonlat, velocities)) - places
        times = seconds.copy()
        for _ in range(6):
            sight = self._orbit(times) - places - motions * (times - seconds)[:, None]
            closing = self._orbit(times, 1) - motions
            times -= (sight * closing).sum(axis=1) / (closing**2 + sight * self._orbit(times, 2)).sum(axis=1)
        rows = times / self.annotation.line_seconds
        delays = 2 * np.linalg.norm(sight, axis=1) / LIGHT_SPEED
        by_line = np.transpose([columns(delays) for columns in self._columns])
        return np.array(
            [(row, np.interp(row, self._lines, own)) for row, own in zip(rows, by_line, strict=True)]
        )


@dataclass(frozen=True)
class Fleet:
    """Each array has an entry for each ship, as it is when the radar passes."""

    kinds: np.ndarray
    lonlat: np.ndarray
    seconds: np.ndarray  # after the first line
    speeds: np.ndarray
    courses: np.ndarray  # in radians
    turn_rates: np.ndarray
    lengths: np.ndarray
    is_dark: np.ndarray
    pixels: np.ndarray


def moved(lonlat: np.ndarray, metres: np.ndarray) -> np.ndarray:
    """By metres north and east."""
    north, east = (metres / METRES_PER_DEGREE).T
    return lonlat + np.column_stack([east / np.cos(np.radians(lonlat[:, 1])), north])


def make_fleet(radar: Radar, random: np.random.Generator) -> Fleet:
    """Half of those under way are in one lane, 6 km wide. Those at anchor are about 400 m apart."""
    grid = np.array([(point.x, point.y) for point in radar.annotation.grid]).reshape(-1, 21, 2)
    kinds = np.repeat(list(COUNTS), list(COUNTS.values()))
    count = len(kinds)
    is_anchored = kinds == "anchored"
    shares = random.uniform(0.03, 0.97, (count, 2))
    shares[::2, 0] = random.uniform(0.85, 0.88, len(shares[::2]))
    shares[is_anchored] = 0.3, 0.8
    places = shares * (np.array(grid.shape[:2]) - 1)
    lonlat = np.column_stack(
        [scipy.ndimage.map_coordinates(grid[..., axis], places.T, order=1) for axis in (0, 1)]
    )
    berths = BERTH_METRES * np.indices((15, 15)).reshape(2, -1).T + random.uniform(-80, 80, (225, 2))
    lonlat[is_anchored] = moved(lonlat[is_anchored], berths)
    speeds = np.where(is_anchored, 0, random.uniform(2, 25, count) * KNOT)
    courses = random.uniform(0, 2 * np.pi, count)
    # From 3 to 15 degrees a minute.
    turn_rates = (
        np.radians(random.uniform(3, 15, count) / 60) * random.choice([-1, 1], count) * (kinds == "turning")
    )
    lengths = np.exp(random.uniform(np.log(30), np.log(np.where(is_anchored, 200, 350))))
    velocities = speeds[:, None] * _directions(courses)
    seconds = radar.pixels_of(lonlat, 0 * velocities, np.zeros(count))[:, 0] * radar.annotation.line_seconds
    columns = (kinds, lonlat, seconds, speeds, courses, turn_rates, lengths, random.random(count) < 1 / 3)
    pixels = radar.pixels_of(lonlat, velocities, seconds)
    round_about = 1500 * _directions(np.arange(8) * np.pi / 4)
    is_at_sea = ~np.any(
        [is_land_or_shore(*moved(lonlat, step + 0 * lonlat).T) for step in round_about], axis=0
    )
    return Fleet(*(column[is_at_sea] for column in (*columns, pixels)))


def write_reports(
    path: Path, radar: Radar, fleet: Fleet, has_later: bool, random: np.random.Generator
) -> None:
    """One report of up to ten minutes before, and perhaps one of up to ten after. A fifth give no length."""
    count = len(fleet.kinds)
    lengths = np.where(random.random(count) < 0.2, 0, fleet.lengths.round())
    astern = fleet.lengths * random.uniform(0, 0.4, count)  # the antenna
    with path.open("w", newline="") as stream:
        writer = csv.writer(stream)
        writer.writerow(["MMSI", "BaseDateTime", "LAT", "LON", "SOG", "COG", "VesselType", "Length"])
        for side in (-1, 1) if has_later else (-1,):
            after = side * random.uniform(0, 600, count)
            turned = fleet.turn_rates * after
            chords = fleet.speeds * after * np.sinc(turned / (2 * np.pi))
            metres = chords[:, None] * _directions(fleet.courses + turned / 2) + random.normal(
                0, 10, (count, 2)
            )
            places = moved(fleet.lonlat, metres - astern[:, None] * _directions(fleet.courses + turned))
            knots = np.abs(fleet.speeds / KNOT + random.normal(0, 0.15, count)).round(1)
            degrees = (np.degrees(fleet.courses + turned) + random.normal(0, 1, count)).round(1) % 360
            for index in np.flatnonzero(~fleet.is_dark):
                time = datetime.fromtimestamp(round(radar.start + fleet.seconds[index] + after[index]), UTC)
                cells = [*places[index, ::-1].round(5), knots[index], degrees[index], 70, lengths[index]]
                writer.writerow([999_000_000 + index, f"{time:%Y-%m-%dT%H:%M:%S}", *cells])


def write_fleet_product(
    source: Path, folder: Path, radar: Radar, fleet: Fleet, random: np.random.Generator
) -> Path:
    """The real product's XML files, and a band of speckle that holds the fleet."""
    product = Path(shutil.copytree(source, folder / source.name, copy_function=shutil.copyfile))
    product.chmod(0o755)
    (product / "measurement").mkdir()
    height, width = radar.annotation.shape
    reach = 20
    sea = (90 * np.sqrt(random.gamma(4.4, 1 / 4.4, (STRIP, width)))).astype(np.uint16)
    pixels = np.vstack([np.roll(sea, 977 * top, axis=1) for top in range(-(-height // STRIP))])[:height]
    ahead = radar.pixels_of(
        moved(fleet.lonlat, 10 * _directions(fleet.courses)), 0 * fleet.lonlat, fleet.seconds
    )
    axes = ahead - radar.pixels_of(fleet.lonlat, 0 * fleet.lonlat, fleet.seconds)
    for centre, axis, length in zip(fleet.pixels, axes, fleet.lengths, strict=True):
        top, left = centre.astype(int) - reach
        offsets = np.moveaxis(np.indices((2 * reach,) * 2), 0, -1) + np.array([top, left]) - centre
        along, across = np.abs(offsets @ axis), np.abs(offsets @ [axis[1], -axis[0]])
        hull = np.clip(length / 20 + 0.5 - along, 0, 1) * np.clip(length / 130 + 0.5 - across, 0, 1)
        echoes = scipy.ndimage.gaussian_filter(hull * random.gamma(1.5, 150, hull.shape), 0.7)
        window = np.s_[top : top + 2 * reach, left : left + 2 * reach]
        pixels[window] = np.hypot(pixels[window], 90 * np.sqrt(echoes))
    path = product / "measurement" / f"{next(product.glob('annotation/*-vv-*')).stem}.tiff"
    placing = {"gcps": radar.annotation.grid, "crs": "EPSG:4326"}
    with rasterio.open(path, "w", "GTiff", width, height, 1, dtype="uint16", **placing) as dataset:
        dataset.write(pixels, 1)
    return product


def _directions(courses: np.ndarray) -> np.ndarray:
    return np.column_stack([np.cos(courses), np.sin(courses)])


def _earth_centred(lonlat: np.ndarray) -> np.ndarray:
    return np.transpose(warp.transform("EPSG:4979", "EPSG:4978", *lonlat.T, np.zeros(len(lonlat))))
