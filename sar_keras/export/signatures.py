"""The functions that every exported form holds: from prepared chips, and from raw ones."""

from typing import Any

import keras
import tensorflow as tf

from sar_keras.export.grain_ops import grain_unfamiliarity
from sar_keras.export.preparation_ops import are_amplitudes, prepare_chips
from sar_keras.preparation import PreparationSpec
from sar_keras.preparation.grain import GrainModel

# Not infinity, which JSON cannot carry.
UNUSABLE_UNFAMILIARITY = 1000.0


def trace_network(classifier: keras.Model) -> Any:
    """One trace serves every signature, so that the constant kernels are stored once."""
    images = tf.TensorSpec(classifier.input_shape, name="images")
    return tf.function(classifier, [images], autograph=False)


def build_signatures(
    network: Any, classes: list[str], spec: PreparationSpec, grain: GrainModel | None, raw: bool
) -> dict[str, Any]:
    """`prepared`, and with `raw` also `serving_default`. `network` is from `trace_network`."""
    # An unusable chip gets no answer, rather than a confident one or an error for its whole batch.
    no_answer = {"label": len(classes), "probabilities": 1 / len(classes), "embedding": 0.0}
    no_answer["unfamiliarity"] = UNUSABLE_UNFAMILIARITY

    def score(images: tf.Tensor, grains: tf.Tensor | None = None) -> dict[str, tf.Tensor]:
        outputs = network(images)
        outputs.pop("features", None)
        if grain and grains is not None:
            outputs["unfamiliarity"] = tf.maximum(
                outputs["unfamiliarity"], grain_unfamiliarity(grains, grain)
            )
        return outputs | {"label": tf.argmax(outputs["probabilities"], axis=1)}

    def answer(scores: dict[str, tf.Tensor], count: tf.Tensor) -> dict[str, tf.Tensor]:
        outputs = {name: values[:count] for name, values in scores.items()}
        if "unfamiliarity" in outputs:  # as it is not in a model of format 1 or 2
            outputs["unfamiliar"] = outputs["unfamiliarity"] > 1
        return outputs | {"label": tf.gather(tf.constant([*classes, ""]), outputs["label"])}

    @tf.function(input_signature=[tf.TensorSpec([None, *spec.shape], name="images")], autograph=False)
    def prepared(images: tf.Tensor) -> dict[str, tf.Tensor]:
        return answer(score(_not_empty(images)), tf.shape(images)[0])

    @tf.function(
        input_signature=[tf.TensorSpec([None, None, None, spec.bands], name="chips")], autograph=False
    )
    def serving_default(chips: tf.Tensor) -> dict[str, tf.Tensor]:
        count, chips = tf.shape(chips)[0], _not_empty(chips)
        usable = are_amplitudes(chips)
        scores = {
            name: tf.where(usable if values.shape.rank == 1 else usable[:, None], values, no_answer[name])
            for name, values in score(*prepare_chips(chips, spec)).items()
        }
        return answer(scores, count)

    return {"prepared": prepared} | ({"serving_default": serving_default} if raw else {})


def _not_empty(batch: tf.Tensor) -> tf.Tensor:
    """An empty batch gets one blank chip, since a size of -1 cannot be worked out from nothing."""
    padded = tf.pad(batch, [[0, tf.maximum(1 - tf.shape(batch)[0], 0)], [0, 0], [0, 0], [0, 0]])
    padded.set_shape(batch.shape)
    return padded
