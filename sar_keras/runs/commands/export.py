"""Writes a finished run's model for another runtime."""

import filecmp
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from sar_keras.chips.layouts import list_dataset
from sar_keras.chips.reading import load_chip
from sar_keras.chips.records import ChipRecord
from sar_keras.config.options import ExportOptions
from sar_keras.errors import InputError
from sar_keras.preparation.prepare import at_run_spacing, prepare_record
from sar_keras.runs.description import RunDescription
from sar_keras.runs.engine import load_classifier
from sar_keras.runs.folder import RunFolder
from sar_keras.runs.trained_model import read_finished
from sar_keras.utils.backend import uses_tensorflow
from sar_keras.utils.console import say
from sar_keras.utils.outputs import claim_file
from sar_keras.utils.storage import clear_leftovers, written_whole

SUFFIXES = {"onnx": ".onnx", "litert": ".tflite"}
MAX_CALIBRATION_CHIPS, MAX_CHECKED_CHIPS, MAX_CHANGED_SHARE = 100, 300, 0.03


def export(run_dir: Path | str, output: Path | str, data_dir: Path | str = "", **options: Any) -> Path:
    """Writes a run's model for another runtime, and returns where.

    Args:
        run_dir: a finished run, which is not changed.
        output: a .onnx or .tflite file, or for `format="serving"` the model's base folder.
        data_dir: with `int8`, the run's chips, if they are not where it was trained from.
        options: the fields of `ExportOptions`.

    Example:
        export("runs/mine", "ships.onnx", format="onnx")
    """
    chosen, output = ExportOptions(**options), Path(output)
    run, folder = read_finished(run_dir), RunFolder(run_dir)
    if chosen.int8 and chosen.format != "onnx":
        raise InputError(f"--int8 is only for --format=onnx; leave it out for {chosen.format}")
    if chosen.format == "serving":
        return _add_version(folder, output)
    suffix = SUFFIXES[chosen.format]
    if output.suffix.lower() != suffix:
        raise InputError(f"{output}: --format={chosen.format} writes a {suffix} file; change one of the two")
    ledger = claim_file(output, "export", "output")
    if not uses_tensorflow():
        raise InputError("the converters need TensorFlow; unset KERAS_BACKEND")
    chips = _int8_chips(run, Path(data_dir) if data_dir else folder.read_data_dir()) if chosen.int8 else None
    content = _convert(folder, run, chosen.format)
    if chips:
        content = _quantize(content, run, *chips)
    with ledger.writing(output.name) as scratch:
        scratch.write_bytes(content)
    say(f"Wrote {output} ({len(content) / 1e6:.0f} MB). It takes {_describe_input(run)}.")
    return output


def _takes_raw_chips(run: RunDescription) -> bool:
    """`maxmedian` has loops and sparse indices that the converters do not know."""
    return run.spec.suppression == "none"


def _describe_input(run: RunDescription) -> str:
    if _takes_raw_chips(run):
        return (
            f"'chips': float32 amplitudes of (batch, height, width, {run.spec.bands}), at the run's spacing"
        )
    return (
        f"'images' of (batch, {', '.join(map(str, run.spec.shape))}) from "
        f"sar_keras.preparation.prepare_chip, since {run.spec.suppression} suppression cannot go inside it"
    )


def _convert(folder: RunFolder, run: RunDescription, kind: str) -> bytes:
    classifier = load_classifier(folder)
    from sar_keras.acceleration.folding import fold
    from sar_keras.export.converters import to_litert, to_onnx
    from sar_keras.export.signatures import build_signatures, trace_network

    network, raw = trace_network(fold(classifier)), _takes_raw_chips(run)
    signatures = build_signatures(network, run.classes, run.spec, run.grain, raw)
    function = signatures["serving_default" if raw else "prepared"]
    return to_onnx(function, run.classes) if kind == "onnx" else to_litert(function, run.classes)


def _int8_chips(run: RunDescription, data_dir: Path) -> tuple[list[ChipRecord], list[ChipRecord]]:
    """Training chips to calibrate on, and chips to check. Test chips come first: they change more easily."""
    found = {record.name: record for record in list_dataset(data_dir, run.recipe).records}
    random = np.random.default_rng(0)

    def shuffled(*parts: str) -> list[ChipRecord]:
        present = [found[one.name] for one in run.records(*parts) if one.name in found]
        return [present[index] for index in random.permutation(len(present))]

    if not (trained := shuffled("train", "validation")):
        raise InputError(f"{data_dir}: has none of the run's training chips; name theirs with --data_dir")
    return trained[:MAX_CALIBRATION_CHIPS], (shuffled("test") + trained[::-1])[:MAX_CHECKED_CHIPS]


def _quantize(
    model: bytes, run: RunDescription, calibration: list[ChipRecord], checked: list[ChipRecord]
) -> bytes:
    from sar_keras.export.quantization import changed_labels, quantize

    def batches(records: Iterable[ChipRecord]) -> Iterator[np.ndarray]:
        for record in records:
            if _takes_raw_chips(run):
                chip = load_chip(record, run.recipe)
                yield at_run_spacing(chip.bands, run.spec, chip.spacing)[None]
            else:
                yield prepare_record(record, run.recipe, run.spec).images[None]

    quantized = quantize(model, batches(calibration))
    changed = changed_labels(model, quantized, batches(checked))
    finding = f"--int8 changes the labels of {changed.sum()} of {len(changed)} chips ({changed.mean():.1%})"
    if changed.mean() > MAX_CHANGED_SHARE:
        raise InputError(f"{finding}, which is over {MAX_CHANGED_SHARE:.0%}; leave it out")
    say(f"{finding}.")
    return quantized


def _add_version(folder: RunFolder, base: Path) -> Path:
    """TF Serving loads the highest number, so no version is replaced while a server may be reading it."""
    if not folder.saved_model.is_dir():
        raise InputError(f"{folder.path}: has no saved_model; repeat the command that made it, to write one")
    entries = [one for one in base.iterdir() if not one.name.startswith(".")] if base.is_dir() else []
    if base.is_file() or not all(
        one.name.isdecimal() and (one / "saved_model.pb").exists() for one in entries
    ):
        raise InputError(f"{base}: holds something other than a model's versions; change --output")
    if base.resolve().is_relative_to(folder.saved_model.resolve()):
        raise InputError(f"{base}: is within the model that would be copied; change --output")
    clear_leftovers(base)
    latest = max(entries, key=lambda one: int(one.name), default=base / "0")
    files = [one.relative_to(folder.saved_model) for one in folder.saved_model.rglob("*") if one.is_file()]
    if len(filecmp.cmpfiles(folder.saved_model, latest, files, shallow=False)[0]) == len(files):
        say(f"{latest} is already this model.")
        return latest
    with written_whole(version := base / str(int(latest.name) + 1)) as scratch:
        shutil.copytree(folder.saved_model, scratch)
    say(f"Wrote {version}; serve it with --model_base_path={base.resolve()}")
    return version
