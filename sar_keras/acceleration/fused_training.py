"""TensorFlow's fused kernels for a training step on the CPU, where XLA would be slower than no fusing.

Each computes what the Keras layer or optimiser does, in fewer passes over memory.
"""

import functools
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import layers
from numpy.lib.stride_tricks import sliding_window_view

from sar_keras.acceleration.graph_rewrite import is_plain_batch_norm, is_plain_convolution
from sar_keras.models.graph import backbone_of

# On a feature map of up to this many cells, oneDNN's convolution and its gradients take two to four times as
# long as a matrix product.
MAX_CELLS_FOR_A_PRODUCT = 24


@contextmanager
def with_fused_layers(network: keras.Model) -> Iterator[None]:
    """While a training step is traced, the backbone's plain layers use the kernels below."""
    overridden = []
    for layer in backbone_of(network).layers:
        if override := _override_for(layer):
            name, method = override
            vars(layer)[name] = functools.partial(method, layer)
            overridden.append((layer, name))
    try:
        yield
    finally:
        for layer, name in overridden:
            del vars(layer)[name]


def _override_for(layer: keras.Layer) -> tuple[str, Callable[..., Any]] | None:
    """The name of one of its methods, and a faster one."""
    if is_plain_batch_norm(layer) and layer.trainable and layer.scale and layer.center and not layer.renorm:
        return "call", _batch_norm
    if is_plain_convolution(layer) and math.prod(layer.output.shape[1:3]) <= MAX_CELLS_FOR_A_PRODUCT:
        return "convolution_op", _convolution_as_product
    if type(layer) is layers.Add and len({tensor.shape for tensor in layer.input}) == 1:
        return "call", lambda _, inputs: tf.add_n(inputs)
    return None


def _batch_norm(layer: layers.BatchNormalization, features: Any, **_: Any) -> Any:
    normalised, mean, variance, *_reserved = tf.raw_ops.FusedBatchNormV3(
        x=features, scale=layer.gamma, offset=layer.beta, mean=[], variance=[], epsilon=layer.epsilon
    )
    # This kernel divides by n - 1, and Keras by n.
    variance *= 1 - 1 / math.prod(features.shape[:3])
    for moving, now in ((layer.moving_mean, mean), (layer.moving_variance, variance)):
        moving.assign(layer.momentum * moving.value + (1 - layer.momentum) * now)
    return normalised


def _convolution_as_product(layer: layers.Conv2D, features: Any, kernel: Any) -> Any:
    """im2col: each output cell's inputs are gathered into one row of a matrix."""
    sides = np.array(layer.output.shape[1:3])
    needed = (sides - 1) * layer.strides + layer.kernel_size
    if (missing := np.maximum(needed - features.shape[1:3], 0)).any():
        features = tf.pad(features, [(0, 0), *((size // 2, size - size // 2) for size in missing), (0, 0)])
    *cells, channels = features.shape
    row_step, column_step = layer.strides
    numbers = np.arange(math.prod(cells), dtype=np.int32).reshape(cells)
    patches = sliding_window_view(numbers, layer.kernel_size, axis=(1, 2))[:, ::row_step, ::column_step]
    gathered = tf.gather(tf.reshape(features, [-1, channels]), patches.ravel())
    weights = tf.reshape(kernel, [-1, layer.filters])
    product = tf.reshape(gathered, [-1, weights.shape[0]]) @ weights
    return tf.reshape(product, [-1, *sides, layer.filters])


class FusedAdamW(keras.optimizers.AdamW):
    def update_step(self, gradient: Any, variable: Any, learning_rate: Any) -> None:
        index = self._get_variable_index(variable)
        step = tf.cast(self.iterations + 1, tf.float32)
        tf.raw_ops.ResourceApplyAdam(
            var=variable.handle,
            m=self._momentums[index].handle,
            v=self._velocities[index].handle,
            beta1_power=self.beta_1**step,
            beta2_power=self.beta_2**step,
            lr=learning_rate,
            beta1=self.beta_1,
            beta2=self.beta_2,
            epsilon=self.epsilon,
            grad=gradient,
        )
