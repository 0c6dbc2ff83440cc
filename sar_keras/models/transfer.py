"""Starts one network from another."""

import keras

from sar_keras.config.catalogue import InputScaling
from sar_keras.models.graph import backbone_of, base_of, find_layer, head_of


def scaling_of(network: keras.Model) -> InputScaling:
    layer = find_layer(base_of(network), keras.layers.Rescaling)
    assert layer, "every base scales its input"
    means = (-offset / scale for offset, scale in zip(layer.offset, layer.scale, strict=True))
    return InputScaling(tuple(means), tuple(1 / scale for scale in layer.scale))


def copy_weights(source: keras.Model, target: keras.Model, with_head: bool) -> None:
    """The head is copied only if it fits. Raises ValueError if the backbones differ."""
    backbone_of(target).set_weights(backbone_of(source).get_weights())
    head = head_of(target)
    weights = head_of(source).get_weights()
    fits = [values.shape for values in weights] == [tuple(variable.shape) for variable in head.weights]
    if with_head and fits:
        head.set_weights(weights)
