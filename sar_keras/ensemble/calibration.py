"""Temperature scaling (Guo et al. 2017, arXiv:1706.04599)."""

from dataclasses import dataclass

import numpy as np
import sklearn.metrics
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from sar_keras.models.layers.temperature_scaling import MIN_PROBABILITY

# The standard deviation of a prior on the log temperature. Without one, ten correct predictions out of ten
# would make the model certain.
PRIOR_STD = 0.5


@dataclass(frozen=True)
class Calibration:
    """What is fitted on the validation chips."""

    flip_views: str
    temperature: float
    distance_limit: float


def fit_temperature(targets: np.ndarray, probabilities: np.ndarray) -> float:
    """From chips that were not trained on."""
    logits = np.log(np.maximum(probabilities.astype(np.float64), MIN_PROBABILITY))

    def cost(log_temperature: float) -> float:
        log_probabilities = log_softmax(logits / np.exp(log_temperature), axis=1)
        log_likelihood = log_probabilities[np.arange(len(targets)), targets].sum()
        return (log_temperature / PRIOR_STD) ** 2 / 2 - log_likelihood

    return float(np.exp(minimize_scalar(cost, bounds=(-5, 5)).x))


def log_loss(targets: np.ndarray, probabilities: np.ndarray, temperature: float = 1.0) -> float:
    scaled = np.maximum(probabilities.astype(np.float64), MIN_PROBABILITY) ** (1 / temperature)
    scaled /= scaled.sum(axis=1, keepdims=True)
    return float(sklearn.metrics.log_loss(targets, scaled, labels=range(probabilities.shape[1])))
