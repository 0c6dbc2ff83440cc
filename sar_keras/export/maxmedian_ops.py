"""`sidelobe.suppress(chip, "maxmedian").mask` in TensorFlow ops. A test holds the two equal."""

import numpy as np
import tensorflow as tf

from sar_keras.chips.ship_search import FLOOD_SHARE
from sar_keras.sidelobe.maxmedian import HALF_LENGTHS, MIN_KEPT
from sar_keras.sidelobe.otsu import DISC, LEVELS, MAX_THRESHOLDS, ROUNDING


def maxmedian_mask(chip: tf.Tensor) -> tf.Tensor:
    shape = tf.shape(chip, tf.int64)
    with_data = tf.where(chip > 0)
    start = tf.reduce_min(with_data, axis=0)
    stop = tf.reduce_max(with_data, axis=0) + 1
    area = tf.cast(tf.reduce_prod(stop - start), tf.float64)
    is_border = (area > FLOOD_SHARE * tf.cast(tf.size(chip), tf.float64)) & (2 * _count(chip > 0) > area)
    start, stop = tf.where(is_border, start, 0 * shape), tf.where(is_border, stop, shape)
    inside = _mask_inside_border(chip[start[0] : stop[0], start[1] : stop[1]])
    return tf.pad(inside, tf.stack([start, shape - stop], axis=1))


def _mask_inside_border(chip: tf.Tensor) -> tf.Tensor:
    binary = _binary_map(tf.math.divide_no_nan(chip, tf.reduce_max(chip)))
    mask = _filter(binary, HALF_LENGTHS)
    failed = _is_flooded(mask) | ~tf.reduce_any(mask & (chip > 0))
    return tf.where(failed, _central_third(tf.shape(chip)), mask)


def _binary_map(relative: tf.Tensor) -> tf.Tensor:
    grey = tf.floor(relative * (LEVELS - 1) + ROUNDING)[None, :, :, None]
    closed = -_dilate(-_dilate(grey))
    padded = tf.pad(closed, [[0, 0], [1, 1], [1, 1], [0, 0]], "SYMMETRIC")
    mean = tf.cast(tf.round(tf.nn.avg_pool2d(padded, 3, 1, "VALID"))[0, :, :, 0], tf.int32)
    closed = tf.cast(closed[0, :, :, 0], tf.int32)
    cells = tf.reshape(closed * LEVELS + mean, [-1])
    histogram = tf.math.unsorted_segment_sum(tf.ones_like(cells, tf.float64), cells, LEVELS**2)
    histogram = tf.reshape(histogram, [LEVELS, LEVELS])

    def bright(floors: tf.Tensor) -> tf.Tensor:
        return (closed >= floors[0]) & (mean >= floors[1])

    (floors,) = tf.while_loop(
        lambda floors: _is_flooded(bright(floors)),
        lambda floors: [floors + _otsu_2d(histogram[floors[0] :, floors[1] :])],
        [_otsu_2d(histogram)],
        maximum_iterations=MAX_THRESHOLDS - 1,
    )
    return bright(floors)


def _dilate(image: tf.Tensor) -> tf.Tensor:
    disc = np.where(DISC, 0, -1e6).astype(np.float32)[..., None]
    return tf.nn.dilation2d(image, disc, [1, 1, 1, 1], "SAME", "NHWC", [1, 1, 1, 1])


def _otsu_2d(histogram: tf.Tensor) -> tf.Tensor:
    shape = tf.shape(histogram)
    values, means = (tf.cast(tf.range(shape[axis]), tf.float64) for axis in (0, 1))
    count, value_sum, mean_sum = (
        tf.cumsum(tf.cumsum(weighted, 0, reverse=True), 1, reverse=True)
        for weighted in (histogram, histogram * values[:, None], histogram * means)
    )
    total = count[0, 0]
    scatter = tf.square(value_sum * total - count * value_sum[0, 0])
    scatter += tf.square(mean_sum * total - count * mean_sum[0, 0])
    scatter = tf.reshape(scatter / tf.maximum(count * (total - count), 1), [-1])
    best = tf.argmax(scatter, output_type=tf.int32)
    return tf.stack([best // shape[1], best % shape[1]])


def _filter(binary: tf.Tensor, half_lengths: tuple[int, ...]) -> tf.Tensor:
    mask = binary & _max_median(binary, half_lengths[0])
    if len(half_lengths) == 1:
        return mask
    keeps_enough = _count(mask) >= MIN_KEPT * _count(binary)
    return tf.cond(keeps_enough, lambda: mask, lambda: _filter(binary, half_lengths[1:]))


def _max_median(binary: tf.Tensor, half_length: int) -> tf.Tensor:
    """Evaluated only at the bright pixels, which are few."""
    bright = tf.where(binary)
    padded = tf.pad(tf.cast(binary, tf.int32), [[half_length] * 2] * 2)
    directions = np.array([(0, 1), (1, 0), (1, 1), (1, -1)], np.int64)
    lines = half_length + directions[:, None] * np.arange(-half_length, half_length + 1)[:, None]
    ones = tf.reduce_sum(tf.gather_nd(padded, bright[:, None, None] + lines), axis=2)
    return tf.scatter_nd(bright, tf.reduce_max(ones, axis=1), tf.shape(binary, tf.int64)) > half_length


def _count(mask: tf.Tensor) -> tf.Tensor:
    return tf.reduce_sum(tf.cast(mask, tf.float64))


def _is_flooded(mask: tf.Tensor) -> tf.Tensor:
    at_edge = tf.reduce_any(tf.concat([mask[0], mask[-1], mask[:, 0], mask[:, -1]], 0))
    return at_edge & (_count(mask) > FLOOD_SHARE * tf.cast(tf.size(mask), tf.float64))


def _central_third(shape: tf.Tensor) -> tf.Tensor:
    margins = shape // 3
    return tf.pad(tf.ones(shape - 2 * margins, tf.bool), tf.stack([margins, margins], axis=1))
