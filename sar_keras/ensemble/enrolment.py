"""Adds classes to a model by a logistic gate on its features."""

from dataclasses import replace

import numpy as np
from scipy.special import softmax
from sklearn.preprocessing import normalize

from sar_keras.ensemble.postprocessing import Postprocessing
from sar_keras.voters.logistic import solve_logistic

# On the gate's squared weights, from the strongest. Each of its classes weighs 1, however many chips it has.
GATE_PENALTIES = (1 / 150, 1 / 300, 1 / 600, 1 / 1200, 1 / 2400, 1 / 4800)
# A chip of a trained class is at risk if the gate gives the trained classes a lower probability than this.
SAFE_PROBABILITY = 2 / 3
# The strongest penalty is used under which no more than this share of those chips are at risk.
MAX_AT_RISK = 0.1


def with_enrolled(numbers: Postprocessing, features: np.ndarray, gate_targets: np.ndarray) -> Postprocessing:
    """Adds the chips that have these `features`.

    `gate_targets` has an entry for each reference, and then for each new chip. It is 0 for any trained
    class, and counts the enrolled classes from 1.
    """
    references = np.concatenate([numbers.references, features])
    is_trained_class = gate_targets == 0
    centre = references[is_trained_class].mean(axis=0)
    directions = normalize(references - centre)
    weights = 1 / np.bincount(gate_targets)[gate_targets]
    for penalty in GATE_PENALTIES:
        kernel, bias = solve_logistic(directions, gate_targets, weights, penalty)
        probabilities = softmax(directions[is_trained_class] @ kernel + bias, axis=1)
        if np.mean(probabilities[:, 0] < SAFE_PROBABILITY) <= MAX_AT_RISK:
            break
    return replace(numbers, references=references, gate_weights=[centre, kernel, bias])
