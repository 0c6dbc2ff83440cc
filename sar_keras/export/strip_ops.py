"""`preparation.strip.cut_strip` for a batch, in TensorFlow ops. A test holds the two equal."""

import numpy as np
import tensorflow as tf

from sar_keras.export.image_ops import box_blur, sample_bilinear
from sar_keras.preparation.strip import CENTRE_SPREAD, RAMP, REFINEMENTS, blur_size


def cut_strips(squares: tf.Tensor, axes: tuple[tf.Tensor, ...], length: int, width: int) -> tf.Tensor:
    """From (batch, side, side, bands) to (batch, length, width, bands). `axes` is from `find_axes`."""
    row, column, angle = axes
    offsets = np.indices((length, width)).reshape(2, -1) - np.array([[length - 1], [width - 1]]) / 2
    along, across = offsets.astype(np.float32)
    cos, sin = tf.cos(angle), tf.sin(angle)
    strips = sample_bilinear(squares, row + cos * along - sin * across, column + sin * along + cos * across)
    return tf.reshape(strips, [-1, length, width, squares.shape[-1]])


def find_axes(squares: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """The row, column and angle of each hull, from one band."""

    def total(values: tf.Tensor) -> tf.Tensor:
        return tf.reduce_sum(values, axis=1, keepdims=True)

    side = squares.shape[1]
    blurred = tf.reshape(box_blur(squares, blur_size(side)), [-1, side**2])
    points = np.indices((side, side), np.float32).reshape(2, -1) - (side - 1) / 2
    near = tf.constant(np.exp(-(points**2).sum(axis=0) / (2 * (CENTRE_SPREAD * side) ** 2)))
    sea = total(blurred) / (total(blurred / (blurred + 1e-3)) + 1e-9)
    contrast = tf.nn.relu(blurred - sea)
    level = contrast / (tf.reduce_max(contrast * near, axis=1, keepdims=True) + 1e-9)
    bright = near * (tf.clip_by_value((level - RAMP[0]) / (RAMP[1] - RAMP[0]), 0, 1) + 1e-9)

    # Moments and distances are matrix products, which pass over the pixels once each.
    steps = np.arange(side, dtype=np.float32) - (side - 1) / 2
    powers = tf.constant(np.vander(steps, 3, increasing=True), tf.float32)
    linear_terms = tf.constant(np.vstack([np.ones(side**2, np.float32), *points]))
    weights = bright
    for _ in range(REFINEMENTS):
        # Along the rows, and then down them: one float32 sum over every pixel rounds enough to turn the axis.
        sums = tf.transpose(powers) @ (tf.reshape(weights, [-1, side, side]) @ powers)
        # The mean of row^i column^j is at [i, j].
        means = sums[..., None] / sums[:, :1, :1, None]
        row, column = means[:, 1, 0], means[:, 0, 1]
        row_variance = means[:, 2, 0] - row**2
        column_variance = means[:, 0, 2] - column**2
        covariance = means[:, 1, 1] - row * column
        angle = tf.atan2(2 * covariance, row_variance - column_variance) / 2
        cos, sin = tf.cos(angle), tf.sin(angle)
        spread = tf.nn.relu(column_variance * cos**2 - 2 * covariance * cos * sin + row_variance * sin**2)
        line = tf.concat([row * sin - column * cos, -sin, cos], axis=1) / tf.sqrt(8 * (spread + 0.25))
        weights = bright * tf.exp(-tf.square(line @ linear_terms))
    return row + (side - 1) / 2, column + (side - 1) / 2, angle
