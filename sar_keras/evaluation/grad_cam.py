"""Grad-CAM: where in a chip the evidence for a class lies."""

import cv2
import keras
import numpy as np
import tensorflow as tf


def grad_cam(classifier: keras.Model, images: np.ndarray, targets: np.ndarray) -> list[np.ndarray]:
    """For each prepared image, a map in 0..1 of its height and width."""
    network = classifier.get_layer("network")
    features = tf.constant(network.get_layer("base").predict_on_batch(images))
    # With Circle alone the head stops its gradient, which only training needs.
    head = keras.models.clone_model(network.get_layer("head"), clone_function=_attached)
    head.set_weights(network.get_layer("head").get_weights())
    with tf.GradientTape() as tape:
        tape.watch(features)
        logits = tf.gather(head(features, training=False)["logits"], targets, batch_dims=1)
    channel_weights = tape.gradient(logits, features).numpy().mean(axis=(1, 2), keepdims=True)
    evidence = np.maximum((features.numpy() * channel_weights).sum(axis=-1), 0)
    return [cv2.resize(one / (one.max() or 1), images.shape[2:0:-1]) for one in evidence]


def _attached(layer: keras.Layer) -> keras.Layer:
    config = layer.get_config()
    return type(layer).from_config(config | {"detached": False} if "detached" in config else config)
