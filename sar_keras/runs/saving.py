"""Writes a run's models."""

from typing import Any

import numpy as np

from sar_keras.acceleration import optimize_for_inference
from sar_keras.runs.description import RunDescription
from sar_keras.runs.engine import Engine, References, write_cache
from sar_keras.runs.folder import MAX_CACHED_MULTIPLY_ADDS, RunFolder
from sar_keras.utils.backend import LEFT_OUT_UNDER_JAX, plain_errors, uses_tensorflow
from sar_keras.utils.console import say
from sar_keras.utils.storage import remove, written_whole


def save_model(classifier: Any, folder: RunFolder) -> None:
    with plain_errors(folder.path), written_whole(folder.model) as scratch:
        classifier.save(scratch)


def export_model(classifier: Any, run: RunDescription, folder: RunFolder) -> None:
    """The ONNX cache, then saved_model/ unless it is there."""
    if not uses_tensorflow():
        say(LEFT_OUT_UNDER_JAX)
        return
    from sar_keras.export.saved_model import export_saved_model, takes_raw_chips
    from sar_keras.export.signatures import trace_network

    say("Exporting")
    network = trace_network(optimize_for_inference(classifier))
    with plain_errors(folder.path):
        _write_cache(classifier, network, run, folder)
        if folder.saved_model.exists():
            return
        with written_whole(folder.saved_model) as scratch:
            export_saved_model(network, run.classes, run.spec, run.grain, scratch)
    if not takes_raw_chips(run.spec):
        say(
            f"saved_model/ has no serving_default, as {run.spec.suppression} has no TensorFlow form. "
            "Its 'prepared' signature takes the output of sar_keras.preparation.prepare_chip."
        )


def _write_cache(classifier: Any, network: Any, run: RunDescription, folder: RunFolder) -> None:
    """A backbone of the user's own may have an op that ONNX lacks or gets wrong. Keras then answers."""
    from sar_keras.acceleration.graph_rewrite import TOLERANCE
    from sar_keras.export.converters import ConversionError, to_onnx
    from sar_keras.models import count_multiply_adds
    from sar_keras.trust.assembly import trust_of

    if count_multiply_adds(classifier) > MAX_CACHED_MULTIPLY_ADDS:
        return
    try:
        converted, trust = to_onnx(network, run.classes, simplify=False), trust_of(classifier)
    except ConversionError:
        return
    write_cache(folder, converted, References(trust.references, trust.distance_limit) if trust else None)
    images = np.random.default_rng(0).random((2, *run.spec.shape), np.float32) ** 4
    cached, plain = Engine(folder, classifier).run(images), classifier(images)
    if not all(
        np.allclose(cached[name], plain[name], atol=TOLERANCE) for name in ("probabilities", "embedding")
    ):
        remove(folder.onnx_cache)
