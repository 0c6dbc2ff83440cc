"""Image operations from the plain ops that ONNX and LiteRT know. Images are (batch, rows, columns, bands)."""

import numpy as np
import tensorflow as tf


def cut_windows(chips: tf.Tensor, window: tuple[int, int]) -> tf.Tensor:
    """As `preparation.prepare.cut_window`."""
    sides = tf.shape(chips)[1:3]
    common = tf.minimum(sides, window)
    start, before = (sides - common) // 2, (window - common) // 2
    cut = chips[:, start[0] : start[0] + common[0], start[1] : start[1] + common[1]]
    padding = tf.concat([[[0, 0]], tf.stack([before, window - common - before], axis=1), [[0, 0]]], axis=0)
    return tf.reshape(tf.pad(cut, padding), [-1, *window, chips.shape[-1]])


def box_blur(images: tf.Tensor, size: int) -> tf.Tensor:
    """For square images, with zeros outside. Two matrix products are faster than pooling."""
    steps = np.arange(images.shape[1])
    box = tf.constant((np.abs(steps[:, None] - steps) <= size // 2) / size, images.dtype)
    return tf.transpose(box @ tf.transpose(images, (0, 3, 1, 2)) @ box, (0, 2, 3, 1))


def sample_bilinear(images: tf.Tensor, rows: tf.Tensor, columns: tf.Tensor) -> tf.Tensor:
    """For square images, with zeros outside. `rows` and `columns` are (batch, points)."""
    side = images.shape[1] + 3  # with the padding
    bands = images.shape[-1]
    pixels = tf.reshape(tf.pad(images, [[0, 0], [1, 2], [1, 2], [0, 0]]), [-1, bands])
    rows, columns = (tf.clip_by_value(axis + 1, 0, side - 2) for axis in (rows, columns))
    top, left = tf.floor(rows), tf.floor(columns)
    down = (rows - top)[..., None]
    across = (columns - left)[..., None]
    corner = tf.cast(top * side + left, tf.int32) + side**2 * tf.range(tf.shape(images)[0])[:, None]
    upper, lower = (
        tf.gather(pixels, start) * (1 - across) + tf.gather(pixels, start + 1) * across
        for start in (corner, corner + side)
    )
    return upper * (1 - down) + lower * down
