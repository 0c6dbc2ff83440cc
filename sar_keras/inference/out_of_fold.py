"""Each chip's prediction by the one model of a cross-validation that was not trained on it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sar_keras.chips.records import ChipRecord
from sar_keras.inference.prediction import Prediction, probabilities_of, score_predictions
from sar_keras.inference.trained_model import TrainedModel


@dataclass(frozen=True)
class TestedFold:
    model: TrainedModel
    records: list[ChipRecord]
    predictions: list[Prediction]


@dataclass(frozen=True)
class OutOfFold:
    folds: list[TestedFold]

    @property
    def records(self) -> list[ChipRecord]:
        return [record for fold in self.folds for record in fold.records]

    @property
    def predictions(self) -> list[Prediction]:
        return [prediction for fold in self.folds for prediction in fold.predictions]

    @property
    def models(self) -> dict[str, TrainedModel]:
        """By the name of the chip that each predicted."""
        return {record.name: fold.model for fold in self.folds for record in fold.records}

    def uncalibrated(self) -> np.ndarray:
        """The probabilities, with each fold's own temperature undone."""
        by_fold = [
            probabilities_of(fold.predictions, fold.model.description.classes)
            ** fold.model.require_postprocessing().temperature
            for fold in self.folds
        ]
        powers = np.concatenate(by_fold)
        return powers / powers.sum(axis=1, keepdims=True)

    def metrics(self) -> dict[str, Any]:
        """What metrics.json has beyond the pooled score."""
        scores = (
            score_predictions(fold.model.description, fold.records, fold.predictions) for fold in self.folds
        )
        return {
            "folds": len(self.folds),
            "fold_accuracies": [own["accuracy"] for own in scores],
            "calibration_chips": len(self.records),
        }
