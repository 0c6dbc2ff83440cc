"""Antialiased bilinear resizing as two matrix products. XLA cannot compile TensorFlow's own."""

from typing import Any

import keras
import numpy as np
from keras import ops


def resize(images: Any, shape: tuple[int, ...]) -> Any:
    rows, columns = (_weights(old, new) for old, new in zip(images.shape[1:3], shape, strict=True))
    # For one band these transposes move nothing, where unstacking would copy.
    bands = ops.transpose(images, (0, 3, 1, 2))
    return ops.transpose(ops.matmul(rows, ops.matmul(bands, columns.T)), (0, 2, 3, 1))


def _weights(old: int, new: int) -> np.ndarray:
    step = old / new
    distances = np.abs(np.arange(old) + 0.5 - step * (np.arange(new)[:, None] + 0.5))
    weights = np.maximum(1 - distances / max(step, 1), 0)
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


@keras.saving.register_keras_serializable("sar_keras", name="Shrinking")  # as stored models name it
class Resize(keras.layers.Layer):
    def __init__(self, height: int, width: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.height = height
        self.width = width

    def call(self, images: Any) -> Any:
        return resize(images, (self.height, self.width))

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"height": self.height, "width": self.width}
