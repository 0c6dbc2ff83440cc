"""What a Sentinel-1 GRD product's XML files say: its times, geometry and calibration."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Self
from xml.etree import ElementTree

import numpy as np
import scipy
from rasterio.control import GroundControlPoint

from sar_keras.chips.names import polarisation_of
from sar_keras.chips.records import Spacing
from sar_keras.errors import InputError, first_line
from sar_keras.scenes.archives import archive_of, list_members, open_file
from sar_keras.utils.tables import MAX_BYTES

LIGHT_SPEED = 299_792_458


@dataclass(frozen=True)
class Annotation:
    shape: tuple[int, int]
    spacing: Spacing
    first_line_time: datetime
    line_seconds: float
    grid: list[GroundControlPoint]
    # For each column: how many rows up and down the track a target's first azimuth ambiguities lie.
    ambiguity_rows: np.ndarray
    # For each column: a ship is imaged back along the track by this times its speed away from the track.
    displacement_seconds: np.ndarray

    @classmethod
    def read(cls, path: Path) -> Self:
        with _parsed(path) as root:
            image = _child(root, "imageAnnotation/imageInformation")
            shape = int(_number(image, "numberOfLines")), int(_number(image, "numberOfSamples"))
            line_seconds = _number(image, "azimuthTimeInterval")
            width = min(shape[1], 100_000)
            # A line and a pixel of the grid are a pixel's centre, and a control point counts from its corner.
            grid = [
                GroundControlPoint(
                    _number(point, "line") + 0.5,
                    _number(point, "pixel") + 0.5,
                    *(_number(point, name) for name in ("longitude", "latitude", "height")),
                )
                for point in root.iter("geolocationGridPoint")
            ]
            return cls(
                shape,
                (_number(image, "azimuthPixelSpacing"), _number(image, "rangePixelSpacing")),
                datetime.fromisoformat(_text(image, "productFirstLineUtcTime")).replace(tzinfo=UTC),
                line_seconds,
                grid,
                _ambiguity_seconds(root, width) / line_seconds,
                _displacement_seconds(root, width),
            )

    def time_at(self, row: float) -> datetime:
        return self.first_line_time + timedelta(seconds=row * self.line_seconds)


@dataclass(frozen=True)
class Calibration:
    """Sigma nought is the square of a digital number over its gain, which is interpolated from a table."""

    lines: np.ndarray
    pixels: np.ndarray
    gains: np.ndarray  # (lines, pixels)

    @classmethod
    def read(cls, path: Path) -> Self:
        with _parsed(path) as root:
            vectors = list(root.iter("calibrationVector"))
            pixels = _numbers(_child(root, ".//calibrationVector"), "pixel")
            gains = np.array(
                [
                    np.interp(pixels, _numbers(vector, "pixel"), _numbers(vector, "sigmaNought"))
                    for vector in vectors
                ]
            )
            if not (np.isfinite(gains) & (gains > 0)).all():
                raise ValueError("a sigmaNought is not positive")
            return cls(np.array([_number(vector, "line") for vector in vectors]), pixels, gains)

    def gains_at(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Of shape (rows, columns)."""
        places = np.meshgrid(
            np.interp(rows, self.lines, np.arange(len(self.lines))),
            np.interp(columns, self.pixels, np.arange(len(self.pixels))),
            indexing="ij",
        )
        return scipy.ndimage.map_coordinates(self.gains, places, np.float32, order=1, mode="nearest")


def find_tables(safe_folder: Path, measurement: Path) -> tuple[Path | None, Path | None]:
    """A measurement file's annotation and calibration, each if the product has it."""
    archive = archive_of(measurement)
    files = list_members(archive) if archive else sorted(safe_folder.glob("annotation/**/*.xml"))
    own = [
        file
        for file in files
        if file.suffix == ".xml" and polarisation_of(file.name) == polarisation_of(measurement.name)
    ]
    annotations = (file for file in own if file.parent == safe_folder / "annotation")
    calibrations = (
        file
        for file in own
        if file.parent == safe_folder / "annotation" / "calibration" and file.name.startswith("calibration")
    )
    return next(annotations, None), next(calibrations, None)


def _ambiguity_seconds(root: ElementTree.Element, width: int) -> np.ndarray:
    """An ambiguity's Doppler is one pulse rate off, so it focuses that over the azimuth FM rate away.

    NaN where the annotation does not say.
    """
    pulse_rates = np.full(width, np.nan)
    of_swath = {
        _text(downlink, "swath"): _number(downlink, "prf") for downlink in root.iter("downlinkInformation")
    }
    if len(of_swath) == 1:
        pulse_rates[:] = next(iter(of_swath.values()))
    for swath in root.iter("swathMerge"):
        for bounds in swath.iter("swathBounds"):
            first, last = (int(_number(bounds, name)) for name in ("firstRangeSample", "lastRangeSample"))
            pulse_rates[first : last + 1] = of_swath.get(_text(swath, "swath"), np.nan)
    fm_rate = root.find(".//azimuthFmRate")
    if fm_rate is None:
        return np.full(width, np.nan)
    # Products of before 2016 list the polynomial's terms one by one.
    if fm_rate.find("c0") is None:
        terms = _numbers(fm_rate, "azimuthFmRatePolynomial")
    else:
        terms = np.array([_number(fm_rate, name) for name in ("c0", "c1", "c2")])
    delays = _for_each_column(root, "slantRangeTime", width) - _number(fm_rate, "t0")
    return pulse_rates / np.abs(np.polynomial.polynomial.polyval(delays, terms))


def _displacement_seconds(root: ElementTree.Element, width: int) -> np.ndarray:
    """The slant range over the satellite's speed, times the sine of the incidence. NaN if unknown."""
    velocity = root.find(".//orbit/velocity")
    speed = 0 if velocity is None else np.linalg.norm([_number(velocity, axis) for axis in "xyz"])
    slant_ranges = _for_each_column(root, "slantRangeTime", width) * LIGHT_SPEED / 2
    incidences = np.radians(_for_each_column(root, "incidenceAngle", width))
    return slant_ranges * np.sin(incidences) / (speed or np.nan)


def _for_each_column(root: ElementTree.Element, name: str, width: int) -> np.ndarray:
    """A value of the geolocation grid, which hardly changes along the track. NaN if the grid lacks it."""
    if root.find(f".//geolocationGridPoint/{name}") is None:
        return np.full(width, np.nan)
    points = root.iter("geolocationGridPoint")
    columns, values = np.transpose(
        sorted((_number(point, "pixel"), _number(point, name)) for point in points)
    )
    return np.interp(np.arange(width), columns, values)


@contextmanager
def _parsed(path: Path) -> Iterator[ElementTree.Element]:
    with open_file(path) as stream:
        content = stream.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise InputError(f"{path}: is over the limit of {MAX_BYTES // 10**6} MB; download the product again")
    try:
        yield ElementTree.fromstring(content)
    except (ElementTree.ParseError, ValueError, OverflowError, LookupError) as error:
        raise InputError(f"{path}: is damaged ({first_line(error)}); download the product again") from None


def _child(parent: ElementTree.Element, name: str) -> ElementTree.Element:
    if (child := parent.find(name)) is None:
        raise ValueError(f"it has no {name.rpartition('/')[2]}")
    return child


def _text(parent: ElementTree.Element, name: str) -> str:
    return (_child(parent, name).text or "").strip()


def _number(parent: ElementTree.Element, name: str) -> float:
    if not np.isfinite(number := float(_text(parent, name))):
        raise ValueError(f"its {name} is {number}")
    return number


def _numbers(parent: ElementTree.Element, name: str) -> np.ndarray:
    return np.array(_text(parent, name).split(), float)
