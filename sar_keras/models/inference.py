"""Runs a classifier over prepared chips."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sar_keras.models.layers.flips import stack_flips, standard_flip

BATCH_SIZE, FLIPPED_AT_ONCE = 8, 128
# What a network is shown of a chip, by the names that `join_networks` takes.
VIEWS: dict[str, Callable[[Any], Any]] = {"none": np.asarray, "one": standard_flip, "all": stack_flips}


def run_classifier(classifier: Any, images: np.ndarray) -> dict[str, np.ndarray]:
    """Each of its outputs, a row a chip."""
    results = []
    for start in range(0, len(images), BATCH_SIZE):
        batch = images[start : start + BATCH_SIZE]
        # One batch shape means one traced graph.
        outputs = classifier.predict_on_batch(np.resize(batch, (BATCH_SIZE, *batch.shape[1:])))
        results.append({name: values[: len(batch)] for name, values in outputs.items()})
    return {name: np.concatenate([result[name] for result in results]) for name in results[0]}


def run_on_flips(model: Any, images: np.ndarray, flips: str) -> dict[str, np.ndarray]:
    """Each output as (view, chip, value), from a model that does no flipping itself."""
    parts = np.split(images, range(FLIPPED_AT_ONCE, len(images), FLIPPED_AT_ONCE))
    results = [(len(part), run_classifier(model, np.asarray(VIEWS[flips](part)))) for part in parts]
    return {
        name: np.concatenate(
            [one[name].reshape(-1, chips, one[name].shape[-1]) for chips, one in results], axis=1
        )
        for name in results[0][1]
    }
