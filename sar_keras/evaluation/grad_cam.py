"""Grad-CAM: where in a chip the evidence for a class lies."""

import cv2
import keras
import numpy as np
import tensorflow as tf


def grad_cam(classifier: keras.Model, image: np.ndarray, target: int) -> np.ndarray:
    """A map in 0..1, of the prepared `image`'s height and width."""
    network = classifier.get_layer("network")
    features = network.get_layer("base")(image[None], training=False)
    # With Circle alone the head stops its gradient, which only training needs.
    head = keras.models.clone_model(network.get_layer("head"), clone_function=_attached)
    head.set_weights(network.get_layer("head").get_weights())
    with tf.GradientTape() as tape:
        tape.watch(features)
        logit = head(features, training=False)["logits"][0, target]
    channel_weights = tape.gradient(logit, features).numpy()[0].mean(axis=(0, 1))
    evidence = np.maximum(features.numpy()[0] @ channel_weights, 0)
    return cv2.resize(evidence / (evidence.max() or 1), image.shape[1::-1], interpolation=cv2.INTER_LINEAR)


def _attached(layer: keras.Layer) -> keras.Layer:
    config = layer.get_config()
    return type(layer).from_config(config | {"detached": False} if "detached" in config else config)
