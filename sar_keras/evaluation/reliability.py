"""Whether confidences mean what they say."""

import math
from dataclasses import dataclass

import numpy as np

BINS = 10
SUREST_SHARE = 0.4


@dataclass(frozen=True)
class Reliability:
    """An entry for each tenth of the confidence scale that holds any prediction."""

    confidence: np.ndarray
    accuracy: np.ndarray
    chips: np.ndarray

    @property
    def error(self) -> float:
        """The expected calibration error."""
        return float(np.average(np.abs(self.confidence - self.accuracy), weights=self.chips))


def reliability(targets: np.ndarray, probabilities: np.ndarray) -> Reliability:
    confidence = probabilities.max(axis=1)
    is_right = probabilities.argmax(axis=1) == targets
    _, bins, chips = np.unique(
        np.minimum((confidence * BINS).astype(int), BINS - 1), return_inverse=True, return_counts=True
    )
    return Reliability(np.bincount(bins, confidence) / chips, np.bincount(bins, is_right) / chips, chips)


def accuracy_by_coverage(targets: np.ndarray, probabilities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The confidences from the highest down, and the accuracy of the predictions at or above each."""
    negated = -probabilities.max(axis=1)
    order = np.argsort(negated)
    is_right = probabilities.argmax(axis=1) == targets
    # No threshold can separate equal confidences, so they count together.
    covered = np.searchsorted(negated[order], negated[order], side="right")
    return -negated[order], np.cumsum(is_right[order])[covered - 1] / covered


def confidence_scores(targets: np.ndarray, probabilities: np.ndarray) -> dict[str, float]:
    confidences, accuracies = accuracy_by_coverage(targets, probabilities)
    last = math.ceil(SUREST_SHARE * len(targets)) - 1
    return {
        "calibration_error": reliability(targets, probabilities).error,
        "surest_share": SUREST_SHARE,
        "surest_accuracy": float(accuracies[last]),
        "surest_confidence": float(confidences[last]),
    }
