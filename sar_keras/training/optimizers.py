"""The optimiser, with a learning rate of their own for the proxies."""

from typing import Any

import numpy as np
from keras import ops, optimizers

WARM_UP_SHARE = 0.1


class WarmUpCosine(optimizers.schedules.LearningRateSchedule):
    """Rises in a straight line to `peak`, and then falls as a cosine to 0.

    It is a table, since AdamW asks for the rate once for each weight. With Keras's own CosineDecay, that
    takes a fifth of the time in which a step is traced.
    """

    def __init__(self, peak: float, total_steps: int) -> None:
        warm_up = max(1, round(WARM_UP_SHARE * total_steps))
        rising = np.arange(1, warm_up + 1) / (warm_up + 1)
        angles = np.linspace(0, np.pi, max(1, total_steps - warm_up) + 1)
        rates = peak * np.concatenate([rising, (1 + np.cos(angles)) / 2])
        self.last_step = len(rates) - 1
        self.rates = ops.convert_to_tensor(rates, "float32")

    def __call__(self, step: Any) -> Any:
        return ops.take(self.rates, ops.minimum(step, self.last_step), axis=0)


def learning_rates(peaks: dict[str, float], schedule: str, total_steps: int) -> dict[str, Any]:
    """A number or a schedule for each of `peaks`: the `network`, and the `proxies` where there are any."""
    if schedule == "constant":
        return peaks
    return {name: WarmUpCosine(peak, total_steps) for name, peak in peaks.items()}


def build_optimizer(
    name: str, rates: dict[str, Any], momentum: float, weight_decay: float, fused: bool = False
) -> optimizers.Optimizer:
    adamw = optimizers.AdamW
    if fused:
        from sar_keras.acceleration.fused_training import FusedAdamW

        adamw = FusedAdamW

    def at(rate: Any) -> optimizers.Optimizer:
        if name == "sgd":
            return optimizers.SGD(rate, momentum=momentum)
        if name == "rmsprop":
            return optimizers.RMSprop(rate, rho=0.9)
        return adamw(rate, weight_decay=weight_decay, epsilon=1e-8)

    if "proxies" not in rates:
        return at(rates["network"])
    by_name = optimizers.OptimizerMap(at(rates["network"]), {".*proxies": at(rates["proxies"])})
    return optimizers.MultiOptimizer(by_name)
