"""Runs a Keras model over any number of prepared chips."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sar_keras.models.layers.flips import apply_flips
from sar_keras.utils.batching import batch_slices, join_rows, take_rows

# A batch holds about this many pixels, within these numbers of chips.
BATCH_PIXELS = 2**18
MIN_BATCH, MAX_BATCH = 8, 32
FLIPPED_AT_ONCE = 128


def run_model(model: Any, images: np.ndarray) -> dict[str, np.ndarray]:
    """Each of its outputs, with a row for each chip."""
    size = int(np.clip(BATCH_PIXELS // np.prod(images.shape[1:3]), MIN_BATCH, MAX_BATCH))
    results = []
    for rows in batch_slices(len(images), size):
        batch = images[rows]
        # A short batch is filled with repeats, so that only one graph is traced.
        outputs = model.predict_on_batch(batch[np.arange(size) % len(batch)])
        results.append(take_rows(outputs, slice(len(batch))))
    return join_rows(results)


def run_on_flips(
    function: Callable[[np.ndarray], np.ndarray], images: np.ndarray, flip_views: str, flips: str
) -> np.ndarray:
    """What `function` gives for each flip that `apply_flips` makes, of shape (flips, chips, values)."""
    results = []
    for rows in batch_slices(len(images), FLIPPED_AT_ONCE):
        batch = images[rows]
        values = function(np.asarray(apply_flips(batch, flip_views, flips)))
        results.append(values.reshape(-1, len(batch), values.shape[-1]))
    return np.concatenate(results, axis=1)
