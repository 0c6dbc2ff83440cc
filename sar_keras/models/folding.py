"""A classifier for answers only: batch norms folded into their convolutions, and those into constants.

With constant kernels, oneDNN lays each out once, and runs convolution, bias, sum and ReLU as one.
It needs TensorFlow; under JAX, XLA does its own fusing.
"""

from collections import Counter
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import layers

from sar_keras.models.rewiring import backbone_of
from sar_keras.models.winograd import convolve_by_winograd, spread_kernel, suits_winograd


def fold(classifier: keras.Model) -> keras.Model:
    """A snapshot: later training does not reach its convolutions."""

    def replace(layer: keras.Layer) -> keras.Layer:
        if not isinstance(layer, keras.Model):
            return layer
        return _fold_base(layer) if layer.name == "base" else fold(layer)

    return keras.models.clone_model(classifier, clone_function=replace)


def _fold_base(base: keras.Model) -> keras.Model:
    backbone, scaling = backbone_of(base), base.get_layer("input_scaling")
    convolutions = [layer for layer in backbone.layers if isinstance(layer, layers.Conv2D)]
    readers = Counter(id(tensor) for layer in backbone.layers for tensor in keras.tree.flatten(layer.input))
    norm_of = {id(one.input): one for one in backbone.layers if isinstance(one, layers.BatchNormalization)}
    folded: dict[keras.Layer, keras.Layer] = {}
    for layer in convolutions:
        kernel = layer.kernel.numpy()
        bias = layer.bias.numpy() if layer.use_bias else np.zeros(layer.filters, np.float32)
        if layer is convolutions[0]:
            kernel, bias = _for_one_channel(backbone, layer, scaling, bias)
        is_plain = layer.activation is keras.activations.linear and readers[id(layer.output)] == 1
        if is_plain and (norm := norm_of.get(id(layer.output))):
            deviation = np.sqrt(norm.moving_variance.numpy() + norm.epsilon)
            gain = (norm.gamma.numpy() if norm.scale else 1) / deviation
            kernel, bias = kernel * gain, (bias - norm.moving_mean.numpy()) * gain + norm.beta.numpy()
            folded[norm] = layers.Identity(name=norm.name)
        folded[layer] = ConstantConvolution(layer, kernel, bias)

    grey = keras.Input((*backbone.input_shape[1:3], 1))
    folded[backbone] = keras.models.clone_model(backbone, grey, lambda layer: folded.get(layer, layer))
    folded[scaling] = layers.Identity(name=scaling.name)
    [copying] = [layer for layer in base.layers if isinstance(layer, layers.Concatenate)]
    folded[copying] = layers.Lambda(lambda copies: copies[0], grey.shape[1:], name=copying.name)
    return keras.models.clone_model(base, clone_function=lambda layer: folded.get(layer, layer))


def _for_one_channel(
    backbone: keras.Model, first: layers.Conv2D, scaling: layers.Rescaling, bias: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The three input channels are one grey image, scaled and offset, so a third of the kernel will do.

    The padding has no offset, so the bias differs near the edges: it becomes a map.
    """
    offsets = np.broadcast_to(np.float32(scaling.offset), (1, *backbone.input_shape[1:]))
    padded = (
        keras.Model(backbone.input, first.input)(offsets) if first.input is not backbone.input else offsets
    )
    from_offsets = tf.nn.conv2d(padded, first.kernel.value, first.strides, first.padding.upper()).numpy()
    kernel = np.einsum("hwcf,c->hwf", first.kernel.numpy(), np.float32(scaling.scale))
    return kernel[:, :, None], bias + from_offsets[0]


class ConstantConvolution(keras.Layer):
    """Has the strides, padding and activation of `like`."""

    def __init__(self, like: layers.Conv2D, kernel: np.ndarray, bias: np.ndarray) -> None:
        super().__init__(name=like.name)
        self.kernel: Any = kernel
        self.by_winograd = suits_winograd(like) and not tf.config.get_visible_devices("GPU")
        if self.by_winograd:
            # Larger, and no faster as a constant, so it stays out of the graph, which is limited to 2 GB.
            self.kernel = keras.Variable(spread_kernel(kernel), trainable=False)
        self.bias, self.activation = bias, like.activation
        self.strides, self.padding, self.result_shape = like.strides, like.padding.upper(), like.output.shape
        self.built = True

    def call(self, features: Any) -> Any:
        if self.by_winograd:
            convolved = convolve_by_winograd(features, self.kernel)
        else:
            convolved = tf.nn.conv2d(features, tf.constant(self.kernel), self.strides, self.padding)
        add = tf.nn.bias_add if self.bias.ndim == 1 else tf.add
        return self.activation(add(convolved, tf.constant(self.bias)))

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        return self.result_shape
