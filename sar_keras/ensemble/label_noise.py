"""Training chips whose labels look wrong to a classifier that never saw them."""

import numpy as np
from scipy.special import softmax

from sar_keras.datasets.stratifying import cut_folds
from sar_keras.training.batches import chip_weights
from sar_keras.voters.logistic import mean_and_std, solve_head

FOLDS = 5
# A label is suspect if another class is this many times as likely.
MIN_ODDS = 6


def find_suspects(
    features: np.ndarray, targets: np.ndarray, groups: np.ndarray, seed: int, sampling: str
) -> dict[int, np.ndarray]:
    """Each suspect's index and its out-of-fold probabilities, the most suspect first."""
    return suspects_by(_out_of_fold_probabilities(features, targets, groups, seed, sampling), targets)


def suspects_by(probabilities: np.ndarray, targets: np.ndarray) -> dict[int, np.ndarray]:
    """The same, from probabilities that are out of fold already. A chip whose row is 0 is not judged."""
    of_label = probabilities[np.arange(len(targets)), targets]
    odds = probabilities.max(axis=1) / (of_label + 1e-12)
    return {int(index): probabilities[index] for index in np.argsort(-odds) if odds[index] >= MIN_ODDS}


def _out_of_fold_probabilities(
    features: np.ndarray, targets: np.ndarray, groups: np.ndarray, seed: int, sampling: str
) -> np.ndarray:
    """A chip's row is all 0 if the other folds have no chip of its class, since it cannot then be judged."""
    mean, std = mean_and_std(features)
    standardised = (features - mean) / std
    folds = cut_folds(targets, groups, FOLDS, np.random.default_rng(seed))
    probabilities = np.zeros((len(targets), targets.max() + 1))
    for fold in np.unique(folds):
        is_held_out = folds == fold
        known_classes = np.unique(targets[~is_held_out])
        if len(known_classes) < 2:
            continue
        weights = chip_weights(targets[~is_held_out], sampling)
        kernel, bias = solve_head(standardised[~is_held_out], targets[~is_held_out], weights)
        judged = is_held_out & np.isin(targets, known_classes)
        probabilities[np.ix_(judged, known_classes)] = softmax(standardised[judged] @ kernel + bias, axis=1)
    return probabilities
