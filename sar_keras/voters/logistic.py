"""Logistic regression, as probes, the label check and enrolment all solve it."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

PENALTY = 0.3  # on a head's squared weights, for each feature
# This share of the mean variance is added to each, so that a near-constant feature is not amplified.
MIN_VARIANCE = 1e-3


def solve_logistic(
    features: np.ndarray, targets: np.ndarray, weights: np.ndarray, penalty: float
) -> tuple[np.ndarray, np.ndarray]:
    """The kernel and bias of a logit for each class that `targets` holds."""
    # NumPy and SciPy each have a thread pool, and their competing makes this ten times slower.
    with threadpool_limits(1), warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        solved = LogisticRegression(C=1 / penalty, max_iter=500)
        solved.fit(features.astype(np.float32), targets, weights)
    kernel = solved.coef_.T
    bias = solved.intercept_
    if len(bias) == 1:  # two classes come as one logit
        return kernel * [-0.5, 0.5], bias * [-0.5, 0.5]
    return kernel, bias


def feature_moments(features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the variance by which features are standardised."""
    variance = features.var(axis=0)
    return features.mean(axis=0), variance + MIN_VARIANCE * variance.mean()


def mean_and_std(features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    mean, variance = feature_moments(features)
    return mean, np.sqrt(variance + 1e-12)


def solve_head(
    standardised: np.ndarray, targets: np.ndarray, weights: np.ndarray, penalty: float = PENALTY
) -> tuple[np.ndarray, np.ndarray]:
    """A linear head's kernel and bias. Only the ratios of the rows' `weights` matter."""
    return solve_logistic(standardised, targets, weights / weights.mean(), penalty * standardised.shape[1])
