"""The functions that every exported form holds: from prepared chips, and from raw ones."""

from collections.abc import Mapping
from typing import Any

import keras
import tensorflow as tf

from sar_keras.export.formats import unsupported_suppression
from sar_keras.export.preparation_ops import are_amplitudes, prepare_chips
from sar_keras.export.speckle_ops import speckle_unfamiliarity
from sar_keras.preparation import PreparationSpec
from sar_keras.preparation.speckle_model import SpeckleModel

# Not infinity, which JSON cannot carry.
UNUSABLE_UNFAMILIARITY = 1000.0
Tensors = dict[str, tf.Tensor]


def trace_classifier(classifier: keras.Model, spec: PreparationSpec) -> Any:
    """All signatures share this function, so its kernels are stored once."""

    def classify(images: tf.Tensor) -> Tensors:
        return classifier(images)

    return tf.function(classify, _prepared_signature(spec), autograph=False)


def build_signatures(
    traced: Any,
    classes: list[str],
    spec: PreparationSpec,
    speckle_model: SpeckleModel | None,
    file_format: str,
) -> dict[str, Any]:
    """`prepared`, and `serving_default` if the format can take raw chips."""
    # An unusable chip gets these, rather than a confident prediction or an error for its whole batch.
    no_prediction = {
        "label": len(classes),
        "probabilities": 1 / len(classes),
        "embedding": 0.0,
        "unfamiliarity": UNUSABLE_UNFAMILIARITY,
    }

    def predict(images: tf.Tensor) -> Tensors:
        outputs = traced(images)
        outputs.pop("features", None)
        return outputs | {"label": tf.argmax(outputs["probabilities"], axis=1)}

    def finish(predictions: Mapping[str, tf.Tensor], count: tf.Tensor) -> Tensors:
        outputs = {name: values[:count] for name, values in predictions.items()}
        if "unfamiliarity" in outputs:
            outputs["unfamiliar"] = outputs["unfamiliarity"] > 1
        return outputs | {"label": tf.gather(tf.constant([*classes, ""]), outputs["label"])}

    def prepared(images: tf.Tensor) -> Tensors:
        return finish(predict(_not_empty(images)), count=tf.shape(images)[0])

    def serving_default(chips: tf.Tensor) -> Tensors:
        count = tf.shape(chips)[0]
        chips = _not_empty(chips)
        images, speckle = prepare_chips(chips, spec)
        outputs = predict(images)
        if speckle_model:
            by_speckle = speckle_unfamiliarity(speckle, speckle_model)
            outputs["unfamiliarity"] = tf.maximum(outputs["unfamiliarity"], by_speckle)
        is_usable = are_amplitudes(chips)
        for name, values in outputs.items():
            mask = is_usable if values.shape.rank == 1 else is_usable[:, None]
            outputs[name] = tf.where(mask, values, no_prediction[name])
        return finish(outputs, count)

    signatures = {"prepared": tf.function(prepared, _prepared_signature(spec), autograph=False)}
    if not unsupported_suppression(spec, file_format):
        raw_chips = tf.TensorSpec([None, None, None, spec.bands], name="chips")
        signatures["serving_default"] = tf.function(serving_default, [raw_chips], autograph=False)
    return signatures


def _prepared_signature(spec: PreparationSpec) -> list[tf.TensorSpec]:
    return [tf.TensorSpec([None, *spec.shape], name="images")]


def _not_empty(batch: tf.Tensor) -> tf.Tensor:
    """An empty batch gets one blank chip, since a size of -1 cannot be worked out from nothing."""
    padded = tf.pad(batch, [[0, tf.maximum(1 - tf.shape(batch)[0], 0)], [0, 0], [0, 0], [0, 0]])
    padded.set_shape(batch.shape)
    return padded
