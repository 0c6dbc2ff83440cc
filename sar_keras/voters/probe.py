"""A linear probe: a frozen network whose head is solved by logistic regression.

Alone it is no better than a fine-tuned network, but it makes other mistakes.
"""

import functools
import hashlib

import keras
import numpy as np

from sar_keras.acceleration import optimize_for_inference
from sar_keras.models.graph import base_of, head_of
from sar_keras.models.running import run_model, run_on_flips
from sar_keras.training.batches import chip_weights
from sar_keras.voters.logistic import PENALTY, feature_moments, solve_head
from sar_keras.voters.setup import VoterSetup
from sar_keras.voters.voter import Voter


class Probe(Voter):
    """Needs the ship head, which is pooling, then a standardising layer, then a dense one."""

    def __init__(self, setup: VoterSetup) -> None:
        super().__init__(setup)
        head = head_of(self.network)
        kinds = keras.layers.BatchNormalization | keras.layers.Dense
        self._standardise, self._dense = (layer for layer in head.layers if isinstance(layer, kinds))
        self._pooling = keras.Model(head.input, self._standardise.input)
        # The backbone never changes, so each image goes through it only once.
        self._pooled_by_digest: dict[bytes, np.ndarray] = {}

    def fit(self, images: np.ndarray, targets: np.ndarray, flip_views: str) -> None:
        learnt_views = "none" if flip_views == "none" else "all"
        pooled = run_on_flips(self._pooled, images, learnt_views, self.setup.settings.flips)
        # If it will be shown one flip of a chip, it learns from each. If all, it learns from their mean.
        if flip_views == "all":
            pooled = pooled.mean(axis=0, keepdims=True)
        rows_per_chip = len(pooled)
        rows = np.concatenate(pooled)
        self._standardise.set_weights(feature_moments(rows))
        standardised = np.asarray(self._standardise(rows))
        row_targets = np.tile(targets, rows_per_chip)
        weights = chip_weights(row_targets, self.setup.settings.sampling)
        self._dense.set_weights(solve_head(standardised, row_targets, weights, PENALTY * rows_per_chip))

    def _run(self, images: np.ndarray) -> dict[str, np.ndarray]:
        embedding = self._standardise(self._pooled(images))
        return {"embedding": np.asarray(embedding), "logits": np.asarray(self._dense(embedding))}

    def _pooled(self, images: np.ndarray) -> np.ndarray:
        digests = [hashlib.sha256(image.tobytes()).digest() for image in images]
        new = [index for index, digest in enumerate(digests) if digest not in self._pooled_by_digest]
        if new:
            pooled = run_model(self._frozen_part, images[new])["pooled"]
            for index, row in zip(new, pooled, strict=True):
                self._pooled_by_digest[digests[index]] = row
        return np.array([self._pooled_by_digest[digest] for digest in digests])

    @functools.cached_property
    def _frozen_part(self) -> keras.Model:
        """Made on first use, since it is a snapshot and the starting weights may be set after `__init__`."""
        images = self.network.input
        pooled = self._pooling(base_of(self.network)(images))
        return optimize_for_inference(keras.Model(images, {"pooled": pooled}))
