"""Scores `detect`'s ships against boxes. Scenes that its run was trained on stay out of the score."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sar_keras.datasets.seen import SeenChips
from sar_keras.scenes.boxes.annotation import Annotation, Box
from sar_keras.scenes.boxes.reading import boxes_on, scene_in_name
from sar_keras.scenes.boxes.scoring import BoxMatches, describe_scores, match_boxes, score_matches
from sar_keras.scenes.products import Product
from sar_keras.scenes.scene import Scene

TRUTH_COLUMNS = ("box_status", "true_label")


@dataclass
class BoxCheck:
    annotations: dict[Product, Annotation]
    seen: SeenChips  # by the run
    _of_new_scenes: list[BoxMatches] = field(default_factory=list, init=False)
    _of_seen_scenes: list[BoxMatches] = field(default_factory=list, init=False)

    def mark(self, scene: Scene, ships: list[dict[str, Any]], sureness: np.ndarray) -> list[Box]:
        """Fills in each ship's TRUTH_COLUMNS, and returns the boxes that were missed."""
        annotation = self.annotations[scene.product]
        positions = np.reshape([(ship["row"], ship["column"]) for ship in ships], (-1, 2))
        matches = match_boxes(boxes_on(scene, annotation), positions, sureness)
        for ship, index in zip(ships, matches.claimed, strict=True):
            ship["box_status"] = "hit" if index >= 0 else "false alarm"
            ship["true_label"] = matches.boxes[index].label if index >= 0 else None
        name = scene.product.name
        is_seen = any(map(self.seen.has_scene, (annotation.scene, name, scene_in_name(name))))
        (self._of_seen_scenes if is_seen else self._of_new_scenes).append(matches)
        return matches.missed

    def scores(self) -> dict[str, Any]:
        """Of the new scenes, unless there are none."""
        return score_matches(self._of_new_scenes or self._of_seen_scenes) | {
            "left_out": len(self._of_seen_scenes) if self._of_new_scenes else 0,
            "on_training_scenes": not self._of_new_scenes,
        }

    def describe(self) -> list[str]:
        scores = self.scores()
        lines = [describe_scores(scores)]
        if scores["left_out"]:
            lines.append(f"That leaves out {scores['left_out']} image(s) of scenes that the run learnt from.")
        if scores["on_training_scenes"]:
            lines.append(
                "The run learnt from all these scenes, so that score is too high. Score other scenes."
            )
        return lines
