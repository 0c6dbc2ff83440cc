"""The loop over epochs: train, validate, keep the best, stop early and checkpoint."""

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from sklearn.metrics import accuracy_score, recall_score

from sar_keras.config.recipe_groups import TrainingSettings
from sar_keras.ensemble.calibration import Calibration, log_loss
from sar_keras.ensemble.checkpoint import Checkpoint
from sar_keras.ensemble.voting import Ensemble, LabelledChips
from sar_keras.training.history import History, kept_epoch, mean_logs, require_finite
from sar_keras.utils.console import progress, say
from sar_keras.utils.parallel import in_background
from sar_keras.voters import EpochVoter


class EpochLoop:
    """Takes an ensemble's `EpochVoter`s through their epochs together. It validates the whole vote."""

    def __init__(
        self,
        ensemble: Ensemble,
        settings: TrainingSettings,
        checkpoint: Path | None = None,
        on_epoch: Callable[[History], None] | None = None,
    ) -> None:
        self.ensemble = ensemble
        self.settings = settings
        self.checkpoint = checkpoint
        self.on_epoch = on_epoch
        self.history: History = []
        self._best_weights: list[list[np.ndarray]] = []  # by voter; empty where the last epoch is kept

    def resume(self) -> Calibration | None:
        """Restores the checkpoint, if there is one. Returns its calibration, if it had got that far."""
        if not (self.checkpoint and self.checkpoint.exists()):
            return None
        stored = Checkpoint.restore(self.checkpoint, self.ensemble.voters)
        self.history = stored.history
        self._best_weights = stored.best_weights
        say(f"Resuming at epoch {len(self.history) + 1}")
        return stored.calibration

    def train(
        self,
        training: LabelledChips,
        until: int,
        validation: LabelledChips | None = None,
        flip_views: str = "none",
        calibration: Calibration | None = None,
    ) -> None:
        """Trains until `until` epochs are done, and leaves the kept epoch's weights in place.

        The other voters are solved beside the first epoch, which leaves a core idle while its step is traced.
        The vote is made on `flip_views`. A `calibration` is stored in each checkpoint.
        """
        solved = in_background(lambda: self.ensemble.solve(training, flip_views))
        steps = sum(voter.steps_per_epoch for voter in self.ensemble.epoch_voters)
        total = steps * (self.settings.epochs or 0)
        with progress(None, "Training", "step", total=total, initial=steps * len(self.history)) as bar:
            while len(self.history) < until and not self._is_out_of_patience():
                started = time.perf_counter()
                logs = self._train_epoch(training, bar.update)
                solved.result()
                if validation:
                    logs |= self._validate(validation, flip_views)
                else:
                    self._check_outputs(training)
                self.history.append(logs | {"seconds": time.perf_counter() - started})
                self._finish_epoch(calibration)
        solved.result()
        for voter, weights in zip(self.ensemble.epoch_voters, self._best_weights, strict=False):
            voter.network.set_weights(weights)

    def _epochs_since_best(self) -> int:
        return len(self.history) - kept_epoch(self.history, self.settings.keep)

    def _is_out_of_patience(self) -> bool:
        return 0 < self.settings.patience <= self._epochs_since_best()

    def _train_epoch(self, training: LabelledChips, on_steps: Callable[[int], object]) -> dict[str, float]:
        def after_steps(steps: int) -> None:
            on_steps(steps)
            self.ensemble.stop_if_asked()

        def train(voter: EpochVoter) -> dict[str, float]:
            images = voter.setup.panel.cut(training.images)
            return voter.fit_epoch(images, training.targets, len(self.history), after_steps)

        return mean_logs(self.ensemble.for_each(self.ensemble.epoch_voters, train))

    def _validate(self, validation: LabelledChips, flip_views: str) -> dict[str, float]:
        probabilities = self.ensemble.predict_proba(validation.images, flip_views)
        require_finite(float(probabilities.sum()), len(self.history))
        return validation_logs(validation.targets, probabilities)

    def _check_outputs(self, training: LabelledChips) -> None:
        """The last step can ruin the weights while its own loss is still finite."""
        for voter in self.ensemble.epoch_voters:
            probabilities = voter.predict_proba(voter.setup.panel.cut(training.images[:2]))
            require_finite(float(probabilities.sum()), len(self.history))

    def _finish_epoch(self, calibration: Calibration | None) -> None:
        if self.settings.keep != "last" and self._epochs_since_best() == 0:
            self._best_weights = [voter.network.get_weights() for voter in self.ensemble.epoch_voters]
        if self.checkpoint:
            Checkpoint(self.history, self._best_weights, calibration).save(
                self.checkpoint, self.ensemble.voters
            )
        if self.on_epoch:
            self.on_epoch(self.history)


def validation_logs(targets: np.ndarray, probabilities: np.ndarray) -> dict[str, float]:
    """The loss is the log loss whatever was trained, so that recipes can be compared by it."""
    predicted = probabilities.argmax(axis=1)
    mean_recall = recall_score(targets, predicted, labels=np.unique(targets), average="macro")
    return {
        "validation_loss": log_loss(targets, probabilities),
        "validation_accuracy": float(accuracy_score(targets, predicted)),
        "validation_balanced_accuracy": float(mean_recall),
    }
