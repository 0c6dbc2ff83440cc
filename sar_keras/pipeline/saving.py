"""Writes a run's models."""

from contextlib import suppress
from typing import Any

import keras
import numpy as np

from sar_keras.acceleration import optimize_for_inference
from sar_keras.acceleration.graph_rewrite import TOLERANCE
from sar_keras.datasets.seen import SeenChips
from sar_keras.ensemble.postprocessing import read_postprocessing
from sar_keras.evaluation.grad_cam import grad_cam
from sar_keras.export.formats import unsupported_suppression
from sar_keras.inference.engine import Engine
from sar_keras.inference.onnx_cache import References, write_cache
from sar_keras.inference.prediction import score_predictions
from sar_keras.models import count_multiply_adds
from sar_keras.runs.description import RunDescription
from sar_keras.runs.folder import MAX_CACHED_MULTIPLY_ADDS, RunFolder
from sar_keras.utils.backend import LEFT_OUT_UNDER_JAX, plain_errors, uses_tensorflow
from sar_keras.utils.console import say
from sar_keras.utils.storage import remove, write_json, written_whole


def write_unscored_run(
    folder: RunFolder, run: RunDescription, classifier: keras.Model, seen: SeenChips
) -> None:
    """For a model that no `train` command made. It gets a score and a report from `evaluate`."""
    remove(folder.saved_model)
    folder.write_description(run, data_dir=None)
    seen.save(folder.seen_chips)
    save_model(classifier, folder)
    export_model(classifier, run, folder)
    metrics = score_predictions(run, [], []) | {"multiply_adds": count_multiply_adds(classifier)}
    write_json(folder.metrics, metrics)


def save_model(classifier: keras.Model, folder: RunFolder) -> None:
    with plain_errors(folder.path), written_whole(folder.model) as scratch:
        classifier.save(scratch)


def export_model(classifier: keras.Model, run: RunDescription, folder: RunFolder) -> None:
    """Writes the ONNX cache, and saved_model/ unless it exists."""
    if not uses_tensorflow():
        say(LEFT_OUT_UNDER_JAX)
        return
    from sar_keras.export.saved_model import save_signatures
    from sar_keras.export.signatures import build_signatures, trace_classifier

    say("Exporting")
    optimized = optimize_for_inference(classifier)
    traced = trace_classifier(optimized, run.spec)
    with plain_errors(folder.path):
        if count_multiply_adds(classifier) <= MAX_CACHED_MULTIPLY_ADDS:
            _write_cache(classifier, optimized, traced, run, folder)
        if folder.saved_model.exists():
            return
        signatures = build_signatures(traced, run.classes, run.spec, run.speckle_model, "saved_model")
        with written_whole(folder.saved_model) as scratch:
            save_signatures(signatures, run.classes, scratch)
    if suppression := unsupported_suppression(run.spec, "saved_model"):
        say(
            f"saved_model/ has no serving_default, as {suppression} has no TensorFlow form. "
            "Its 'prepared' signature takes the output of sar_keras.preparation.prepare_chip."
        )


def _write_cache(
    classifier: keras.Model, optimized: keras.Model, traced: Any, run: RunDescription, folder: RunFolder
) -> None:
    """A user's own backbone may have an op that ONNX lacks or gets wrong. Then there is no cache."""
    from sar_keras.export.converters import ConversionError, to_onnx

    try:
        graphs = {"model": to_onnx(traced, run.classes, simplify=False)}
    except ConversionError:
        return
    with suppress(ConversionError):  # then Grad-CAM runs in TensorFlow
        graphs["grad_cam"] = to_onnx(grad_cam(run.networks_in(optimized)), run.classes, simplify=False)
    numbers = read_postprocessing(classifier)
    write_cache(folder, graphs, References(numbers.references, numbers.distance_limit) if numbers else None)

    random = np.random.default_rng(0)
    # The fourth power makes them mostly dark, as chips are.
    images = random.random((2, *run.spec.shape), np.float32) ** 4
    cached = Engine(folder, classifier).run(images)
    plain = classifier(images)
    if not all(
        np.allclose(cached[name], plain[name], atol=TOLERANCE) for name in ("probabilities", "embedding")
    ):
        remove(folder.onnx_cache)
