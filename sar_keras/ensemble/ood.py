"""The limits of the out-of-distribution score, beyond which a chip is marked unfamiliar."""

import numpy as np

from sar_keras.models.layers.unfamiliarity import flatness
from sar_keras.utils.batching import batch_slices
from sar_keras.utils.neighbours import limit_for_share, mean_nearest_distance

# The shares of ordinary chips that lie within each limit.
WITHIN_DISTANCE_LIMIT = 0.97
WITHIN_FLATNESS_LIMIT = 0.99
MIN_CHIPS_FOR_A_LIMIT = 20
MIN_LIMIT = 1e-6


def distance_limit(references: np.ndarray, groups: np.ndarray, held_out: np.ndarray) -> float:
    """From the features of the training chips, in their `groups`, and of chips that were not trained on."""
    distances = []
    if len(held_out):
        distances.append(mean_nearest_distance(held_out, references))
    if len(held_out) < MIN_CHIPS_FOR_A_LIMIT:
        # Each training chip stands in for a new one, and is compared only with other groups.
        distances.append(mean_nearest_distance(references, references, groups))
    return max(limit_for_share(np.concatenate(distances), WITHIN_DISTANCE_LIMIT), MIN_LIMIT)


def flatness_limit(images: np.ndarray, is_suppressed: bool) -> float:
    values = [flatness(images[rows], is_suppressed) for rows in batch_slices(len(images), 256)]
    return max(limit_for_share(np.concatenate(values), WITHIN_FLATNESS_LIMIT), MIN_LIMIT)
