"""`preparation.prepare_chip` in TensorFlow ops. A test holds the two equal."""

import math

import tensorflow as tf

from sar_keras.chips.amplitudes import FILL_ABOVE, FILL_BELOW
from sar_keras.export.grain_ops import measure_grains
from sar_keras.export.image_ops import cut_windows
from sar_keras.export.maxmedian_ops import maxmedian_mask
from sar_keras.export.sea_ops import flatten_seas
from sar_keras.export.strip_ops import cut_strips, find_axes
from sar_keras.models.layers.resize import resize
from sar_keras.preparation import PreparationSpec

PORTED_SUPPRESSIONS = ("none", "maxmedian")


def _without_fill(chips: tf.Tensor) -> tf.Tensor:
    """Negative values become 0 too."""
    # With a finite constant, the ONNX converter would make this a product, through which NaN would pass.
    return tf.nn.relu(tf.where(chips < FILL_ABOVE, chips, -math.inf))


def are_amplitudes(chips: tf.Tensor) -> tf.Tensor:
    """False for each chip that `predict` would refuse: a blank one, or one that may be in dB."""
    values, axes = _without_fill(chips), (1, 2, 3)
    is_blank = tf.reduce_max(values, axes) <= tf.reduce_min(values, axes)
    return ~(is_blank | tf.reduce_any((chips < 0) & (chips > FILL_BELOW), axes))


def prepare_chips(chips: tf.Tensor, spec: PreparationSpec) -> tuple[tf.Tensor, tf.Tensor]:
    """Images and grains, from raw amplitudes of (batch, height, width, bands). Fill values are no-data."""
    chips = _without_fill(chips)
    grains = measure_grains(cut_windows(chips, (spec.grain_side,) * 2)[..., 0])
    if spec.suppression == "maxmedian":
        masks = tf.map_fn(
            maxmedian_mask, chips[..., 0], fn_output_signature=tf.TensorSpec([None, None], tf.bool)
        )
        chips = tf.where(masks[..., None], chips, 0.0)
    window = cut_windows(chips, spec.window_at(None))
    images = resize(window, (spec.square_side,) * 2)
    white = spec.fixed_scale and float(spec.fixed_scale)
    if white is None:
        brightest = tf.math.top_k(
            tf.reshape(images[..., 0], [-1, spec.square_side**2]), spec.white_rank
        ).values
        white = tf.maximum(brightest[:, -1], spec.least_white * brightest[:, 0])[:, None, None, None]
    images, seas = tf.minimum(images / tf.maximum(white, 1e-37), 1.0), 0.0
    if spec.flat_sea:
        images, seas = flatten_seas(images, resize(tf.sign(window[..., :1]), images.shape[1:3]))
    shown, seas = images**spec.exponent, seas**spec.exponent
    if spec.strip_width:
        shown = cut_strips(shown - seas, find_axes(images[..., :1]), spec.image_size, spec.strip_width) + seas
    return tf.clip_by_value(shown, 0, 1), grains
