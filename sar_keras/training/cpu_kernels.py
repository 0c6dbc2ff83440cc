"""The same step in less of a CPU's time, under TensorFlow.

Keras spells batch norm and Adam out in a dozen passes over memory, where TensorFlow has one kernel each.
"""

from typing import Any

import keras
import tensorflow as tf

from sar_keras.models.winograd import convolve_by_winograd, spread_kernel, suits_winograd


def faster_on_cpu(layer: keras.Layer) -> keras.Layer:
    """For `rewire`: a stand-in that trains the layer's own weights, or else the layer."""
    if isinstance(layer, keras.layers.BatchNormalization) and layer.trainable and len(layer.input.shape) == 4:
        return FusedBatchNorm(layer)
    return WinogradConvolution(layer) if suits_winograd(layer) else layer


class WinogradConvolution(keras.Layer):
    def __init__(self, convolution: keras.layers.Conv2D) -> None:
        super().__init__(name=convolution.name)
        self.convolution = convolution
        self.built = True

    def call(self, features: Any) -> Any:
        plain = self.convolution
        convolved = convolve_by_winograd(features, spread_kernel(plain.kernel))
        return plain.activation(convolved + plain.bias if plain.use_bias else convolved)

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        return self.convolution.compute_output_shape(input_shape)


class FusedBatchNorm(keras.Layer):
    def __init__(self, norm: keras.layers.BatchNormalization) -> None:
        super().__init__(name=norm.name)
        self.norm = norm
        self.built = True

    def call(self, features: Any) -> Any:
        norm = self.norm
        scale = norm.gamma.value if norm.scale else tf.ones(norm.beta.shape)
        normalised, mean, variance = tf.compat.v1.nn.fused_batch_norm(
            features, scale, norm.beta.value, epsilon=norm.epsilon
        )
        # The kernel gives the unbiased variance, and Keras keeps the biased one.
        variance *= 1 - 1 / tf.cast(tf.reduce_prod(tf.shape(features)[:-1]), tf.float32)
        for moving, now in ((norm.moving_mean, mean), (norm.moving_variance, variance)):
            moving.assign(moving * norm.momentum + now * (1 - norm.momentum))
        return normalised

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        return input_shape


class FusedAdamW(keras.optimizers.AdamW):
    """Has the variables of Keras's AdamW, so either resumes the other's checkpoint."""

    def update_step(self, gradient: Any, variable: Any, learning_rate: Any) -> None:
        index, step = self._get_variable_index(variable), tf.cast(self.iterations + 1, tf.float32)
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
