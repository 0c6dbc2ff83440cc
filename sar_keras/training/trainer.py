"""The training step."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

import keras
import numpy as np
from keras import ops

from sar_keras.acceleration.step_loops import jax_loop, tensorflow_loop
from sar_keras.acceleration.step_options import StepOptions, in_half_precision
from sar_keras.losses import Term
from sar_keras.training.augmentation import augment
from sar_keras.utils.backend import uses_tensorflow


class Trainer(keras.Model):
    """A training step: augment, run the network, sum the loss terms."""

    def __init__(
        self, network: keras.Model, terms: Sequence[Term], optimizer: keras.Optimizer, options: StepOptions
    ) -> None:
        super().__init__()
        self.network = network
        self.options = options
        self.terms = tuple(terms)
        self.term_means = [keras.metrics.Mean(name=term.name) for term in self.terms]
        self.accuracy = keras.metrics.Mean(name="accuracy")
        self.built = True
        self.compile(optimizer, jit_compile=False)
        self.optimizer.build(self.trainable_variables)
        self.loop = tensorflow_loop(self, options.compiled) if uses_tensorflow() else jax_loop(self)

    def run_steps(self, batches: dict[str, np.ndarray], targets: np.ndarray) -> dict[str, float]:
        """The first axis is the step. Returns the steps' mean logs."""
        self.reset_metrics()
        self.loop(batches, targets)
        return {name: float(value) for name, value in sorted(self.get_metrics_result().items())}

    def call(self, batch: dict[str, Any], training: bool = False) -> dict[str, Any]:
        with ExitStack() as speed_ups:
            if self.options.fused and training:
                from sar_keras.acceleration.fused_training import with_fused_layers

                speed_ups.enter_context(with_fused_layers(self.network))
            if self.options.half_precision:
                speed_ups.enter_context(in_half_precision(self.network))
            return self.network(augment(batch), training=training)

    def compute_loss(
        self,
        x: Any = None,
        y: Any = None,
        y_pred: Any = None,
        sample_weight: Any = None,
        training: bool = True,
    ) -> Any:
        total = 0.0
        for term, mean in zip(self.terms, self.term_means, strict=True):
            value = term.compute(y, y_pred)
            mean.update_state(value)
            total += term.weight * value
        self.accuracy.update_state(ops.equal(ops.argmax(y_pred["logits"], axis=-1), y))
        return total
