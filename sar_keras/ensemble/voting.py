"""Voters that predict together."""

from collections.abc import Sequence
from dataclasses import dataclass

import keras
import numpy as np

from sar_keras.models.classifier import join_networks, vote
from sar_keras.models.running import run_on_flips
from sar_keras.utils.batching import take_rows
from sar_keras.utils.views import Views
from sar_keras.voters import EpochVoter, Voter


@dataclass(frozen=True)
class LabelledChips:
    views: Views
    targets: np.ndarray  # class indices
    groups: np.ndarray  # chips of one ship or scene share a number

    def __len__(self) -> int:
        return len(self.targets)

    def take(self, rows: slice | np.ndarray) -> "LabelledChips":
        return LabelledChips(take_rows(self.views, rows), self.targets[rows], self.groups[rows])


class Ensemble:
    """Shows each voter its own view. All `flips` here are none, one or all, as in `join_networks`."""

    def __init__(self, voters: Sequence[Voter]) -> None:
        self.voters = list(voters)
        self.epoch_voters = [voter for voter in voters if isinstance(voter, EpochVoter)]

    def solve(self, chips: LabelledChips, flips: str) -> None:
        """Fits the voters that need no epochs, such as probes."""
        for voter in self.voters:
            if voter not in self.epoch_voters:
                voter.fit(chips.views[voter.setup.view], chips.targets, flips)

    def predict_each_flip(self, views: Views, flips: str) -> np.ndarray:
        """The vote, of shape (flips, chips, classes)."""
        votes = [run_on_flips(voter.predict_proba, views[voter.setup.view], flips) for voter in self.voters]
        return np.asarray(vote(votes))

    def predict_proba(self, views: Views, flips: str) -> np.ndarray:
        """Uncalibrated probabilities."""
        return self.predict_each_flip(views, flips).mean(axis=0)

    def features(self, views: Views, flips: str) -> np.ndarray:
        """The voters' features, side by side."""
        by_voter = [run_on_flips(voter.features, views[voter.setup.view], flips) for voter in self.voters]
        return np.concatenate(by_voter, axis=-1).mean(axis=0)

    def to_keras(self, flips: str) -> keras.Model:
        networks = [voter.to_keras() for voter in self.voters]
        return join_networks(networks, flips, [voter.setup.view for voter in self.voters])
