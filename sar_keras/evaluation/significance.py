"""Whether a difference between classifiers is more than luck."""

import math
from collections.abc import Sequence

import numpy as np
import scipy


def contingency(first_right: np.ndarray, second_right: np.ndarray) -> np.ndarray:
    """Counts of chips: [[both right, only the first], [only the second, neither]]."""
    return np.bincount(2 * ~first_right + ~second_right, minlength=4).reshape(2, 2)


def mcnemar(table: np.ndarray) -> float:
    """The exact two-sided p of a `contingency` table."""
    disagreements = int(table[0, 1] + table[1, 0])
    return float(scipy.stats.binomtest(int(table[0, 1]), disagreements).pvalue) if disagreements else 1.0


def corrected_t(differences: Sequence[float], test_to_train: float) -> tuple[float, float] | None:
    """Nadeau and Bengio's resampled t test: its two-sided p, and the half-width of a 95% interval.

    Splits of one dataset share chips, so their mean is less certain than its plain standard error says.
    None where there is no spread to go by.
    """
    count = len(differences)
    if count < 2 or (std := float(np.std(differences, ddof=1))) < 1e-12:
        return None
    standard_error = std * math.sqrt(1 / count + test_to_train)
    distribution = scipy.stats.t(count - 1)
    p_value = 2 * distribution.sf(abs(np.mean(differences)) / standard_error)
    return float(p_value), float(distribution.isf(0.025) * standard_error)


def mean_interval(
    accuracies: Sequence[float], test_to_train: float, tested_chips: int
) -> tuple[float, float]:
    """The corrected 95% interval, but no narrower than Wilson's on all the distinct chips tested.

    A few runs can agree by chance, and the interval still cannot be tighter than their chips allow.
    """
    mean = float(np.mean(accuracies))
    _, half_width = corrected_t(accuracies, test_to_train) or (1, 0)
    wilson = scipy.stats.binomtest(round(mean * tested_chips), tested_chips).proportion_ci(method="wilson")
    return max(0, min(mean - half_width, wilson.low)), min(1, max(mean + half_width, wilson.high))


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusted so that the chance of any false finding among them is no more than the level used."""
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.array(p_values)[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1).tolist()
