"""Opens a finished run for use."""

from pathlib import Path

import numpy as np

from sar_keras.chips.reading import load_chip
from sar_keras.config.options import InputScale, PixelSpacing, Polarisation, ReadOptions
from sar_keras.config.settings import UNSET, Unset
from sar_keras.errors import ChipError, InputError
from sar_keras.inference.engine import Engine
from sar_keras.inference.examining import record_of
from sar_keras.inference.trained_model import TrainedModel
from sar_keras.preparation.prepare import as_served
from sar_keras.runs.description import RunDescription
from sar_keras.runs.folder import RunFolder


def load_model(
    run_dir: Path | str,
    *,
    input_scale: InputScale | Unset = UNSET,
    band: int | str | Unset = UNSET,
    polarisation: Polarisation | Unset = UNSET,
    nodata: float | Unset | None = UNSET,
    pixel_spacing: PixelSpacing | Unset = UNSET,
) -> TrainedModel:
    """Opens a finished run. It runs no code from the folder.

    The keywords are `predict`'s flags. Those that are not given keep the run's values.

    Args:
        run_dir: the run's folder.

    Example:
        predictions = load_model("runs/mine").classify(["a.tif", "b.tif"])
    """
    overrides = ReadOptions.given_in(locals())
    folder = RunFolder(run_dir)
    run = folder.read_finished()
    run = run.with_spacing(run.options_with(ReadOptions, overrides))
    return TrainedModel(run, folder.path, Engine(folder), overrides)


def read_for_serving(
    run_dir: Path | str,
    path: Path | str,
    *,
    input_scale: InputScale | Unset = UNSET,
    band: int | str | Unset = UNSET,
    polarisation: Polarisation | Unset = UNSET,
    nodata: float | Unset | None = UNSET,
    pixel_spacing: PixelSpacing | Unset = UNSET,
) -> np.ndarray:
    """A file as the run's SavedModel takes it: amplitudes at the run's spacing, in a batch of one.

    The keywords are those of `load_model`.

    Args:
        run_dir: the run's folder, of which only run.json is read.
        path: the chip.

    Example:
        outputs = model.signatures["serving_default"](chips=read_for_serving("runs/mine", "ship.tif"))
    """
    overrides = ReadOptions.given_in(locals())
    run = RunFolder(run_dir).read_description()
    options = run.options_with(ReadOptions, overrides)
    chip = load_chip(record_of(Path(path), options), options)
    try:
        return as_served(chip, run.with_spacing(options).spec)[None]
    except InputError as error:
        raise ChipError(path, str(error)) from None


def spacing_notes(run: RunDescription, options: ReadOptions) -> list[str]:
    if run.spec.spacing or not options.pixel_spacing:
        return []
    return ["The run's own chips stated no spacing, so they too are taken to have --pixel_spacing."]
