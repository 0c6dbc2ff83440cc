"""Two ways to give a chip and its mirror images the same prediction: average all four, or choose one."""

from typing import Any

import keras
import numpy as np
from keras import ops

# Below this skew, a chip is blended with its mirror image, so that rounding cannot switch sides.
MIN_SKEW = 0.002


def stack_flips(images: Any) -> Any:
    """Makes a batch four times as long: as given, mirrored each way, and mirrored both ways."""
    upright = ops.concatenate([images, ops.flip(images, axis=2)], axis=0)
    return ops.concatenate([upright, ops.flip(upright, axis=1)], axis=0)


def standard_flip(images: Any) -> Any:
    """Mirrors each chip so that its energy leans to the bottom right. Stored runs depend on this rule."""
    energy = ops.square(images[..., :1])
    total = ops.sum(energy, axis=(1, 2), keepdims=True) + 1e-12
    for axis, shape in ((1, (-1, 1, 1)), (2, (-1, 1))):
        places = np.linspace(-1, 1, images.shape[axis], dtype=np.float32).reshape(shape)
        # A strip is centred on its ship, so the side that energy lies on matters more than its distance.
        skew = ops.sum(energy * np.tanh(8 * places), axis=(1, 2), keepdims=True) / total
        kept = ops.clip(0.5 + skew / (2 * MIN_SKEW), 0, 1)
        images = kept * images + (1 - kept) * ops.flip(images, axis=axis)
    return images


@keras.saving.register_keras_serializable("sar_keras")
class StandardFlip(keras.layers.Layer):
    def call(self, images: Any) -> Any:
        return standard_flip(images)

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        return input_shape


@keras.saving.register_keras_serializable("sar_keras")
class StackFlips(keras.layers.Layer):
    def call(self, images: Any) -> Any:
        return stack_flips(images)

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        return (None, *input_shape[1:])


@keras.saving.register_keras_serializable("sar_keras")
class MeanOverFlips(keras.layers.Layer):
    """Undoes `StackFlips` for one vector per chip."""

    def call(self, vectors: Any) -> Any:
        return ops.mean(ops.reshape(vectors, (4, -1, vectors.shape[-1])), axis=0)

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        return (None, input_shape[-1])


# What a network is shown of each chip, for each way to predict. With `none`, it is the chip itself.
FLIP_LAYERS: dict[str, type[keras.Layer]] = {"one": StandardFlip, "all": StackFlips}


def apply_flips(images: Any, flips: str) -> Any:
    """For arrays and for symbolic tensors. `flips` is none, one or all."""
    return images if flips == "none" else FLIP_LAYERS[flips]()(images)
