"""Tables of positions, as CSV or GeoJSON, and where their rows fall in a scene."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sar_keras.chips.layouts.manifest import LABEL, OPTIONAL
from sar_keras.errors import InputError, require_path
from sar_keras.scenes.geojson import read_features
from sar_keras.scenes.products import Product
from sar_keras.scenes.scene import Scene
from sar_keras.utils.tables import NoHeaderError, Table, find_columns, parse_number, read_table

# With the headers of SNAP's ShipDetections.csv, of xView3 and of AIS exports.
MAP = {
    "longitude": ("longitude", "lon", "long", "lng", "detected_lon", "detect_lon", "longitude_deg"),
    "latitude": ("latitude", "lat", "detected_lat", "detect_lat", "latitude_deg"),
}
PIXEL = {
    "row": ("row", "line", "detected_y", "detect_scene_row", "pixel_y"),
    "column": ("column", "col", "sample", "detected_x", "detect_scene_column", "pixel_x"),
}
OTHERS = {
    "label": (*LABEL["label"], "ship_and_cargo_type", "ais_type"),
    **OPTIONAL,
    "scene": (*OPTIONAL["scene"], "path", "image", "file", "filename"),
    "time": ("time", "timestamp", "basedatetime", "datetime", "time_utc", "date_time_utc", "msgtime"),
}
# No scene reaches this far from its centre, in degrees, and a projection may not be defined further out.
MAX_DEGREES = 20


@dataclass(frozen=True)
class Points:
    table: Table
    lonlat: np.ndarray  # (2, points), NaN where a row has none
    pixels: np.ndarray  # the same, of rows and columns

    def texts(self, column: str) -> list[str]:
        at = self.table.positions.get(column)
        return ["" if at is None else _text(cells[at]) for _, cells in self.table.rows]

    def cells(self, index: int, columns: Iterable[str]) -> dict[str, str]:
        """Those of a row's cells that the table has."""
        positions, row = self.table.positions, self.table.rows[index][1]
        return {name: _text(row[positions[name]]) for name in columns if name in positions}

    def others(self, index: int) -> dict[str, Any]:
        """A row's cells, but for its position."""
        used = {at for name, at in self.table.positions.items() if name in MAP | PIXEL}
        cells = zip(self.table.header, self.table.rows[index][1], strict=False)
        return {name: cell for at, (name, cell) in enumerate(cells) if name and at not in used}

    def place(self, index: int) -> str:
        unit = "feature" if _is_geojson(self.table.path) else "line"
        return f"{self.table.path}, {unit} {self.table.rows[index][0]}"


def read_points(path: Path) -> Points:
    if _is_geojson(require_path(path, "points")):
        table = _features_as_table(path)
    else:
        try:
            table = read_table(path, MAP, PIXEL | OTHERS)
        except NoHeaderError:
            try:
                table = read_table(path, PIXEL, OTHERS)
            except NoHeaderError:
                raise InputError(
                    f"{path}: needs columns headed longitude and latitude, or row and column"
                ) from None
    points = Points(table, *np.full((2, 2, len(table.rows)), np.nan))
    for numbers, name in zip([*points.lonlat, *points.pixels], MAP | PIXEL, strict=True):
        for index, text in enumerate(points.texts(name)):
            try:
                numbers[index] = parse_number(text)
            except ValueError:
                raise InputError(
                    f"{points.place(index)}: {name} {text!r} is not a decimal number; correct it"
                ) from None
    return points


def locate(points: Points, scene: Scene, among: list[Product]) -> np.ndarray:
    """Each point's (row, column) in the scene's grid; NaN where it has none, or is of another scene.

    `among` are all the scenes. A scene column counts only where it names some of them.
    """
    has_map, has_pixels = (bool(np.isfinite(one).all(axis=0).any()) for one in (points.lonlat, points.pixels))
    if has_map and not has_pixels and not scene.is_placed:
        raise InputError(
            f"{scene.path}: is not placed on the map, so {points.table.path} must give row and column"
        )
    names = points.texts("scene")
    is_named = any(_names(name, product) for name in set(names) for product in among)
    by_map = has_map and scene.is_placed
    if has_pixels and not by_map and len(among) > 1 and not is_named:
        raise InputError(
            f"{points.table.path}: gives rows and columns for several scenes; add a scene column"
        )
    pixels = _to_pixels(points.lonlat, scene) if by_map else points.pixels.copy()
    if is_named:
        own = {name for name in set(names) if _names(name, scene.product)}
        pixels[:, [name not in own for name in names]] = np.nan
    return pixels


def seems_swapped(points: Points, scene: Scene) -> bool:
    return scene.is_placed and bool(scene.holds(_to_pixels(points.lonlat[::-1], scene)).any())


def none_inside(points: Points, is_swapped: bool) -> InputError:
    cause = (
        "longitude and latitude seem swapped; exchange them"
        if is_swapped
        else "check that it is of this area"
    )
    return InputError(f"{points.table.path}: none of its points lies in a scene; {cause}")


def _to_pixels(lonlat: np.ndarray, scene: Scene) -> np.ndarray:
    assert scene.placement, "the callers have checked"
    pixels = np.full(lonlat.shape, np.nan)
    longitude, latitude = scene.placement.to_lonlat([scene.shape[0] / 2], [scene.shape[1] / 2])[:, 0]
    east = np.abs((lonlat[0] - longitude + 180) % 360 - 180)
    near = (east < min(MAX_DEGREES / math.cos(math.radians(latitude)), 80)) & (
        np.abs(lonlat[1] - latitude) < MAX_DEGREES
    )
    # AIS sends 181 and 91 for no position.
    if (near := near & (np.abs(lonlat[1]) <= 90)).any():
        pixels[:, near] = scene.placement.to_pixel(*lonlat[:, near])
    return pixels


def _names(cell: str, product: Product) -> bool:
    name = Path(cell.replace("\\", "/")).name.casefold()
    own = [product.name, f"{product.name}.safe", f"{product.name}.zip"]
    for file in product.files:
        own += [file.name, file.stem, file.absolute().parent.name]
    return name in (one.casefold() for one in own)


def _features_as_table(path: Path) -> Table:
    rows = []
    for number, feature in enumerate(read_features(path), 1):
        try:
            geometry, row = feature["geometry"], dict(feature["properties"])
            if feature["id"] is not None:
                row.setdefault("id", feature["id"])
            if geometry:
                longitude, latitude = map(float, geometry["coordinates"][:2])
                row |= {"longitude": longitude, "latitude": latitude}
        except (TypeError, ValueError, KeyError):
            raise InputError(f"{path}, feature {number}: is not a point; --points takes points") from None
        rows.append(row)
    header = list(dict.fromkeys(name for row in rows for name in row))
    cells = [(number, [row.get(name) for name in header]) for number, row in enumerate(rows, 1)]
    return Table(path, header, find_columns(header, MAP | PIXEL | OTHERS), cells)


def _is_geojson(path: Path) -> bool:
    return path.suffix.lower() in (".geojson", ".json")


def _text(cell: Any) -> str:
    return "" if cell is None else str(cell)
