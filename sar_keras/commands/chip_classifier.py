"""`train` for chips in memory, as a scikit-learn estimator."""

import pickle
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from sar_keras.chips.arrays import array_record
from sar_keras.chips.records import ChipRecord
from sar_keras.commands.run_inputs import audited_inputs, plan_from
from sar_keras.config.options import VALIDATION_SHARE, ReadOptions
from sar_keras.config.recipe import Recipe
from sar_keras.datasets.listing import Listing
from sar_keras.datasets.splits import split_survey
from sar_keras.errors import ChipError, InputError, name_some
from sar_keras.inference.engine import Engine
from sar_keras.inference.prediction import Prediction, probabilities_of
from sar_keras.inference.trained_model import TrainedModel
from sar_keras.runs.earlier import seen_by_weights, survey_of
from sar_keras.runs.folder import RunFolder
from sar_keras.utils.backend import start_backend
from sar_keras.utils.storage import holds_anything

# The caller labels the chips and tests the model.
NOT_FOR_ARRAYS = ("rename", "corrections", "simulate", "split_from", "folds", "test_fraction")


class ChipClassifier(ClassifierMixin, BaseEstimator):
    """Plans, trains and calibrates as `train` does, on all the chips. It writes no file until `save`.

    Args:
        flagfile: a file or a shipped name, such as best.
        settings: any of `Recipe`'s, which override the flagfile's. They include `input_scale`.

    Example:
        classifier = ChipClassifier(input_scale="db", epochs=10).fit(chips, labels, groups=vessels)
        classifier.save("runs/mine")
    """

    def __init__(self, flagfile: Path | str | None = None, **settings: Any) -> None:
        self.flagfile = flagfile
        self.settings = settings

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {"flagfile": self.flagfile} | self.settings

    def set_params(self, **params: Any) -> Self:
        self.flagfile = params.pop("flagfile", self.flagfile)
        self.settings = self.settings | params
        return self

    def fit(self, X: Iterable[ArrayLike], y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """`X` is a batch, or a list of chips of any sizes. Equal `groups` mark chips of one ship."""
        recipe = self._recipe()
        chips = _records(X)
        labels = _one_for_each(chips, y, "y")
        vessels = [""] * len(chips) if groups is None else _one_for_each(chips, groups, "groups")
        records = [
            replace(chip, label=str(label), group=str(vessel))
            for chip, label, vessel in zip(chips, labels, vessels, strict=True)
        ]
        survey = survey_of(Path("X"), Listing("arrays", records), [recipe])
        split = split_survey(survey, recipe)
        run = plan_from(survey, split, recipe)
        inputs = audited_inputs(run, survey, split)
        from sar_keras.pipeline.completing import fit_in_memory

        self.description_, self.classifier_, self.history_ = fit_in_memory(run, inputs)
        self._model: TrainedModel | None = None
        self.seen_chips_ = inputs.identities + seen_by_weights([recipe])
        # A run's classes are text, and sorted as text.
        label_of = {chip.name: label for chip, label in zip(chips, labels, strict=True)}
        by_class = {record.label: label_of[record.name] for record in run.learnt}
        self.classes_, self._columns = np.unique([by_class[name] for name in run.classes], return_index=True)
        return self

    def predict_proba(self, X: Iterable[ArrayLike]) -> np.ndarray:
        """Calibrated probabilities, in the order of `classes_`."""
        return probabilities_of(self.classify(X), self.description_.classes)[:, self._columns]

    def predict(self, X: Iterable[ArrayLike]) -> np.ndarray:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def classify(self, X: Iterable[ArrayLike]) -> list[Prediction]:
        """Each chip's whole prediction, with its unfamiliar mark and embedding."""
        check_is_fitted(self)
        self._model = self._model or TrainedModel(self.description_, Path(), Engine(None, self.classifier_))
        predictions = []
        for outcome in self._model.classify_records(
            _records(X), self.description_.options_with(ReadOptions, {})
        ):
            if isinstance(outcome, ChipError):
                raise outcome
            predictions.append(outcome)
        return predictions

    def save(self, run_dir: Path | str) -> None:
        """Writes a run that `predict`, `evaluate`, `detect`, `enroll` and `export` open."""
        check_is_fitted(self)
        folder = RunFolder(run_dir, "save to a new folder")
        if holds_anything(folder.path):
            raise InputError(f"{folder.path}: already holds something; {folder.remedy}")
        from sar_keras.pipeline.saving import write_unscored_run
        from sar_keras.training.history import write_history

        with folder.locked():
            write_unscored_run(folder, self.description_, self.classifier_, self.seen_chips_)
            write_history(folder.history, self.history_)

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__() | {"_model": None}  # it holds a lock, and is made again on use
        # As bytes, since Keras can read the model only once our layers are registered.
        return state | {"classifier_": pickle.dumps(self.classifier_)} if "classifier_" in state else state

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "classifier_" in state:
            start_backend()
            import sar_keras.models  # noqa: F401

            state = state | {"classifier_": pickle.loads(state["classifier_"])}
        super().__setstate__(state)

    def _recipe(self) -> Recipe:
        recipe = Recipe().with_keywords(self.flagfile, {"test_fraction": 0} | self.settings)
        if given := [name for name in NOT_FOR_ARRAYS if getattr(recipe, name)]:
            raise InputError(
                f"ChipClassifier learns from all its chips as labelled; leave out {name_some(given)}"
            )
        recipe.require_known_voters()
        return recipe.filled({"validation_fraction": VALIDATION_SHARE})


def _records(chips: Iterable[ArrayLike]) -> list[ChipRecord]:
    return [array_record(chip, f"chip {index}") for index, chip in enumerate(chips)]


def _one_for_each(chips: list[ChipRecord], given: ArrayLike, name: str) -> np.ndarray:
    values = np.asarray(given)
    if not chips or values.shape != (len(chips),):
        raise InputError(
            f"{name} has shape {values.shape}, and X has {len(chips)} chip(s); give one for each"
        )
    if missing := [
        index for index, value in enumerate(values) if value is None or value != value or value == ""
    ]:
        raise InputError(f"{name} has no value for chip {missing[0]}; give it one, or leave that chip out")
    return values
