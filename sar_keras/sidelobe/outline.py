"""What every method returns."""

from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True)
class Outline:
    mask: np.ndarray
    stages: dict[str, np.ndarray] = field(default_factory=dict)  # pictures of the steps, by title
    adaptations: tuple[str, ...] = ()  # what was done to avoid a blank or flooded result


def central_third(shape: tuple[int, ...]) -> np.ndarray:
    """The last resort, for a chip in which nothing stands out."""
    mask = np.zeros(shape, bool)
    rows, columns = shape[0] // 3, shape[1] // 3
    mask[rows : shape[0] - rows, columns : shape[1] - columns] = True
    return mask
