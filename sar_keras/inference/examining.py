"""Everything that is done to a chip before the network sees it: a check, its size, its preparation."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from sar_keras.chips.georeference import spacing_of
from sar_keras.chips.look import Look
from sar_keras.chips.reading import load_chip
from sar_keras.chips.records import ChipRecord
from sar_keras.config.options import ReadOptions
from sar_keras.datasets.layouts import list_inputs
from sar_keras.errors import ChipError, InputError, naming_memory_errors
from sar_keras.preparation import Prepared
from sar_keras.preparation.prepare import prepare_amplitudes
from sar_keras.runs.description import RunDescription
from sar_keras.scenes.detection import count_ships
from sar_keras.sidelobe.hull_size import HullSize, measure_hull

# An image is a scene if it is this many times as wide as the run's chips, and holds this many ships.
SCENE_RATIO = 2.0
SCENE_SHIPS = 4
# It is also a scene, whatever it holds, if it is this many times as wide and has this many pixels a side.
LARGE_RATIO = 8.0
LARGE_SIDE = 2048


@dataclass(frozen=True)
class Examined:
    prepared: Prepared
    size: HullSize | None = None
    polarisations: tuple[str, ...] = ()  # as in `Chip`


def examine(
    bands: np.ndarray, to_ground: np.ndarray | None, run: RunDescription, look: Look | None = None
) -> Examined:
    spacing = spacing_of(to_ground)
    first = np.ascontiguousarray(bands[..., 0])
    usual = run.measured.chip_side if run.measured else 2 * max(run.spec.window)
    ratio = min(np.multiply(first.shape, run.spec.zoom(spacing))) / usual
    is_large = ratio >= LARGE_RATIO and min(first.shape) >= LARGE_SIDE
    if is_large or (ratio >= SCENE_RATIO and count_ships(first, spacing) >= SCENE_SHIPS):
        raise InputError("is a scene, not a chip of one ship; use python -m sar_keras.detect")
    return Examined(
        prepare_amplitudes(bands, run.spec, spacing, look),
        None if to_ground is None else measure_hull(bands, to_ground),
    )


def examine_record(record: ChipRecord, options: ReadOptions, run: RunDescription) -> Examined:
    with naming_memory_errors(record.path):
        chip = load_chip(record, options)
        try:
            examined = examine(chip.bands, chip.to_ground, run, chip.look)
        except InputError as error:
            raise ChipError(record.path, str(error)) from None
    return replace(examined, polarisations=tuple(chip.polarisations))


def record_of(path: Path, options: ReadOptions) -> ChipRecord:
    if path.is_dir():
        raise InputError(f"{path}: is a folder; pass its files, or use predict")
    return list_inputs(path, options).records[0]
