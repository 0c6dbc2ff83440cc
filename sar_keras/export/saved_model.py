"""Writes a SavedModel that loads with TensorFlow alone."""

from pathlib import Path

import keras
import tensorflow as tf

from sar_keras.export.preparation_ops import PORTED_SUPPRESSIONS, are_amplitudes, prepare_chips
from sar_keras.models.folding import fold
from sar_keras.preparation import PreparationSpec

# Not infinity, which JSON cannot carry.
UNUSABLE_UNFAMILIARITY = 1000.0


def takes_raw_chips(spec: PreparationSpec) -> bool:
    return spec.suppression in PORTED_SUPPRESSIONS


def export_saved_model(
    classifier: keras.Model, classes: list[str], spec: PreparationSpec, path: Path
) -> None:
    """`prepared` is always there; `serving_default` only where it can read raw chips rightly."""
    folded = fold(classifier)

    @tf.function(input_signature=[tf.TensorSpec([None, *spec.shape], name="images")], autograph=False)
    def prepared(images: tf.Tensor) -> dict[str, tf.Tensor]:
        outputs = folded(images, training=False)
        outputs.pop("features", None)
        if "unfamiliarity" in outputs:  # as it is not in a model of format 1 or 2
            outputs["unfamiliar"] = outputs["unfamiliarity"] > 1
        return outputs | {
            "label": tf.gather(tf.constant(classes), tf.argmax(outputs["probabilities"], axis=1))
        }

    @tf.function(input_signature=[tf.TensorSpec([None, None, None, 1], name="chips")], autograph=False)
    def serving_default(chips: tf.Tensor) -> dict[str, tf.Tensor]:
        outputs, usable = prepared(prepare_chips(chips, spec)), are_amplitudes(chips)
        # An unusable chip gets no answer, rather than a confident one or an error for its whole batch.
        none = {"label": "", "probabilities": 1 / len(classes), "embedding": 0.0}
        none |= {"unfamiliar": True, "unfamiliarity": UNUSABLE_UNFAMILIARITY}
        return {
            name: tf.where(usable if values.shape.rank == 1 else usable[:, None], values, none[name])
            for name, values in outputs.items()
        }

    module = tf.Module()
    # Tracking the Keras model itself would store every weight twice.
    module.weights = [variable.value for variable in folded.variables]
    module.classes = tf.Variable(classes, trainable=False)
    signatures = {"prepared": prepared}
    if takes_raw_chips(spec):
        signatures["serving_default"] = serving_default
    options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    tf.saved_model.save(module, str(path), signatures, options)
