"""Runs a Keras model over any number of prepared chips."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sar_keras.models.layers.flips import apply_flips
from sar_keras.utils.batching import batch_slices, count_rows, join_rows, split_rows, take_rows
from sar_keras.utils.views import Views, as_model_input, as_views

BATCH_SIZE = 8
FLIPPED_AT_ONCE = 128


def run_model(model: Any, images: np.ndarray | Views) -> dict[str, np.ndarray]:
    """Each of its outputs, with a row for each chip."""
    results = []
    for batch in split_rows(as_views(images), BATCH_SIZE):
        # A short batch is filled with repeats, so that only one graph is traced.
        filled = take_rows(batch, np.arange(BATCH_SIZE) % count_rows(batch))
        outputs = model.predict_on_batch(as_model_input(filled))
        results.append(take_rows(outputs, slice(count_rows(batch))))
    return join_rows(results)


def run_on_flips(function: Callable[[np.ndarray], np.ndarray], images: np.ndarray, flips: str) -> np.ndarray:
    """What `function` gives for each flip that a network is shown, of shape (flips, chips, values)."""
    results = []
    for rows in batch_slices(len(images), FLIPPED_AT_ONCE):
        batch = images[rows]
        values = function(np.asarray(apply_flips(batch, flips)))
        results.append(values.reshape(-1, len(batch), values.shape[-1]))
    return np.concatenate(results, axis=1)
