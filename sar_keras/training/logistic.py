"""Logistic regression, as probes, the label check and enrolment all solve it."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits


def solve_logistic(
    features: np.ndarray, targets: np.ndarray, weights: np.ndarray, penalty: float
) -> tuple[np.ndarray, np.ndarray]:
    """The kernel and bias of a logit for each class that `targets` holds."""
    # NumPy and SciPy each have threads that spin while the other's work, which makes this ten times slower.
    with threadpool_limits(1), warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        solved = LogisticRegression(C=1 / penalty, tol=1e-6, max_iter=500)
        solved.fit(features.astype(np.float64), targets, weights)
    kernel, bias = solved.coef_.T, solved.intercept_
    if len(bias) == 1:  # two classes come as one logit
        return kernel * [-0.5, 0.5], bias * [-0.5, 0.5]
    return kernel, bias
