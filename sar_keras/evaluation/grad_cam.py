"""Grad-CAM (Selvaraju et al. 2017): where in a chip the evidence for a class lies."""

import functools
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import keras
from keras import ops

from sar_keras.evaluation.evidence import ClassMap
from sar_keras.models.graph import base_of, head_of
from sar_keras.models.layers.resize import resize
from sar_keras.utils.backend import uses_tensorflow
from sar_keras.utils.views import Panel, shape_holding


def grad_cam(networks: Mapping[keras.Model, Panel]) -> ClassMap:
    """The sum of the networks' maps, each over its own view. Under TensorFlow, it is a `tf.function`."""
    rows, columns = shape_holding(list(networks.values()))
    heads = {network: _attached_head(network) for network in networks}

    def class_map(image_and_sea: Any, target: Any) -> dict[str, Any]:
        total = 0.0
        for network, panel in networks.items():
            stages = base_of(network)(panel.cut(image_and_sea))
            view = sum(
                resize(cells, (panel.rows, panel.columns))
                for cells in _evidence_by_stage(stages, heads[network], target)
            )
            padding = [(0, rows - panel.rows), (panel.left, columns - panel.right)]
            total += ops.pad(ops.squeeze(view, (0, 3)), padding)
        return {"map": total}

    if not uses_tensorflow():
        return class_map
    import tensorflow as tf

    bands = next(iter(networks)).input_shape[-1]
    signature = [
        tf.TensorSpec((2, rows, columns, bands), name="image_and_sea"),
        tf.TensorSpec((1,), tf.int64, name="target"),
    ]
    return tf.function(class_map, signature, autograph=False)


def _evidence_by_stage(stages: Any, head: keras.Model, target: Any) -> Iterator[Any]:
    """A cell counts by how far its features are from empty sea's. `stages` hold the two, stacked."""
    features = keras.tree.map_structure(lambda stage: stage[:1], stages)
    gradients = _gradient(functools.partial(_margin, head, target), features)
    for stage, gradient in zip(keras.tree.flatten(stages), keras.tree.flatten(gradients), strict=True):
        _, rows, columns, _ = stage.shape
        # Pooling divides the gradient by the number of cells, which would otherwise mute the fine stages.
        yield ops.sum((stage[:1] - stage[1:]) * gradient, axis=-1, keepdims=True) * (rows * columns)


def _margin(head: keras.Model, target: Any, features: Any) -> Any:
    """The target's logit over the mean logit."""
    logits = head(features, training=False)["logits"]
    return ops.sum(logits * (ops.one_hot(target, logits.shape[-1]) - 1 / logits.shape[-1]))


def _gradient(function: Callable[[Any], Any], point: Any) -> Any:
    if not uses_tensorflow():
        import jax

        return jax.grad(function)(point)
    import tensorflow as tf

    with tf.GradientTape() as tape:
        tape.watch(point)
        value = function(point)
    return tape.gradient(value, point)


def _attached_head(network: keras.Model) -> keras.Model:
    """With Circle alone the head stops its gradient, which only training needs."""

    def attached(layer: keras.Layer) -> keras.Layer:
        config = layer.get_config()
        return type(layer).from_config(config | {"detached": False} if "detached" in config else config)

    head = keras.models.clone_model(head_of(network), clone_function=attached)
    head.set_weights(head_of(network).get_weights())
    return head
