"""Matches reported positions to detections. A moving ship appears displaced, and nothing is guessed."""

from collections import Counter

import numpy as np
import scipy

# A match is clear if every rival is this many times as far.
MIN_LEAD = 2.0


def snap(points: np.ndarray, ships: np.ndarray, reach: float) -> list[int | str]:
    """For each point, its ship's index or why it has none. Positions and `reach` are in one unit."""
    distances, nearest = scipy.spatial.KDTree(ships).query(points, 2, distance_upper_bound=reach)
    claims = Counter(nearest[:, 0].tolist())
    outcomes: list[int | str] = []
    for (first, second), ship in zip(distances, nearest[:, 0].tolist(), strict=True):
        rivals = (
            np.sort(distances[nearest[:, 0] == ship, 0])
            if claims[ship] > 1 and first < np.inf
            else [first, np.inf]
        )
        if first == np.inf:
            outcomes.append("no ship was detected near it")
        elif second <= MIN_LEAD * first:
            outcomes.append("ambiguous: two ships are about as near")
        elif first > rivals[0] or rivals[1] <= MIN_LEAD * first:
            outcomes.append("ambiguous: another vessel is near the same ship")
        else:
            outcomes.append(ship)
    return outcomes
