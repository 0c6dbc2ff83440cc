"""Matches detections to boxes, and scores them. A hit is a centre inside a box that no other has claimed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sar_keras.scenes.boxes.annotation import Box


@dataclass(frozen=True)
class BoxMatches:
    """Of one image's detections."""

    boxes: list[Box]
    scores: np.ndarray  # the higher, the surer
    claimed: np.ndarray  # the index of each detection's box, or -1 for a false alarm
    is_in_a_box: np.ndarray  # a false alarm in a box is another piece of its ship

    @property
    def missed(self) -> list[Box]:
        claimed = set(self.claimed.tolist())
        return [box for index, box in enumerate(self.boxes) if index not in claimed]


def match_boxes(boxes: list[Box], positions: np.ndarray, scores: np.ndarray) -> BoxMatches:
    """The surest detection chooses first, and takes the nearest box that holds it."""
    edges = np.reshape([(box.top, box.left, box.bottom, box.right) for box in boxes], (-1, 2, 2)) - 0.5
    claimed = np.full(len(positions), -1)
    is_in_a_box = np.zeros(len(positions), bool)
    is_free = np.ones(len(boxes), bool)
    for index in np.argsort(-scores, kind="stable"):
        position = positions[index]
        holds_it = ((edges[:, 0] <= position) & (position <= edges[:, 1])).all(axis=1)
        is_in_a_box[index] = holds_it.any()
        if len(candidates := np.flatnonzero(holds_it & is_free)):
            distances = np.linalg.norm(edges[candidates].mean(axis=1) - position, axis=1)
            claimed[index] = candidates[distances.argmin()]
            is_free[claimed[index]] = False
    return BoxMatches(boxes, scores, claimed, is_in_a_box)


def score_matches(images: Sequence[BoxMatches]) -> dict[str, Any]:
    """A ratio of nothing is None. Average precision ranks the detections that were made."""
    ships = sum(len(image.boxes) for image in images)
    order = np.argsort(-np.concatenate([image.scores for image in images]), kind="stable")
    is_hit = np.concatenate([image.claimed for image in images])[order] >= 0
    hits = int(is_hit.sum())
    precisions = np.cumsum(is_hit) / np.arange(1, len(is_hit) + 1)

    def ratio(part: float, whole: int) -> float | None:
        return part / whole if whole else None

    return {
        "precision": ratio(hits, len(is_hit)),
        "recall": ratio(hits, ships),
        "f1": ratio(2 * hits, ships + len(is_hit)),
        "average_precision": ratio(float(precisions[is_hit].sum()), ships),
        "images": len(images),
        "ships": ships,
        "found": hits,
        "false_alarms": len(is_hit) - hits,
    }


def describe_scores(scores: dict[str, Any]) -> str:
    shown = {name: "n/a" if value is None else f"{value:.2f}" for name, value in scores.items()}
    return (
        f"Found {scores['found']} of {scores['ships']} boxed ship(s) in {scores['images']} image(s), with "
        f"{scores['false_alarms']} false alarm(s): precision {shown['precision']}, recall {shown['recall']}, "
        f"F1 {shown['f1']}, average precision {shown['average_precision']}."
    )
