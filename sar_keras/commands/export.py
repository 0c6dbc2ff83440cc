"""Writes a finished run's model for another runtime."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from sar_keras.chips.reading import load_chip
from sar_keras.chips.records import ChipRecord
from sar_keras.config.options import (
    ExportFormat,
    ExportOptions,
)
from sar_keras.datasets.layouts import list_dataset
from sar_keras.errors import InputError
from sar_keras.export.formats import unsupported_suppression
from sar_keras.export.serving import add_version
from sar_keras.inference.engine import load_classifier
from sar_keras.preparation.prepare import as_served, prepare_record
from sar_keras.runs.description import RunDescription
from sar_keras.runs.folder import RunFolder
from sar_keras.utils.backend import uses_tensorflow
from sar_keras.utils.batching import NamedArrays
from sar_keras.utils.console import say
from sar_keras.utils.outputs import claim_file

SUFFIXES = {"onnx": ".onnx", "litert": ".tflite"}
MAX_CALIBRATION_CHIPS = 100
MAX_CHECKED_CHIPS = 300
MAX_CHANGED_SHARE = 0.03


def export(
    run_dir: Path | str,
    output: Path | str,
    data_dir: Path | str = "",
    *,
    format: ExportFormat = "onnx",
    int8: bool = False,
) -> Path:
    """Writes a run's model for another runtime, and returns where.

    Args:
        run_dir: a finished run, which is not changed.
        output: a .onnx or .tflite file, or for `format="serving"` the model's base folder.
        data_dir: with `int8`, the run's chips, if they are not where it was trained from.
        format: the runtime that will load the model.
        int8: for onnx, makes the convolutions 8-bit.

    Example:
        export("runs/mine", "ships.onnx", format="onnx")
    """
    chosen = ExportOptions(format=format, int8=int8)
    output = Path(output)
    folder = RunFolder(run_dir)
    run = folder.read_finished()
    if chosen.int8 and chosen.format != "onnx":
        raise InputError(f"--int8 is only for --format=onnx; leave it out for {chosen.format}")
    if chosen.format == "serving":
        if not folder.saved_model.is_dir():
            raise InputError(
                f"{folder.path}: has no saved_model; repeat the command that made it, to write one"
            )
        return add_version(folder.saved_model, output)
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
    say(f"Wrote {output} ({len(content) / 1e6:.0f} MB). It takes {_describe_input(run, chosen.format)}.")
    return output


def _describe_input(run: RunDescription, file_format: str) -> str:
    suppression = unsupported_suppression(run.spec, file_format)
    if not suppression:
        return (
            f"'chips': float32 amplitudes of (batch, height, width, {run.spec.bands}), at the run's spacing"
        )
    return (
        f"'images' of (batch, {', '.join(map(str, run.spec.shape))}) from "
        f"sar_keras.preparation.prepare_chip, since {suppression} suppression cannot go inside it"
    )


def _convert(folder: RunFolder, run: RunDescription, file_format: str) -> bytes:
    classifier = load_classifier(folder)
    from sar_keras.acceleration.folding import fold
    from sar_keras.export.converters import to_litert, to_onnx
    from sar_keras.export.signatures import build_signatures, trace_classifier

    traced = trace_classifier(fold(classifier), run.spec)
    signatures = build_signatures(traced, run.classes, run.spec, run.speckle_model, file_format)
    function = signatures.get("serving_default", signatures["prepared"])
    if file_format == "onnx":
        return to_onnx(function, run.classes).SerializeToString()
    return to_litert(function, run.classes)


def _int8_chips(run: RunDescription, data_dir: Path) -> tuple[list[ChipRecord], list[ChipRecord]]:
    """Training chips to calibrate on, and chips to check. Test chips come first: they change more easily."""
    found = {record.name: record for record in list_dataset(data_dir, run.recipe).records}
    random = np.random.default_rng(0)

    def shuffled(*parts: str) -> list[ChipRecord]:
        present = [found[record.name] for record in run.records(*parts) if record.name in found]
        return [present[index] for index in random.permutation(len(present))]

    if not (trained := shuffled("train", "validation")):
        raise InputError(f"{data_dir}: has none of the run's training chips; name theirs with --data_dir")
    return trained[:MAX_CALIBRATION_CHIPS], (shuffled("test") + trained[::-1])[:MAX_CHECKED_CHIPS]


def _quantize(
    model: bytes, run: RunDescription, calibration: list[ChipRecord], checked: list[ChipRecord]
) -> bytes:
    from sar_keras.export.quantization import changed_labels, quantize

    def batches(records: Iterable[ChipRecord]) -> Iterator[NamedArrays]:
        for record in records:
            if unsupported_suppression(run.spec, "onnx"):
                yield {"images": prepare_record(record, run.recipe, run.spec).images[None]}
            else:
                yield {"chips": as_served(load_chip(record, run.recipe), run.spec)[None]}

    quantized = quantize(model, batches(calibration))
    changed = changed_labels(model, quantized, batches(checked))
    finding = f"--int8 changes the labels of {changed.sum()} of {len(changed)} chips ({changed.mean():.1%})"
    if changed.mean() > MAX_CHANGED_SHARE:
        raise InputError(f"{finding}, which is over {MAX_CHANGED_SHARE:.0%}; leave it out")
    say(f"{finding}.")
    return quantized
