from typing import Any

import keras
from keras import ops


@keras.saving.register_keras_serializable("sar_keras")
class EnrolmentGate(keras.layers.Layer):
    """From features and the trained classes' probabilities to those of the enrolled classes too.

    Its first logit stands for all the trained classes, which divide its probability in their old proportions.
    """

    def __init__(self, enrolled: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.enrolled = enrolled

    def build(self, input_shape: list[tuple]) -> None:
        feature_shape, _ = input_shape
        width = feature_shape[-1]
        logits = 1 + self.enrolled
        self.centre = self.add_weight((width,), "zeros", trainable=False, name="centre")
        self.kernel = self.add_weight((width, logits), "zeros", trainable=False, name="kernel")
        self.bias = self.add_weight((logits,), "zeros", trainable=False, name="bias")

    def call(self, inputs: list[Any]) -> Any:
        features, probabilities = inputs
        shares = ops.softmax(ops.matmul(ops.normalize(features - self.centre), self.kernel) + self.bias)
        return ops.concatenate([shares[:, :1] * probabilities, shares[:, 1:]], axis=1)

    def compute_output_shape(self, input_shape: list[tuple]) -> tuple:
        _, (chips, trained_classes) = input_shape
        return (chips, trained_classes + self.enrolled)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"enrolled": self.enrolled}
