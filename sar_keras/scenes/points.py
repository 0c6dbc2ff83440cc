"""Tables of positions, as CSV or GeoJSON, and where their rows fall in a scene."""

import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sar_keras.datasets.layouts.manifest import OPTIONAL
from sar_keras.errors import InputError, name_some, require_path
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
SCENE = {"scene": (*OPTIONAL["scene"], "path", "image", "file", "filename")}
# What SNAP adds to the name of a scene that it has processed.
SNAP_STEPS = re.compile(r"(_(orb|nr|tnr|bdr|cal|spk|ml|tf|tc|ec|db|msk))+$")
# No scene reaches this far from its centre, in degrees, and a projection may not be defined further out.
MAX_DEGREES = 20


@dataclass(frozen=True)
class Positions:
    path: Path
    lonlat: np.ndarray  # (2, rows), NaN where a row has none
    pixels: np.ndarray  # the same, of rows and columns
    scenes: np.ndarray  # the scene that each row names, or an empty text
    is_tied_to_scenes: bool  # whether even a map position applies only to the scene that its row names

    def are_by_map(self, scene: Scene) -> bool:
        """Whether longitude and latitude locate them in the scene. If not, rows and columns do."""
        has_map, has_pixels = (
            np.isfinite(coordinates).all(axis=0).any() for coordinates in (self.lonlat, self.pixels)
        )
        if has_map and not has_pixels and not scene.is_georeferenced:
            raise InputError(f"{scene.path}: is not georeferenced, so {self.path} must give row and column")
        return bool(has_map and scene.is_georeferenced)

    def apply_to(self, scene: Scene, among: list[Product]) -> np.ndarray:
        """A mask of the rows that do not name another scene. `among` are all the command's scenes."""
        names = set(self.scenes.tolist()) - {""}
        by_map = self.are_by_map(scene)
        products_of = {name: _products_named(name, among) for name in names}
        if any(products_of.values()):
            return np.isin(self.scenes, [name for name in names if scene.product in products_of[name]])
        if names and (self.is_tied_to_scenes or not by_map):
            raise InputError(
                f"{self.path}: is of other scenes ({name_some(sorted(names), 3)}) than {scene.product.name}; "
                "give those, or delete the column that names them"
            )
        if not by_map and len(among) > 1 and np.isfinite(self.pixels).any():
            raise InputError(f"{self.path}: gives rows and columns for several scenes; add a scene column")
        return np.ones(len(self.scenes), bool)


@dataclass(frozen=True)
class Points(Positions):
    table: Table

    def others(self, index: int) -> dict[str, Any]:
        """A row's cells, but for its position."""
        used = {at for name, at in self.table.positions.items() if name in MAP | PIXEL}
        cells = zip(self.table.header, self.table.rows[index][1], strict=False)
        return {name: cell for at, (name, cell) in enumerate(cells) if name and at not in used}


def read_points(path: Path) -> Points:
    if is_geojson(require_path(path, "points")):
        table = features_as_table(path)
    else:
        try:
            table = read_table(path, MAP, PIXEL | SCENE)
        except NoHeaderError:
            try:
                table = read_table(path, PIXEL, SCENE)
            except NoHeaderError:
                raise no_positions(path) from None

    def texts(name: str) -> list[str]:
        at = table.positions.get(name)
        return ["" if at is None or cells[at] is None else str(cells[at]) for _, cells in table.rows]

    lonlat, pixels = np.full((2, 2, len(table.rows)), np.nan)
    for numbers, name in zip([*lonlat, *pixels], MAP | PIXEL, strict=True):
        for index, text in enumerate(texts(name)):
            try:
                numbers[index] = parse_coordinate(name, text)
            except ValueError as error:
                unit = "feature" if is_geojson(path) else "line"
                raise InputError(f"{path}, {unit} {table.rows[index][0]}: {error}") from None
    return Points(path, lonlat, pixels, np.array(texts("scene"), object), names_scenes(table.header), table)


def parse_coordinate(name: str, text: str) -> float:
    """Of a column in MAP or PIXEL. Raises ValueError, with the reason."""
    if name in PIXEL and re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
        raise ValueError(f"{name} {text!r} could be a decimal or in thousands; write it without the comma")
    try:
        return parse_number(text)
    except ValueError:
        raise ValueError(f"{name} {text!r} is not a decimal number; correct it") from None


def names_scenes(header: list[str]) -> bool:
    """A column such as `file` or `product` may name anything."""
    return bool(find_columns(header, {"scene": ("scene", "scene_id", "scene_name", "product_id")}))


def locate(points: Points, scene: Scene, among: list[Product]) -> np.ndarray:
    """Each point's (row, column) in the scene's grid; NaN where it has none, or is of another scene."""
    pixels = _to_pixels(points.lonlat, scene) if points.are_by_map(scene) else points.pixels
    return np.where(points.apply_to(scene, among), pixels, np.nan)


def seems_swapped(points: Positions, scene: Scene) -> bool:
    return scene.is_georeferenced and bool(scene.holds(_to_pixels(points.lonlat[::-1], scene)).any())


def no_positions(path: Path) -> InputError:
    return InputError(f"{path}: needs columns headed longitude and latitude, or row and column")


def none_inside(path: Path, is_swapped: bool) -> InputError:
    cause = (
        "longitude and latitude seem swapped; exchange them"
        if is_swapped
        else "check that it is of this area"
    )
    return InputError(f"{path}: none of its points lies in a scene; {cause}")


def _to_pixels(lonlat: np.ndarray, scene: Scene) -> np.ndarray:
    assert scene.georeference, "the callers have checked"
    pixels = np.full(lonlat.shape, np.nan)
    longitude, latitude = scene.georeference.to_lonlat([scene.shape[0] / 2], [scene.shape[1] / 2])[:, 0]
    east = np.abs((lonlat[0] - longitude + 180) % 360 - 180)
    near = (east < min(MAX_DEGREES / math.cos(math.radians(latitude)), 80)) & (
        np.abs(lonlat[1] - latitude) < MAX_DEGREES
    )
    # AIS sends 181 and 91 for no position.
    if (near := near & (np.abs(lonlat[1]) <= 90)).any():
        pixels[:, near] = scene.georeference.to_pixel(*lonlat[:, near])
    return pixels


def _products_named(cell: str, among: list[Product]) -> list[Product]:
    """Those of that very name or, if there is none, of that name before or after SNAP's processing."""
    name = Path(cell.replace("\\", "/")).name.casefold()
    if exact := [product for product in among if name in _names_of(product)]:
        return exact
    unprocessed = SNAP_STEPS.sub("", re.sub(r"(\.safe|\.zip|\.tiff?|\.dim)+$", "", name))
    return [product for product in among if SNAP_STEPS.sub("", product.name.casefold()) == unprocessed]


def _names_of(product: Product) -> list[str]:
    names = [product.name, f"{product.name}.safe", f"{product.name}.zip"]
    for file in product.files:
        names += [file.name, file.stem, file.absolute().parent.name]
    return [name.casefold() for name in names]


def features_as_table(path: Path) -> Table:
    rows = []
    for number, feature in enumerate(read_features(path), 1):
        try:
            geometry = feature["geometry"]
            row = dict(feature["properties"])
            if feature["id"] is not None:
                row.setdefault("id", feature["id"])
            if geometry:
                longitude, latitude = map(float, geometry["coordinates"][:2])
                row |= {"longitude": longitude, "latitude": latitude}
        except (TypeError, ValueError, KeyError):
            raise InputError(f"{path}, feature {number}: is not a point; give each feature one") from None
        rows.append(row)
    header = list(dict.fromkeys(name for row in rows for name in row))
    cells = [(number, [row.get(name) for name in header]) for number, row in enumerate(rows, 1)]
    return Table(path, header, find_columns(header, MAP | PIXEL | SCENE), cells)


def is_geojson(path: Path) -> bool:
    return path.suffix.lower() in (".geojson", ".json")
