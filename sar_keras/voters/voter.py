"""The interface of a voter."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

import keras
import numpy as np

from sar_keras.models.classifier import to_probabilities
from sar_keras.models.running import run_model
from sar_keras.voters.setup import VoterSetup


class Voter(ABC):
    """A classifier with its own backbone and view. A new kind needs only `fit`.

    All `images` here are prepared chips in the voter's own view.

    Example:
        voter.fit(images, targets, flip_views="none")
        labels = voter.predict_proba(new_images).argmax(axis=1)
    """

    def __init__(self, setup: VoterSetup) -> None:
        self.setup = setup
        self.network = setup.build_network()

    @abstractmethod
    def fit(self, images: np.ndarray, targets: np.ndarray, flip_views: str) -> None:
        """Sets the weights of `network`. An ensemble may call it again, with more chips or other flips.

        `flip_views` is how many of a chip's flips the voter will be shown when it predicts: none, one or all.
        """

    def predict_proba(self, images: np.ndarray) -> np.ndarray:
        """Uncalibrated probabilities, of shape (chips, classes)."""
        return np.asarray(to_probabilities(self._run(images)["logits"]))

    def features(self, images: np.ndarray) -> np.ndarray:
        """What its head classifies by, of shape (chips, features)."""
        return self._run(images)["embedding"]

    def to_keras(self) -> keras.Model:
        """What is saved and exported. It is from `build_network`, and agrees with the two methods above."""
        return self.network

    def get_state(self) -> list[np.ndarray]:
        """What a checkpoint stores of it."""
        return [variable.numpy() for variable in self._state_variables()]

    def set_state(self, state: Sequence[np.ndarray]) -> None:
        for variable, value in zip(self._state_variables(), state, strict=True):
            variable.assign(value)

    def _run(self, images: np.ndarray) -> dict[str, np.ndarray]:
        return run_model(self.network, images)

    def _state_variables(self) -> list[keras.Variable]:
        # Unlike `weights`, `variables` includes the state of Dropout's random numbers.
        return self.network.variables


class EpochVoter(Voter):
    """A voter that learns an epoch at a time, so that an ensemble can validate and checkpoint in between."""

    steps_per_epoch: int

    @abstractmethod
    def fit_epoch(
        self, images: np.ndarray, targets: np.ndarray, epoch: int, on_steps: Callable[[int], object]
    ) -> dict[str, float]:
        """Returns the epoch's logs, with `loss` and `accuracy`. `on_steps` is told of the steps just done."""

    def refit_head(self, features: np.ndarray, targets: np.ndarray) -> None:
        """May improve the last layer, given the training chips' `features`. It must not change those."""

    def fit(self, images: np.ndarray, targets: np.ndarray, flip_views: str) -> None:
        for epoch in range(self.setup.settings.epochs or 0):
            self.fit_epoch(images, targets, epoch, lambda steps: None)
