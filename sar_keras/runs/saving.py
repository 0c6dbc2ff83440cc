"""Writes a run's models."""

import contextlib
from typing import Any

from sar_keras.acceleration import optimize_for_inference
from sar_keras.runs.description import RunDescription
from sar_keras.runs.engine import References, write_cache
from sar_keras.runs.folder import RunFolder
from sar_keras.utils.backend import LEFT_OUT_UNDER_JAX, plain_errors, uses_tensorflow
from sar_keras.utils.console import say
from sar_keras.utils.storage import written_whole

# A heavier model gains more from a GPU, or from all cores on one chip, than from a quick start.
MAX_CACHED_MULTIPLY_ADDS = 5e9


def save_model(classifier: Any, folder: RunFolder) -> None:
    with plain_errors(folder.path), written_whole(folder.model) as scratch:
        classifier.save(scratch)


def export_model(classifier: Any, run: RunDescription, folder: RunFolder) -> None:
    """The ONNX cache, then saved_model/."""
    if not uses_tensorflow():
        say(LEFT_OUT_UNDER_JAX)
        return
    from sar_keras.export.converters import ConversionError, to_onnx
    from sar_keras.export.saved_model import export_saved_model, takes_raw_chips
    from sar_keras.export.signatures import trace_network
    from sar_keras.models import count_multiply_adds
    from sar_keras.trust.assembly import trust_of

    say("Exporting")
    network = trace_network(optimize_for_inference(classifier))
    with plain_errors(folder.path):
        if count_multiply_adds(classifier) <= MAX_CACHED_MULTIPLY_ADDS:
            # A backbone of the user's own may have an op that ONNX lacks. Keras then answers.
            with contextlib.suppress(ConversionError):
                trust = trust_of(classifier)
                references = References(trust.references, trust.distance_limit) if trust else None
                write_cache(folder, to_onnx(network, run.classes, simplify=False), references)
        with written_whole(folder.saved_model) as scratch:
            export_saved_model(network, run.classes, run.spec, run.grain, scratch)
    if not takes_raw_chips(run.spec):
        say(
            f"saved_model/ has no serving_default, as {run.spec.suppression} has no TensorFlow form. "
            "Its 'prepared' signature takes the output of sar_keras.preparation.prepare_chip."
        )
