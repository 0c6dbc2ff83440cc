"""The row that `detect` writes for each ship: its place, time and size, and with a run its type."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from sar_keras.chips.georeference import spacing_of
from sar_keras.chips.look import Look
from sar_keras.errors import InputError
from sar_keras.inference.examining import Examined
from sar_keras.inference.prediction_table import SIZE_COLUMNS, prediction_cells, size_cells
from sar_keras.inference.trained_model import TrainedModel
from sar_keras.preparation.prepare import cut_window, prepare_amplitudes
from sar_keras.reports.scene_page import MAX_PICTURED, ship_picture
from sar_keras.scenes.chip_files import read_chip_at
from sar_keras.scenes.orbit import look_at
from sar_keras.scenes.scene import Scene, chip_corner
from sar_keras.sidelobe.hull_size import measure_hull
from sar_keras.utils.console import progress
from sar_keras.utils.parallel import map_in_threads

BOX_COLUMNS = ("box_left", "box_top", "box_right", "box_bottom")
COLUMNS = (
    "path",
    "row",
    "column",
    "longitude",
    "latitude",
    "score",
    *SIZE_COLUMNS,
    "id",
    "time",
    *BOX_COLUMNS,
)


def box_cells(box: np.ndarray) -> dict[str, int]:
    return dict(zip(BOX_COLUMNS, box[:, ::-1].ravel().tolist(), strict=True))


def chip_shape_for(scene: Scene, model: TrainedModel | None) -> tuple[int, int]:
    """What `cut` would cut, or more where the run looks further. Refuses a scene that the run cannot take."""
    if not model:
        return scene.chip_shape
    spec = model.description.spec
    try:
        windows = [view.window_at(scene.spacing) for view in spec.views]
        speckle_window = spec.speckle_side / np.array(spec.zoom(scene.spacing))
        needed = np.maximum(np.max(windows, axis=0), speckle_window)
        prepare_amplitudes(np.ones((8, 8, len(scene.bands))), spec, scene.spacing)
    except InputError as error:
        raise InputError(f"{scene.path}: {error}") from None
    rows, columns = (
        max(own, 2 * math.ceil(side / 2)) for own, side in zip(scene.chip_shape, needed, strict=True)
    )
    return rows, columns


def describe_ships(
    scene: Scene,
    searched: Scene,
    positions: np.ndarray,
    shape: tuple[int, int],
    model: TrainedModel | None,
    nearest: int,
) -> tuple[list[dict[str, Any]], list[str]]:
    """Each ship's row, and the pictures of the first ones.

    Args:
        scene: as the run reads it.
        searched: the same scene, in the bands that ships were sought in.
        positions: (ships, 2).
        shape: that of their chips.
        model: gives each its type.
        nearest: how many of the nearest training chips to list.
    """
    rows = _placed_rows(scene, positions)
    pictures = [""] * min(len(rows), MAX_PICTURED)
    # In order of rows, so that a file that is stored in strips is decoded once.
    order = np.argsort(positions[:, 0], kind="stable").tolist()
    polarisations = tuple(band.polarisation for band in scene.bands)

    def examine(job: tuple[int, np.ndarray | None, Look | None]) -> Examined | str | None:
        index, to_ground, look = job
        chip = scene.read(*chip_corner(positions[index], shape), *shape)
        own = cut_window(chip, scene.chip_shape)
        size = None
        problem = "is blank: the scene has no data there" if np.ptp(chip) == 0 else ""
        if to_ground is not None:
            size = measure_hull(own, to_ground, may_be_empty=True)
            if not size and len(searched.bands) > len(scene.bands):
                own = read_chip_at(searched, positions[index])
                if size := measure_hull(own, to_ground, may_be_empty=True):
                    problem = "shows only in the polarisation that the run does not take"
        rows[index] |= size_cells(size)
        if index < len(pictures):
            pictures[index] = ship_picture(own)
        if problem:
            return problem
        if not model:
            return None
        prepared = prepare_amplitudes(chip, model.description.spec, spacing_of(to_ground), look)
        return Examined(prepared, polarisations=polarisations)

    aligns_look = model and model.description.spec.aligns_look
    jobs = (
        (index, scene.to_ground(*positions[index]), look_at(scene, positions[index]) if aligns_look else None)
        for index in progress(order, "Measuring", "ship")
    )
    outcomes: Iterator[Any] = map_in_threads(examine, jobs)
    for index, outcome in zip(
        order, model.classify_stream(outcomes, nearest) if model else outcomes, strict=True
    ):
        if model:
            rows[index] |= prediction_cells(model.description.classes, outcome, nearest)
    return rows, pictures


def _placed_rows(scene: Scene, positions: np.ndarray) -> list[dict[str, Any]]:
    places = [(None, None)] * len(positions)
    if scene.georeference and scene.is_georeferenced and len(positions):
        places = scene.georeference.to_lonlat(*positions.T).T.round(7).tolist()
    rows = []
    for (row, column), (longitude, latitude) in zip(positions.tolist(), places, strict=True):
        time = scene.time_at(row)
        cells = {
            "path": str(scene.path),
            "row": row,
            "column": column,
            "longitude": longitude,
            "latitude": latitude,
            "time": f"{time:%Y-%m-%dT%H:%M:%SZ}" if time else None,
        }
        rows.append(dict.fromkeys(COLUMNS) | cells)
    return rows
