"""Voters that predict together."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

import keras
import numpy as np

from sar_keras.models.classifier import join_networks, vote
from sar_keras.models.graph import head_of
from sar_keras.models.running import run_on_flips
from sar_keras.utils.backend import networks_at_once
from sar_keras.voters import EpochVoter, Voter

AnyVoter = TypeVar("AnyVoter", bound=Voter)
Result = TypeVar("Result")


@dataclass(frozen=True)
class LabelledChips:
    images: np.ndarray  # prepared chips
    targets: np.ndarray  # class indices
    groups: np.ndarray  # chips of one ship or scene share a number

    def __len__(self) -> int:
        return len(self.targets)

    def take(self, rows: slice | np.ndarray) -> "LabelledChips":
        return LabelledChips(self.images[rows], self.targets[rows], self.groups[rows])


class Ensemble:
    """Shows each voter its own view and flips. `flip_views` is none, one or all, as in `join_networks`."""

    def __init__(self, voters: Sequence[Voter]) -> None:
        self.voters = list(voters)
        self.epoch_voters = [voter for voter in voters if isinstance(voter, EpochVoter)]
        self._is_stopping = threading.Event()

    def for_each(self, voters: Sequence[AnyVoter], work: Callable[[AnyVoter], Result]) -> list[Result]:
        """Side by side, where each has cores of its own."""
        at_once = networks_at_once() if all(voter.setup.devices == 1 for voter in voters) else 1
        self._is_stopping.clear()
        if at_once == 1:
            return list(map(work, voters))
        with ThreadPoolExecutor(at_once) as pool:
            try:
                jobs = [pool.submit(work, voter) for voter in voters]
                for job in as_completed(jobs):
                    job.result()  # raises the first error as soon as there is one
            finally:
                self._is_stopping.set()
        return [job.result() for job in jobs]

    def stop_if_asked(self) -> None:
        """Long `work` calls this now and then, so that Ctrl-C or an error need not wait for it."""
        if self._is_stopping.is_set():
            raise CancelledError

    def solve(self, chips: LabelledChips, flip_views: str) -> None:
        """Fits the voters that need no epochs, such as probes."""
        for voter in self.voters:
            if voter not in self.epoch_voters:
                voter.fit(voter.setup.panel.cut(chips.images), chips.targets, flip_views)

    def refit_heads(self, features: np.ndarray, targets: np.ndarray) -> None:
        """`features` are the training chips', from the method of that name."""
        widths = [voter.network.output["embedding"].shape[-1] for voter in self.voters]
        for voter, own in zip(self.voters, np.split(features, np.cumsum(widths)[:-1], axis=1), strict=True):
            if isinstance(voter, EpochVoter):
                voter.refit_head(own, targets)

    @contextmanager
    def heads_restored(self) -> Iterator[None]:
        """Undoes a `refit_heads` within it, so that training can go on from where it was."""
        weights = {
            head: head.get_weights() for head in (head_of(voter.network) for voter in self.epoch_voters)
        }
        yield
        for head, own in weights.items():
            head.set_weights(own)

    def predict_each_flip(self, images: np.ndarray, flip_views: str) -> np.ndarray:
        """The vote, of shape (flips, chips, classes). A voter with fewer flips than another repeats them."""
        votes = self.for_each(self.voters, lambda voter: _run(voter, voter.predict_proba, images, flip_views))
        most = max(map(len, votes))
        return np.asarray(vote([np.tile(own, (most // len(own), 1, 1)) for own in votes]))

    def predict_proba(self, images: np.ndarray, flip_views: str) -> np.ndarray:
        """Uncalibrated probabilities."""
        return self.predict_each_flip(images, flip_views).mean(axis=0)

    def features(self, images: np.ndarray, flip_views: str) -> np.ndarray:
        """The voters' features, side by side."""
        by_voter = self.for_each(self.voters, lambda voter: _run(voter, voter.features, images, flip_views))
        return np.concatenate([features.mean(axis=0) for features in by_voter], axis=-1)

    def to_keras(self, flip_views: str) -> keras.Model:
        return join_networks(
            [voter.to_keras() for voter in self.voters],
            flip_views,
            panels=[voter.setup.panel for voter in self.voters],
            flips=[voter.setup.settings.flips for voter in self.voters],
        )


def _run(
    voter: Voter, method: Callable[[np.ndarray], np.ndarray], images: np.ndarray, flip_views: str
) -> np.ndarray:
    return run_on_flips(method, voter.setup.panel.cut(images), flip_views, voter.setup.settings.flips)
