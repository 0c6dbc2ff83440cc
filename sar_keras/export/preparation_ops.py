"""`preparation.prepare_chip` in TensorFlow ops. A test holds the two equal."""

import math

import tensorflow as tf

from sar_keras.chips.amplitudes import FILL_ABOVE, FILL_BELOW
from sar_keras.export.image_ops import cut_windows
from sar_keras.export.maxmedian_ops import maxmedian_mask
from sar_keras.export.sea_ops import flatten_seas
from sar_keras.export.speckle_ops import batch_speckle_statistics
from sar_keras.export.strip_ops import cut_strips, find_axes
from sar_keras.models.layers.resize import resize
from sar_keras.preparation import PreparationSpec


def _without_fill(chips: tf.Tensor) -> tf.Tensor:
    """Fill values and negative values become 0."""
    # With a finite constant, the ONNX converter would make this a product, through which NaN would pass.
    return tf.nn.relu(tf.where(chips < FILL_ABOVE, chips, -math.inf))


def are_amplitudes(chips: tf.Tensor) -> tf.Tensor:
    """False for each chip that `predict` would refuse: a blank one, or one that may be in dB."""
    values = _without_fill(chips)
    axes = (1, 2, 3)
    is_blank = tf.reduce_max(values, axes) <= tf.reduce_min(values, axes)
    return ~(is_blank | tf.reduce_any((chips < 0) & (chips > FILL_BELOW), axes))


def prepare_chips(chips: tf.Tensor, spec: PreparationSpec) -> tuple[tf.Tensor, tf.Tensor]:
    """The prepared chips and speckle statistics of raw amplitudes of shape (batch, height, width, bands)."""
    chips = _without_fill(chips)
    rows, _, _ = spec.shape
    views = [
        tf.pad(_prepare_view(chips, view), [[0, 0], [0, rows - view.image_size], [0, 0], [0, 0]])
        for view in spec.views
    ]
    centres = cut_windows(chips, (spec.speckle_side, spec.speckle_side))
    return tf.concat(views, axis=2), batch_speckle_statistics(centres[..., 0])


def _prepare_view(chips: tf.Tensor, spec: PreparationSpec) -> tf.Tensor:
    if spec.suppression == "maxmedian":
        masks = tf.map_fn(
            maxmedian_mask, chips[..., 0], fn_output_signature=tf.TensorSpec([None, None], tf.bool)
        )
        chips = tf.where(masks[..., None], chips, 0.0)
    windows = cut_windows(chips, spec.window_at(None))
    squares = resize(windows, (spec.square_side, spec.square_side))
    squares = tf.minimum(squares / tf.maximum(_white_levels(squares, spec), 1e-37), 1.0)
    seas = 0.0
    if spec.flat_sea:
        data_shares = resize(tf.sign(windows[..., :1]), squares.shape[1:3])
        squares, seas = flatten_seas(squares, data_shares)
    images = squares**spec.exponent
    if spec.strip_width:
        axes = find_axes(squares[..., :1])
        seas = seas**spec.exponent
        images = cut_strips(images - seas, axes, spec.image_size, spec.strip_width) + seas
    return tf.clip_by_value(images, 0, 1)


def _white_levels(squares: tf.Tensor, spec: PreparationSpec) -> tf.Tensor | float:
    if spec.fixed_scale:
        return float(spec.fixed_scale)
    pixels = tf.reshape(squares[..., 0], [-1, spec.square_side**2])
    brightest = tf.math.top_k(pixels, spec.white_rank).values
    return tf.maximum(brightest[:, -1], spec.least_white * brightest[:, 0])[:, None, None, None]
