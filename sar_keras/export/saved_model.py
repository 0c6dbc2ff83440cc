"""Writes a SavedModel that loads with TensorFlow alone."""

from pathlib import Path

import tensorflow as tf


def save_signatures(signatures: dict, classes: list[str], path: Path) -> None:
    module = tf.Module()
    # Tracking the Keras model itself would store every weight twice.
    module.weights = list(next(iter(signatures.values())).get_concrete_function().variables)
    module.classes = tf.Variable(classes, trainable=False)
    options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    tf.saved_model.save(module, str(path), signatures, options)
