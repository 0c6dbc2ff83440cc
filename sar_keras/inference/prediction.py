"""A model's prediction for one chip, and the score of many."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sar_keras.chips.records import ChipRecord
from sar_keras.evaluation.metrics import no_score, score
from sar_keras.evaluation.reliability import confidence_scores
from sar_keras.runs.description import RunDescription
from sar_keras.sidelobe.hull_size import HullSize


@dataclass(frozen=True)
class Neighbour:
    """A training chip."""

    path: str  # within its dataset
    label: str
    distance: float  # on the scale of `unfamiliarity`


@dataclass(frozen=True)
class Prediction:
    """The likeliest `label`, its `confidence`, and what else `predict` writes of a chip."""

    label: str
    confidence: float
    probabilities: dict[str, float]
    embedding: np.ndarray
    unfamiliarity: float | None = None  # None if the model has no such output
    nearest: tuple[Neighbour, ...] = ()
    size: HullSize | None = None  # where the chip's spacing is known

    @property
    def unfamiliar(self) -> bool | None:
        return None if self.unfamiliarity is None else self.unfamiliarity > 1


def predictions_from(outputs: Mapping[str, np.ndarray], classes: list[str]) -> list[Prediction]:
    return [
        Prediction(
            classes[row.argmax()],
            float(row.max()),
            dict(zip(classes, row.tolist(), strict=True)),
            outputs["embedding"][index],
            float(outputs["unfamiliarity"][index]) if "unfamiliarity" in outputs else None,
        )
        for index, row in enumerate(outputs["probabilities"])
    ]


def probabilities_of(predictions: Sequence[Prediction], classes: list[str]) -> np.ndarray:
    return np.reshape(
        [list(prediction.probabilities.values()) for prediction in predictions], (-1, len(classes))
    )


def score_predictions(
    run: RunDescription, records: Sequence[ChipRecord], predictions: Sequence[Prediction]
) -> dict[str, Any]:
    about_run = {"simulated": run.is_simulated, "enrolled": run.enrolled, "split": run.split_kind}
    if not predictions:
        return no_score(run.classes) | about_run
    targets = run.targets_of(records)
    probabilities = probabilities_of(predictions, run.classes)
    metrics = score(targets, probabilities.argmax(axis=1), run.classes, run.largest_class)
    metrics |= confidence_scores(targets, probabilities) | about_run
    marks = [prediction.unfamiliar for prediction in predictions]
    if None in marks:
        return metrics | {"calibration_chips": 0, "unfamiliar_chips": None}
    return metrics | {"calibration_chips": int(run.held_out.sum()), "unfamiliar_chips": marks.count(True)}
