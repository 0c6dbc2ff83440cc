"""Pooling that attends to the ship: the two layers of `--head=ship`."""

from typing import Any

import keras
from keras import ops

from sar_keras.models.layers.resize import resize


@keras.saving.register_keras_serializable("sar_keras")
class AppendEnergy(keras.layers.Layer):
    """Gives a feature map one more channel: the first band's mean squared amplitude in each cell."""

    def call(self, inputs: list[Any]) -> Any:
        features, images = inputs
        energy = resize(ops.square(images[..., :1]), features.shape[1:3])
        return ops.concatenate([features, energy], axis=-1)

    def compute_output_shape(self, input_shape: list[tuple]) -> tuple:
        return (*input_shape[0][:-1], input_shape[0][-1] + 1)


@keras.saving.register_keras_serializable("sar_keras")
class ShipPooling(keras.layers.Layer):
    """After `AppendEnergy`: each feature's mean, weighted by energy, and its standard deviation over the map.

    A plain mean is mostly sea.
    """

    def call(self, inputs: Any) -> Any:
        # A split's gradient is several times as fast as that of two slices.
        features, energy = ops.split(inputs, [inputs.shape[-1] - 1], axis=-1)
        energy = ops.stop_gradient(energy) + 1e-6
        mean = ops.sum(features * energy, axis=(1, 2)) / ops.sum(energy, axis=(1, 2))
        return ops.concatenate([mean, ops.sqrt(ops.var(features, axis=(1, 2)) + 1e-6)], axis=-1)

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        return (input_shape[0], 2 * (input_shape[-1] - 1))
