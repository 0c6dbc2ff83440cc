"""Whether averaging over a chip's four flips is worth four times the time."""

import numpy as np

from sar_keras.training.history import log_loss
from sar_keras.trust.calibration import fit_temperature

# One flip will do where it raises the log loss by less than this share.
MAX_EXTRA_LOSS = 0.03
MIN_CHIPS = 20  # with fewer to judge by, a run keeps all four


def choose_flips(targets: np.ndarray, probabilities: np.ndarray) -> str:
    """`one` or `all`, from held-out chips' probabilities of shape (flip, chip, class).

    Every flip takes its turn as the one, so the luck of a few chips cancels, as it would not in accuracy.
    """
    mean = probabilities.mean(axis=0)
    power = 1 / fit_temperature(targets, mean)

    def calibrated_loss(votes: np.ndarray) -> float:
        powers = votes.astype(np.float64) ** power
        return log_loss(targets, powers / powers.sum(axis=1, keepdims=True))

    alone = np.mean([calibrated_loss(flip) for flip in probabilities])
    return "one" if alone < (1 + MAX_EXTRA_LOSS) * calibrated_loss(mean) else "all"
