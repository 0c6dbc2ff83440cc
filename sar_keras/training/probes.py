"""Probes: frozen networks whose linear head is solved by logistic regression.

A probe alone is no better than a fine-tuned network, but it makes other mistakes.
"""

import functools

import keras
import numpy as np
from scipy.special import softmax

from sar_keras.acceleration import optimize_for_inference
from sar_keras.models.inference import run_on_flips
from sar_keras.training.batches import chip_weights
from sar_keras.training.logistic import solve_logistic

PENALTY = 0.3  # on the squared weights, for each feature
# Of the features' mean variance. Floors the variance, so that a near-constant feature is not amplified.
MIN_VARIANCE = 1e-3


class Probe:
    """A probe's features for a set of chips, computed once however often its head is solved."""

    def __init__(self, network: keras.Model, images: np.ndarray) -> None:
        head = network.get_layer("head")
        *_, self.standardise, self.dense = head.layers
        pooling = keras.Model(head.input, self.standardise.input)
        pooled = optimize_for_inference(
            keras.Model(network.input, {"features": pooling(network.get_layer("base")(network.input))})
        )
        self.pooled = functools.cache(lambda flips: run_on_flips(pooled, images, flips)["features"])

    def solve(self, chosen: np.ndarray, targets: np.ndarray, sampling: str, flips: str) -> None:
        """Fits the head to the `chosen` chips, for a classifier that answers on `flips`."""
        views = self.pooled("none" if flips == "none" else "all")[:, chosen]
        # A head that will see one flip learns from each; one that will see them all, from their mean.
        views = views if flips == "one" else views.mean(axis=0, keepdims=True)
        rows = np.concatenate(views)
        self.standardise.set_weights(feature_moments(rows))
        self.dense.set_weights(
            solve_head(self._standardised(rows), np.tile(targets[chosen], len(views)), sampling, len(views))
        )

    def outputs(self, flips: str) -> dict[str, np.ndarray]:
        """`probabilities` and `features`, as (view, chip, ...)."""
        features, (kernel, bias) = self._standardised(self.pooled(flips)), self.dense.get_weights()
        return {"probabilities": softmax(features @ kernel + bias, axis=-1), "features": features}

    def _standardised(self, pooled: np.ndarray) -> np.ndarray:
        mean, variance = self.standardise.get_weights()
        return (pooled - mean) / np.sqrt(variance + self.standardise.epsilon)


def feature_moments(features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    variance = features.var(axis=0)
    return features.mean(axis=0), variance + MIN_VARIANCE * variance.mean()


def solve_head(
    standardised: np.ndarray, targets: np.ndarray, sampling: str, rows_a_chip: int = 1
) -> tuple[np.ndarray, np.ndarray]:
    weights = chip_weights(targets, sampling)
    return solve_logistic(
        standardised, targets, weights / weights.mean() / rows_a_chip, PENALTY * standardised.shape[1]
    )
