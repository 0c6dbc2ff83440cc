"""Runs the detector over a scene, which is read once, a strip at a time."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np

from sar_keras.chips.records import Spacing
from sar_keras.config.options import SearchOptions
from sar_keras.scenes.blobs import Blob, join_pieces
from sar_keras.scenes.cells import CellGrid
from sar_keras.scenes.cfar import MARGIN, find_blobs
from sar_keras.scenes.clutter import BLOCK
from sar_keras.scenes.ghosts import find_ambiguities, find_sidelobes
from sar_keras.scenes.land import Land, SceneLand
from sar_keras.scenes.scene import Scene
from sar_keras.utils.console import progress
from sar_keras.utils.parallel import map_in_threads

TILE = 1536  # in cells, a multiple of the detector's block
PIXELS_PER_READ = 4_000_000
OVERVIEW_SIDE = 1600
KEEN_PFA = 1e-6
CLUTTER = "Clutter"  # the class of the candidates that are no ships


@dataclass(frozen=True)
class Detections:
    positions: np.ndarray  # (ships, 2): row and column in the scene
    boxes: np.ndarray  # (ships, 2, 2): (top, left) and (bottom, right), of its edges
    scores: np.ndarray
    lengths: np.ndarray  # roughly, in metres; NaN where the spacing is unknown
    land: SceneLand | None
    overview: np.ndarray  # the whole scene, small, as the root of its amplitudes
    notes: list[str]  # what was masked and dropped

    def take(self, kept: np.ndarray) -> "Detections":
        of_ships = ("positions", "boxes", "scores", "lengths")
        return replace(self, **{name: getattr(self, name)[kept] for name in of_ships})


def detect_ships(
    scene: Scene, land: Land, pfa: float = SearchOptions.pfa, tile: int = TILE, is_keen: bool = False
) -> Detections:
    """A search that `is_keen` gives candidates, of which a run then throws out the clutter."""
    grid = CellGrid.of(scene.spacing, scene.is_picture, is_keen)
    if is_keen:
        pfa = max(pfa, KEEN_PFA)
    scene_land, land_note = land.of(scene, BLOCK * grid.steps)
    strips = Strips(scene, grid)
    hulls = join_pieces(list(_search(strips, grid, pfa, scene_land, tile)), grid)
    positions = grid.to_pixels(np.reshape([hull.centre for hull in hulls], (-1, 2))).round(1)

    on_land = np.flatnonzero(scene_land.contains(*positions.T)).tolist() if scene_land and hulls else []
    dropped: dict[str, set[int]] = {
        "on land": set(on_land),
        "as sidelobes": find_sidelobes(hulls, grid, scene.is_map_projected),
        "as azimuth ambiguities": find_ambiguities(hulls, _ambiguity_rows(scene, positions) / grid.steps[0]),
    }
    kept = set(range(len(hulls)))
    notes = [land_note]
    for reason, indices in dropped.items():
        if count := len(kept & indices):
            notes.append(f"{count} return(s) dropped {reason}")
        kept -= indices
    if min(scene.shape) < grid.steps.max() * 4:
        notes.append("too thin to hold a ship")
    order = sorted(kept, key=lambda index: tuple(positions[index]))
    return Detections(
        positions[order],
        np.array([hulls[index].box * grid.steps for index in order], int).reshape(-1, 2, 2),
        np.array([hulls[index].score for index in order]),
        np.array([hulls[index].length for index in order]) * (grid.metres or np.nan),
        scene_land,
        strips.overview(),
        notes,
    )


def overview_of(scene: Scene) -> np.ndarray:
    return Strips(scene, CellGrid.of(scene.spacing, scene.is_picture)).overview()


def count_ships(amplitudes: np.ndarray, spacing: Spacing | None) -> int:
    """In an image that is already in memory. Only those count that would stand out in a picture of it."""
    grid = CellGrid.of(spacing, is_picture=True)
    with_data = amplitudes[amplitudes > 0]
    sea = float(np.median(with_data)) if with_data.size else 1.0
    grey = np.minimum(amplitudes * np.float32(20 / sea), 255)
    hulls = join_pieces(list(find_blobs([grid.reduce(grey)], grid, SearchOptions.pfa)), grid)
    return len(hulls) - len(find_sidelobes(hulls, grid, is_map_projected=False))


class Strips:
    """A scene's cells from top to bottom. Each strip leaves a thumbnail for the overview."""

    def __init__(self, scene: Scene, grid: CellGrid) -> None:
        self.shape = np.array(scene.shape) // grid.steps
        self._scene, self._grid = scene, grid
        self._thumbnails: list[np.ndarray] = []
        step = int(grid.steps[0])
        # A power of two, so that strips end where a tiled file's tiles do.
        self._rows = math.lcm(step, 2 ** max(8, int(math.log2(PIXELS_PER_READ / scene.shape[1]))))
        tops = range(0, scene.shape[0] - step + 1, self._rows) if self.shape.all() else range(0)
        self._strips = iter(progress(map_in_threads(self._read, tops), "Searching", "strip", total=len(tops)))

    def next(self) -> list[np.ndarray]:
        """The next strip of each band."""
        bands, thumbnail = next(self._strips)
        self._thumbnails.append(thumbnail)
        return bands

    def overview(self) -> np.ndarray:
        """Reads whatever is left."""
        self._thumbnails += [thumbnail for _, thumbnail in self._strips]
        small = np.vstack(self._thumbnails) if self._thumbnails else np.zeros((1, 1), np.float32)
        return small ** (0.5 / self._grid.power)

    def _read(self, top: int) -> tuple[list[np.ndarray], np.ndarray]:
        height, width = self._scene.shape
        # The detector compares each cell with the sea round it, so calibration would change nothing.
        layers = self._scene.read_uncalibrated(top, 0, min(self._rows, height - top), width)
        bands = [self._grid.reduce(layer) for layer in layers]
        shrink = max(1.0, self.shape.max() / OVERVIEW_SIDE)
        first = top // self._grid.steps[0]
        rows = math.ceil((first + len(bands[0])) / shrink) - math.ceil(first / shrink)
        columns = max(1, round(self.shape[1] / shrink))
        thumbnail = cv2.resize(
            bands[0][:: math.ceil(shrink / 2)], (columns, max(rows, 1)), interpolation=cv2.INTER_AREA
        )
        return bands, thumbnail[:rows]


def _search(strips: Strips, grid: CellGrid, pfa: float, land: SceneLand | None, tile: int) -> Iterator[Blob]:
    def tiles() -> Iterator[tuple[list[list[np.ndarray]], np.ndarray, np.ndarray]]:
        held: list[tuple[int, list[np.ndarray]]] = []  # strips, each with its first row
        next_row = 0
        for top in range(0, strips.shape[0] if strips.shape[1] else 0, tile):
            start, stop = max(top - MARGIN, 0), min(top + tile + MARGIN, strips.shape[0])
            held = [(first, bands) for first, bands in held if first + len(bands[0]) > start]
            while next_row < stop:
                bands = strips.next()
                held.append((next_row, bands))
                next_row += len(bands[0])
            for left in range(0, strips.shape[1], tile):
                columns = slice(max(left - MARGIN, 0), left + tile + MARGIN)
                parts = [
                    [band[max(start - first, 0) : max(stop - first, 0), columns] for band in bands]
                    for first, bands in held
                ]
                yield parts, np.array([start, columns.start]), np.array([top, left])

    def search(job: tuple[list[list[np.ndarray]], np.ndarray, np.ndarray]) -> list[Blob]:
        parts, origin, core = job
        cells = [np.vstack(band) for band in zip(*parts, strict=True)]
        land_corners = None
        if land and land.share:
            top, left = origin // BLOCK
            rows, columns = (math.ceil(side / BLOCK) for side in cells[0].shape)
            land_corners = land.corners[top : top + rows + 1, left : left + columns + 1]
        blobs = (blob.shifted(origin) for blob in find_blobs(cells, grid, pfa, land_corners))
        # A blob belongs to the tile that holds its centre, so one on an edge is found once.
        return [blob for blob in blobs if np.all(blob.centre.round(3) // tile == core // tile)]

    for blobs in map_in_threads(search, tiles()):
        yield from blobs


def _ambiguity_rows(scene: Scene, positions: np.ndarray) -> np.ndarray:
    """NaN where the radar's geometry is unknown."""
    if not scene.annotation or scene.is_map_projected:
        return np.full(len(positions), np.nan)
    return scene.annotation.ambiguity_rows.take(positions[:, 1].astype(int), mode="clip")
