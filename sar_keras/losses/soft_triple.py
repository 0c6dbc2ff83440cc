from typing import Any

import keras
from keras import ops

SCALE = 20.0  # theta
TEMPERATURE = 0.1  # gamma


def class_similarities(similarities: Any, temperature: float = TEMPERATURE) -> Any:
    """S_c: a soft maximum over each class's proxies, from (batch, classes, proxies) to (batch, classes)."""
    weights = ops.exp((similarities - ops.max(similarities, axis=-1, keepdims=True)) / temperature)
    return ops.sum(weights * similarities, axis=-1) / ops.sum(weights, axis=-1)


@keras.saving.register_keras_serializable("sar_keras")
class SoftTripleLoss(keras.losses.Loss):
    """`SoftTripleLoss()(labels, similarities)`, with similarities of shape (batch, classes, proxies).

    The proxies and their regulariser belong to `sar_keras.models.ProxyHead`.
    """

    def __init__(
        self, scale: float = SCALE, temperature: float = TEMPERATURE, margin: float = 0.01, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs | {"dtype": "float32"})
        self.scale = scale
        self.temperature = temperature
        self.margin = margin

    def call(self, labels: Any, similarities: Any) -> Any:
        scores = class_similarities(similarities, self.temperature)
        truth = ops.one_hot(ops.cast(ops.reshape(labels, (-1,)), "int32"), scores.shape[-1], dtype="float32")
        return -ops.sum(truth * ops.log_softmax(self.scale * (scores - self.margin * truth)), axis=-1)

    def get_config(self) -> dict[str, Any]:
        own = {"scale": self.scale, "temperature": self.temperature, "margin": self.margin}
        return super().get_config() | own
