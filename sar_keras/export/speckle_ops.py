"""`chips.speckle` and `preparation.speckle_model` in TensorFlow ops. A test holds the two forms equal."""

import numpy as np
import tensorflow as tf

from sar_keras.chips.speckle import LAGS, MIN_CONTRAST
from sar_keras.models.layers.unfamiliarity import mean_nearest_distance
from sar_keras.preparation.speckle_model import SpeckleModel


def batch_speckle_statistics(centres: tf.Tensor) -> tf.Tensor:
    """From (batch, side, side) to (batch, lags)."""
    statistics = []
    for lag in LAGS:
        total = pairs = 0.0
        for first, second in (
            (centres[:, lag:], centres[:, :-lag]),
            (centres[:, :, lag:], centres[:, :, :-lag]),
        ):
            has_data = tf.cast(tf.minimum(first, second) > 0, tf.float32)
            total += tf.reduce_sum(
                tf.abs(first - second) / (first + second + (1 - has_data)) * has_data, (1, 2)
            )
            pairs += tf.reduce_sum(has_data, (1, 2))
        statistics.append(tf.math.log(total / tf.maximum(pairs, 1) + MIN_CONTRAST))
    return tf.stack(statistics, axis=1)


def speckle_unfamiliarity(statistics: tf.Tensor, model: SpeckleModel) -> tf.Tensor:
    # Centred, since float32 would otherwise lose small distances between large values.
    centre = np.mean(model.references, axis=0)
    whitened = tf.matmul(statistics, tf.constant(model.whitening)) - centre.astype(np.float32)
    return mean_nearest_distance(whitened, tf.constant(model.references - centre, tf.float32))
