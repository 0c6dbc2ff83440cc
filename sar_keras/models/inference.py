"""Runs a classifier over prepared chips."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sar_keras.models.layers.flips import stack_flips, standard_flip

BATCH_SIZE = 8
# What a network is shown of a chip, by the names that `join_networks` takes.
VIEWS: dict[str, Callable[[Any], Any]] = {"none": np.asarray, "one": standard_flip, "all": stack_flips}


def run_classifier(classifier: Any, images: np.ndarray) -> dict[str, np.ndarray]:
    """Each of its outputs, a row a chip."""
    return {name: values[0] for name, values in run_on_flips(classifier, images, "none").items()}


def run_on_flips(model: Any, images: np.ndarray, flips: str) -> dict[str, np.ndarray]:
    """Each output as (view, chip, ...), from a model that does no flipping itself."""
    results = []
    for start in range(0, len(images), BATCH_SIZE):
        batch = images[start : start + BATCH_SIZE]
        # One batch shape means one traced graph.
        views = np.asarray(VIEWS[flips](np.resize(batch, (BATCH_SIZE, *batch.shape[1:]))))
        each = [model.predict_on_batch(view) for view in np.split(views, len(views) // BATCH_SIZE)]
        results.append({name: np.stack([one[name][: len(batch)] for one in each]) for name in each[0]})
    return {name: np.concatenate([result[name] for result in results], axis=1) for name in results[0]}
