"""What every method returns, and the test for a flooded mask."""

from dataclasses import dataclass, field

import numpy as np

FLOOD_SHARE = 0.15


@dataclass(frozen=True)
class Outline:
    mask: np.ndarray
    stages: dict[str, np.ndarray] = field(default_factory=dict)  # pictures of the steps, by title
    adaptations: tuple[str, ...] = ()  # what was done to avoid a blank or flooded result


def is_flooded(mask: np.ndarray) -> bool:
    """A tightly cut ship may fill much of its chip too, but the sea also runs to the edge."""
    if np.count_nonzero(mask) <= FLOOD_SHARE * mask.size:
        return False
    return bool(mask[0].any() or mask[-1].any() or mask[:, 0].any() or mask[:, -1].any())


def central_third(shape: tuple[int, ...]) -> np.ndarray:
    """The last resort, for a chip in which nothing stands out."""
    mask = np.zeros(shape, bool)
    rows, columns = shape[0] // 3, shape[1] // 3
    mask[rows : shape[0] - rows, columns : shape[1] - columns] = True
    return mask
