"""A model for inference only: batch norms folded into their convolutions, and those into constants.

With constant kernels, oneDNN lays each out once, and runs convolution, bias, sum and ReLU as one.
"""

from collections import Counter
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import layers

from sar_keras.acceleration.graph_rewrite import is_plain_batch_norm, is_plain_convolution, rewrite


def fold(model: keras.Model) -> keras.Model:
    """A snapshot: later training does not reach its convolutions."""
    return rewrite(model, _folded_layers)


def _folded_layers(model: keras.Model) -> dict[keras.Layer, keras.Layer]:
    inputs = [tensor for operation in model.operations for tensor in keras.tree.flatten(operation.input)]
    readers = Counter(map(id, inputs + model.outputs))
    norm_of = {id(layer.input): layer for layer in model.layers if is_plain_batch_norm(layer)}
    folded: dict[keras.Layer, keras.Layer] = {}
    for layer in filter(is_plain_convolution, model.layers):
        kernel = layer.kernel.numpy()
        bias = layer.bias.numpy() if layer.use_bias else np.zeros(layer.filters, np.float32)
        is_linear = layer.activation is keras.activations.linear and readers[id(layer.output)] == 1
        if is_linear and (norm := norm_of.get(id(layer.output))):
            gain = (norm.gamma.numpy() if norm.scale else 1) / np.sqrt(
                norm.moving_variance.numpy() + norm.epsilon
            )
            shift = norm.beta.numpy() if norm.center else 0
            kernel = kernel * gain
            bias = (bias - norm.moving_mean.numpy()) * gain + shift
            folded[norm] = layers.Identity(name=norm.name)
        folded[layer] = ConstantConvolution(layer, kernel, bias)
    return folded


class ConstantConvolution(keras.Layer):
    """Has the strides, padding and activation of `like`."""

    def __init__(self, like: layers.Conv2D, kernel: np.ndarray, bias: np.ndarray) -> None:
        super().__init__(name=like.name)
        self.kernel = kernel
        self.bias = bias
        self.activation = like.activation
        self.strides = like.strides
        self.padding = like.padding.upper()
        self.result_shape = like.output.shape
        self.built = True

    def call(self, features: Any) -> Any:
        convolved = tf.nn.conv2d(features, tf.constant(self.kernel), self.strides, self.padding)
        return self.activation(tf.nn.bias_add(convolved, tf.constant(self.bias)))

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        return self.result_shape
