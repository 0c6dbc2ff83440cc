"""Several training steps in one call, so that the device does not wait for Python between them."""

from collections.abc import Callable
from typing import Any

import keras

# Takes inputs and targets whose first axis is the step. The logs gather in the trainer's metrics.
StepLoop = Callable[[dict[str, Any], Any], None]


def tensorflow_loop(trainer: keras.Model, compiled: bool) -> StepLoop:
    import tensorflow as tf

    step = tf.function(trainer.train_step, jit_compile=compiled, autograph=False)

    @tf.function
    def loop(batches: dict[str, Any], targets: Any) -> None:
        for index in tf.range(tf.shape(targets)[0]):
            step(({name: values[index] for name, values in batches.items()}, targets[index]))

    def run(*arguments: Any) -> None:
        # One trace for any number of steps, as an epoch's last call has fewer.
        specs = tf.nest.map_structure(
            lambda array: tf.TensorSpec([None, *array.shape[1:]], array.dtype), arguments
        )
        loop.get_concrete_function(*specs)(*arguments)

    return run


def jax_loop(trainer: keras.Model) -> StepLoop:
    import jax

    def step(state: Any, batch: Any) -> tuple[Any, Any]:
        logs, new_state = trainer.train_step(state, batch)
        return new_state, logs

    scan = jax.jit(lambda state, batches: jax.lax.scan(step, state, batches))

    def loop(batches: dict[str, Any], targets: Any) -> None:
        variables = (
            trainer.trainable_variables,
            trainer.non_trainable_variables,
            trainer.optimizer.variables,
            trainer.metrics_variables,
        )
        state, _ = scan(
            tuple([variable.value for variable in group] for group in variables), (batches, targets)
        )
        for group, values in zip(variables, state, strict=True):
            for variable, value in zip(group, values, strict=True):
                variable.assign(value)

    return loop
