"""Probes: frozen networks whose linear head is solved once, before the epochs.

A probe alone is no better than a fine-tuned network, but it makes other mistakes.
"""

import warnings

import keras
import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from sar_keras.evaluation.inference import for_answers, run_classifier
from sar_keras.recipe import Recipe
from sar_keras.training.sampling import chip_weights

PENALTY = 0.3  # on the squared weights, for each feature
# Of the features' mean variance. It keeps a feature that is nearly dead in training from shouting later.
LEAST_VARIANCE = 1e-3


def solve_probe(probe: keras.Model, recipe: Recipe, images: np.ndarray, targets: np.ndarray) -> None:
    *_, standardise, dense = probe.get_layer("head").layers
    count = dense.kernel.shape[0]
    # So set, the layer passes the pooled features on as they are.
    standardise.set_weights([np.zeros(count), np.full(count, 1 - standardise.epsilon)])
    flips = [(), (1,), (2,), (1, 2)] if recipe.flip_averaging else [()]
    fast = for_answers(probe)
    features = np.mean([run_classifier(fast, np.flip(images, axes))["embedding"] for axes in flips], axis=0)
    mean, variance = features.mean(axis=0), features.var(axis=0)
    variance += LEAST_VARIANCE * variance.mean()
    standardised = (features - mean).astype(np.float64) / np.sqrt(variance + standardise.epsilon)

    weights = chip_weights(targets, recipe)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        solved = LogisticRegression(C=1 / (PENALTY * count), tol=1e-6, max_iter=500)
        solved.fit(standardised, targets, weights / weights.mean())
    kernel, bias = solved.coef_.T, solved.intercept_
    if len(bias) == 1:  # two classes come as one logit
        kernel, bias = kernel * [-0.5, 0.5], bias * [-0.5, 0.5]
    standardise.set_weights([mean, variance])
    dense.set_weights([kernel, bias])
