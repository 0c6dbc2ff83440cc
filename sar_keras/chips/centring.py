"""Which of several bright things a chip is about."""

import numpy as np


def centre_weighted_peak(image: np.ndarray) -> tuple[int, int]:
    """The brightest pixel, discounted towards the edges, where it would be another ship's."""
    rows, columns = (np.exp(-8 * np.linspace(-0.5, 0.5, side, dtype=np.float32) ** 2) for side in image.shape)
    return divmod(int((image * np.outer(rows, columns)).argmax()), image.shape[1])
