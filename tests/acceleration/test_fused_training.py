import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers

from sar_keras.acceleration.fused_training import FusedAdamW, with_fused_layers
from sar_keras.config.catalogue import TORCH
from sar_keras.models import build_base, build_head, build_network
from sar_keras.models.graph import backbone_of


def small_network(shape, size, strides, padding):
    images = keras.Input((*shape, 3))
    features = layers.Conv2D(4, size, strides, padding, activation="tanh")(images)
    features = layers.BatchNormalization(momentum=0.5)(features)
    features = layers.Add()([features, layers.Conv2D(4, 1)(features)])
    base = build_base(keras.Model(images, features), TORCH, (*shape, 1))
    return build_network(base, build_head(base.output_shape, 3, "dense", dropout=0))


def one_pass(network, images):
    """The logits, the gradients and the moving statistics that a training step gives."""
    before = network.get_weights()
    with tf.GradientTape() as tape:
        logits = network(images, training=True)["logits"]
        loss = tf.reduce_sum(tf.sin(logits))
    results = [logits, *tape.gradient(loss, network.trainable_weights), *network.get_weights()]
    network.set_weights(before)
    return results


@pytest.mark.parametrize("padding", ["same", "valid"])
@pytest.mark.parametrize(
    ("shape", "size", "strides"),
    [((6, 4), 3, 1), ((8, 7), 3, 2), ((8, 4), 1, 2), ((5, 9), (2, 5), (1, 3)), ((12, 12), 3, 1)],
    ids=str,
)
def test_fused_layers_compute_what_keras_does(shape, size, strides, padding):
    keras.utils.set_random_seed(0)
    network = small_network(shape, size, strides, padding)
    images = np.random.default_rng(0).random((5, *shape, 1), "f")
    wanted = one_pass(network, images)
    with with_fused_layers(network):
        fused = one_pass(network, images)
    for got, expected in zip(fused, wanted, strict=True):
        np.testing.assert_allclose(got, expected, atol=2e-4, rtol=1e-3)


def test_fused_kernels_are_used_only_within_the_context():
    network = small_network((6, 4), 3, 1, "same")

    def operations():
        traced = tf.function(lambda images: backbone_of(network)(images, training=True), autograph=False)
        return {op.type for op in traced.get_concrete_function(tf.zeros((2, 6, 4, 3))).graph.get_operations()}

    fused = {"FusedBatchNormV3", "GatherV2", "AddN"}
    with with_fused_layers(network):
        assert fused <= operations()
    assert not fused & operations()


def test_fused_adamw_takes_the_steps_that_keras_does():
    random = np.random.default_rng(0)
    start, gradients = random.normal(size=7).astype("f"), random.normal(size=(5, 7)).astype("f")
    ends = []
    for kind in (keras.optimizers.AdamW, FusedAdamW):
        variable, optimizer = keras.Variable(start), kind(0.1, weight_decay=0.3, epsilon=1e-2)
        for gradient in gradients:
            optimizer.apply([tf.constant(gradient)], [variable])
        ends.append(variable.numpy())
    assert np.abs(ends[0] - start).min() > 1e-3
    np.testing.assert_allclose(*ends, atol=1e-5)
