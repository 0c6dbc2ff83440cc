"""What each step trains on: a function of seed and epoch alone, so a resumed run draws the same."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from sar_keras.training.augmentation import Augmentation
from sar_keras.utils.batching import batch_slices

SAMPLING_STREAM = 1


def chip_weights(targets: np.ndarray, sampling: str) -> np.ndarray:
    return np.bincount(targets)[targets] ** (-0.5 if sampling == "sqrt" else 0.0)


@dataclass(frozen=True)
class Batches:
    seed: int
    steps: int  # in an epoch
    size: int = 16
    sampling: str = "sqrt"
    augmentation: Augmentation = field(default_factory=Augmentation)

    def draw(self, targets: np.ndarray, epoch: int) -> np.ndarray:
        """Indices of shape (steps, size). Every batch is full, which batch norm and Circle both need."""
        random = np.random.default_rng([self.seed, SAMPLING_STREAM, epoch])
        shape = (self.steps, self.size)
        if self.sampling == "natural":
            return np.resize(random.permutation(len(targets)), shape)
        weights = chip_weights(targets, self.sampling)
        return random.choice(len(targets), shape, p=weights / weights.sum())

    def calls(
        self, images: np.ndarray, targets: np.ndarray, epoch: int, steps_per_call: int
    ) -> Iterator[tuple[dict, np.ndarray]]:
        """The arguments of each `Trainer.run_steps`. What is drawn does not depend on `steps_per_call`."""
        indices = self.draw(targets, epoch)
        batch_shape = (self.size, *images.shape[1:])
        step_numbers = range(epoch * self.steps, (epoch + 1) * self.steps)
        for steps in batch_slices(self.steps, steps_per_call):
            draws = [self.augmentation.draw(batch_shape, self.seed, number) for number in step_numbers[steps]]
            inputs = {name: np.stack([draw[name] for draw in draws]) for name in draws[0]}
            inputs["images"] = images[indices[steps]]
            yield inputs, targets[indices[steps]].astype(np.int32)
