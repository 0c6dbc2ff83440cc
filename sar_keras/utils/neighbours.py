"""Nearest neighbours by Euclidean distance.

scikit-learn has these too, but importing it would add a second to every `predict`.
`models.layers.unfamiliarity.mean_nearest_distance` is the form that goes into exported models.
"""

import numpy as np

from sar_keras.utils.batching import batch_slices

NEIGHBOURS = 3  # that are averaged. Stored runs depend on this.
POINTS_AT_ONCE = 512


def nearest_neighbours(
    points: np.ndarray, references: np.ndarray, count: int, groups: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The indices and the distances of each point's `count` nearest references, the nearest first.

    With `groups`, the points are the references themselves, and those of one group are infinitely far apart.
    """
    references = np.asarray(references, np.float64)
    reference_squares = np.square(references).sum(axis=1)
    indices, distances = [], []
    for rows in batch_slices(len(points), POINTS_AT_ONCE):
        batch = np.asarray(points[rows], np.float64)
        squares = np.square(batch).sum(axis=1, keepdims=True) - 2 * batch @ references.T + reference_squares
        if groups is not None:
            squares[groups[rows, None] == groups] = np.inf
        nearest = np.argsort(squares, axis=1)[:, :count]
        indices.append(nearest)
        distances.append(np.sqrt(np.maximum(np.take_along_axis(squares, nearest, axis=1), 0)))
    return np.concatenate(indices), np.concatenate(distances)


def mean_nearest_distance(
    points: np.ndarray, references: np.ndarray, groups: np.ndarray | None = None
) -> np.ndarray:
    """Each point's mean distance to its nearest references, or 0 where all are in its own group."""
    _, distances = nearest_neighbours(points, references, NEIGHBOURS, groups)
    is_other = np.isfinite(distances)
    return distances.sum(axis=1, where=is_other) / np.maximum(is_other.sum(axis=1), 1)


def limit_for_share(values: np.ndarray, share: float) -> float:
    """The limit within which `share` of new values are expected to lie, however few these values are."""
    return float(np.quantile(values, share, method="weibull"))
