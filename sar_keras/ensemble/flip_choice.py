"""Whether test-time augmentation by a chip's flips is worth several times the time."""

import numpy as np

from sar_keras.ensemble.calibration import fit_temperature, log_loss

# One flip is enough if it raises the log loss by less than this share.
MAX_EXTRA_LOSS = 0.03
MIN_CHIPS_TO_CHOOSE = 20  # with fewer validation chips, a run keeps all the flips


def choose_flips(targets: np.ndarray, probabilities: np.ndarray) -> str:
    """`one` or `all`, from held-out chips' probabilities of shape (flips, chips, classes).

    The loss of one flip is averaged over all of them, so that a few lucky chips do not decide.
    """
    mean = probabilities.mean(axis=0)
    temperature = fit_temperature(targets, mean)
    loss_of_all = log_loss(targets, mean, temperature)
    loss_of_one = np.mean([log_loss(targets, flip, temperature) for flip in probabilities])
    return "one" if loss_of_one < (1 + MAX_EXTRA_LOSS) * loss_of_all else "all"
