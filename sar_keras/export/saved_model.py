"""Writes a SavedModel that loads with TensorFlow alone."""

from pathlib import Path
from typing import Any

import tensorflow as tf

from sar_keras.export.preparation_ops import PORTED_SUPPRESSIONS
from sar_keras.export.signatures import build_signatures
from sar_keras.preparation import PreparationSpec
from sar_keras.preparation.grain import GrainModel


def takes_raw_chips(spec: PreparationSpec) -> bool:
    return spec.suppression in PORTED_SUPPRESSIONS


def export_saved_model(
    network: Any, classes: list[str], spec: PreparationSpec, grain: GrainModel | None, path: Path
) -> None:
    """`prepared` is always there; `serving_default` only where it can read raw chips rightly."""
    signatures = build_signatures(network, classes, spec, grain, takes_raw_chips(spec))
    save_signatures(signatures, classes, path)


def save_signatures(signatures: dict, classes: list[str], path: Path) -> None:
    module = tf.Module()
    # Tracking the Keras model itself would store every weight twice.
    module.weights = list(next(iter(signatures.values())).get_concrete_function().variables)
    module.classes = tf.Variable(classes, trainable=False)
    options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    tf.saved_model.save(module, str(path), signatures, options)
