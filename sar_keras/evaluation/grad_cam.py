"""Grad-CAM (Selvaraju et al. 2017): where in a chip the evidence for a class lies."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import cv2
import keras
import numpy as np

from sar_keras.models.graph import base_of, head_of
from sar_keras.models.running import BATCH_SIZE, run_model
from sar_keras.utils.batching import batch_slices

# From prepared chips to what a head takes: one feature map, or a list of them.
FeatureMaps = Callable[[np.ndarray], Any]


def grad_cam(networks: Sequence[keras.Model], images: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """For each prepared image, a map from -1 (against) to 1 (for), summed over the networks.

    A cell of a feature map counts by how far it is from what empty sea gives. A cell sees far beyond itself,
    so its evidence is then shared among the pixels by how much they differ from the sea.
    """
    seas = np.broadcast_to(np.median(images, axis=(1, 2), keepdims=True), images.shape)
    evidence = np.zeros(images.shape[:3], np.float32)
    for network in networks:
        # With Circle alone the head stops its gradient, which only training needs.
        head = keras.models.clone_model(head_of(network), clone_function=_attached)
        head.set_weights(head_of(network).get_weights())
        feature_maps = _feature_maps(base_of(network))
        for batch in batch_slices(len(images), BATCH_SIZE):
            evidence[batch] += _class_maps(feature_maps, head, images[batch], seas[batch], targets[batch])
    contrasts = [cv2.GaussianBlur(contrast, (0, 0), 1) for contrast in np.abs(images - seas).max(axis=-1)]
    evidence *= contrasts
    # The sign is kept: a whole ship can count against the class that is most like empty sea.
    return evidence / np.maximum(np.abs(evidence).max(axis=(1, 2), keepdims=True), 1e-30)


def _feature_maps(base: keras.Model) -> FeatureMaps:
    """Runs the base as a traced graph. Called eagerly, its convolutions take ten times as long."""
    stages = keras.tree.flatten(base.output)
    names = [f"stage_{number}" for number in range(len(stages))]
    named = keras.Model(base.input, dict(zip(names, stages, strict=True)))

    def run(images: np.ndarray) -> Any:
        outputs = run_model(named, images)
        return keras.tree.pack_sequence_as(base.output, [outputs[name] for name in names])

    return run


def _class_maps(
    feature_maps: FeatureMaps, head: keras.Model, images: np.ndarray, seas: np.ndarray, targets: np.ndarray
) -> np.ndarray:
    """Summed over the stages that the head pools."""
    features = feature_maps(images)
    sea_features = feature_maps(seas)
    gradients = _gradient(functools.partial(_margin, head, targets), features)
    maps = np.zeros(images.shape[:3], np.float32)
    _, height, width, _ = images.shape
    stages = zip(*map(keras.tree.flatten, (features, sea_features, gradients)), strict=True)
    for stage, sea_stage, gradient in stages:
        _, rows, columns, _ = stage.shape
        # Pooling divides the gradient by the number of cells, which would otherwise mute the fine stages.
        cells = ((stage - sea_stage) * np.asarray(gradient)).sum(axis=-1) * (rows * columns)
        maps += [cv2.resize(chip_cells, (width, height)) for chip_cells in cells]
    return maps


def _margin(head: keras.Model, targets: np.ndarray, features: Any) -> Any:
    """The targets' logits over the mean logit."""
    logits = head(features, training=False)["logits"]
    return keras.ops.sum(logits * (keras.ops.one_hot(targets, logits.shape[-1]) - 1 / logits.shape[-1]))


def _gradient(function: Callable[[Any], Any], point: Any) -> Any:
    if keras.backend.backend() == "jax":
        import jax

        return jax.grad(function)(point)
    import tensorflow as tf

    with tf.GradientTape() as tape:
        tape.watch(tensors := keras.tree.map_structure(tf.constant, point))
        value = function(tensors)
    return tape.gradient(value, tensors)


def _attached(layer: keras.Layer) -> keras.Layer:
    config = layer.get_config()
    return type(layer).from_config(config | {"detached": False} if "detached" in config else config)
