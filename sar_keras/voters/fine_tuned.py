"""A network that is trained by gradient descent."""

import functools
from collections.abc import Callable, Sequence

import keras
import numpy as np

from sar_keras.acceleration.step_options import choose_step_options
from sar_keras.losses import build_terms
from sar_keras.models.graph import find_layer, head_of
from sar_keras.training.augmentation import Augmentation
from sar_keras.training.batches import Batches, chip_weights
from sar_keras.training.history import mean_logs, require_finite
from sar_keras.training.optimizers import build_optimizer, learning_rates
from sar_keras.training.trainer import Trainer
from sar_keras.utils.console import say
from sar_keras.voters.logistic import mean_and_std, solve_head
from sar_keras.voters.setup import VoterSetup
from sar_keras.voters.voter import EpochVoter

REFIT_PENALTY = 2.0  # stronger than a probe's, since these features have already learnt the labels
# That penalty costs the small classes most, so their chips weigh more than they do in training.
REFIT_WEIGHT_POWER = 1.5


class FineTunedNetwork(EpochVoter):
    """Trains with the loss, optimiser and augmentation of its settings."""

    def __init__(self, setup: VoterSetup) -> None:
        super().__init__(setup)
        settings = setup.settings
        self.steps_per_epoch = settings.steps_in_an_epoch(setup.chips_per_epoch)
        self._batches = Batches(
            settings.seed,
            self.steps_per_epoch,
            settings.batch_size,
            settings.sampling,
            Augmentation.of(settings),
        )
        peaks = {"network": settings.learning_rate or 0.0}
        if settings.proxies_per_class:
            peaks["proxies"] = settings.proxy_learning_rate
        self._rates = learning_rates(peaks, settings.schedule, self.steps_per_epoch * (settings.epochs or 0))

    def fit_epoch(
        self, images: np.ndarray, targets: np.ndarray, epoch: int, on_steps: Callable[[int], object]
    ) -> dict[str, float]:
        step_logs = []
        calls = self._batches.calls(images, targets, epoch, self._trainer.options.steps_per_call)
        for batches, batch_targets in calls:
            logs = self._trainer.run_steps(batches, batch_targets)
            require_finite(logs["loss"], epoch)
            steps = len(batch_targets)
            step_logs += [logs] * steps
            on_steps(steps)
        self._copy_from_trainer()
        return mean_logs(step_logs) | self._rate_logs(epoch)

    def refit_head(self, features: np.ndarray, targets: np.ndarray) -> None:
        """Solves the last layer on all the chips at once. Small batches leave it noisier than that."""
        settings = self.setup.settings
        dense = find_layer(head_of(self.network), keras.layers.Dense)
        if settings.refit_head != "on" or not dense:
            return
        if len(np.unique(targets)) < self.setup.classes:
            say(f"A class has no chip to fit on, so the last layer of {self.setup.name} is not solved again.")
            return
        mean, std = mean_and_std(features)
        weights = chip_weights(targets, settings.sampling) ** REFIT_WEIGHT_POWER
        kernel, bias = solve_head((features - mean) / std, targets, weights, REFIT_PENALTY)
        kernel = kernel / std[:, None]
        bias = bias - mean @ kernel
        # The penalty shrinks the logits. This restores their size, so that the temperature can stay near 1.
        trained_kernel, _ = dense.get_weights()
        gain = _spread(features @ trained_kernel) / (_spread(features @ kernel) or 1)
        dense.set_weights([gain * kernel, gain * bias])

    def set_state(self, state: Sequence[np.ndarray]) -> None:
        super().set_state(state)
        self._copy_from_trainer()

    def _state_variables(self) -> list[keras.Variable]:
        return self._trainer.network.variables + self._trainer.optimizer.variables

    @functools.cached_property
    def _trainer(self) -> Trainer:
        """Made on first use, since on several devices it copies the network's starting weights."""
        settings = self.setup.settings
        terms = build_terms(settings.loss, settings.loss_options)

        def new_optimizer(fused: bool = False) -> keras.Optimizer:
            return build_optimizer(
                settings.optimizer, self._rates, settings.momentum, settings.weight_decay, fused
            )

        if self.setup.devices == 1:
            options = choose_step_options(self.network)
            return Trainer(self.network, terms, new_optimizer(options.fused), options)
        from sar_keras.training.mirrored import mirrored_trainer

        return mirrored_trainer(self.network, terms, new_optimizer, self.setup.devices)

    def _copy_from_trainer(self) -> None:
        if self._trainer.network is not self.network:
            self.network.set_weights(self._trainer.network.get_weights())

    def _rate_logs(self, epoch: int) -> dict[str, float]:
        last_step = (epoch + 1) * self.steps_per_epoch - 1
        return {
            f"learning_rate_{name}": float(rate(last_step) if callable(rate) else rate)
            for name, rate in self._rates.items()
        }


def _spread(logits: np.ndarray) -> float:
    """Without what all chips or all classes share."""
    centred = logits - logits.mean(axis=0)
    return float((centred - centred.mean(axis=1, keepdims=True)).std())
