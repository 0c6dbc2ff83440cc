"""`preparation.sea.flatten_sea` for a batch, in TensorFlow ops. A test holds the two equal."""

import tensorflow as tf

from sar_keras.export.image_ops import box_blur
from sar_keras.preparation.sea import MAX_RELATIVE_STD, MIN_COVER, MIN_Z_SCORE, ROUNDS, TINY, sea_blur


def flatten_seas(squares: tf.Tensor, covers: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    size = sea_blur(squares.shape[1])
    has_data = tf.clip_by_value(covers / MIN_COVER - 1, 0, 1)
    root = tf.sqrt(tf.minimum(squares / tf.maximum(covers, MIN_COVER), 1))
    total = box_blur(root * has_data, size)
    count = box_blur(has_data, size)
    step = size // 2
    level, std = _sea_statistics((total / (count + TINY))[:, ::step, ::step], has_data[:, ::step, ::step])
    z_scores = tf.reduce_max(tf.abs(total - level * count) / std, axis=-1, keepdims=True)
    kept = tf.clip_by_value(2 * box_blur(tf.clip_by_value(z_scores - MIN_Z_SCORE, 0, 1), size), 0, 1)
    return tf.square(level + kept * has_data * (root - level)), tf.square(level)


def _sea_statistics(values: tf.Tensor, has_data: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    def summed(terms: tf.Tensor) -> tf.Tensor:
        return tf.reduce_sum(terms, axis=(1, 2), keepdims=True)

    weights = has_data + TINY
    for round_ in range(ROUNDS):
        total = summed(weights)
        level = summed(weights * values) / total
        squares = tf.square(values - level)
        variance = summed(weights * squares) / total * (2 if round_ else 1) + TINY
        weights = (has_data + TINY) * tf.exp(-squares / (2 * variance))
    return level, tf.minimum(tf.sqrt(variance), MAX_RELATIVE_STD * level) + TINY
