"""Two ways to give a chip and its mirror images the same prediction: average them all, or choose one.

`flips` says which mirror images count, as the flag of that name does.
"""

from typing import Any

import keras
import numpy as np
from keras import ops

from sar_keras.config.recipe_groups import FLIP_AXES

# Below this skew, a chip is blended with its mirror image, so that rounding cannot switch sides.
MIN_SKEW = 0.002


def stack_flips(images: Any, flips: str = "both") -> Any:
    """Makes a batch twice as long for each axis that may be flipped."""
    for axis in reversed(FLIP_AXES[flips]):
        images = ops.concatenate([images, ops.flip(images, axis=axis)], axis=0)
    return images


def standard_flip(images: Any, flips: str = "both") -> Any:
    """Mirrors each chip so that its energy leans to the bottom right. Stored runs depend on this rule."""
    energy = ops.square(images[..., :1])
    total = ops.sum(energy, axis=(1, 2), keepdims=True) + 1e-12
    for axis in FLIP_AXES[flips]:
        places = np.linspace(-1, 1, images.shape[axis], dtype=np.float32)
        places = places.reshape((-1, 1, 1) if axis == 1 else (-1, 1))
        # A strip is centred on its ship, so the side that energy lies on matters more than its distance.
        skew = ops.sum(energy * np.tanh(8 * places), axis=(1, 2), keepdims=True) / total
        kept = ops.clip(0.5 + skew / (2 * MIN_SKEW), 0, 1)
        images = kept * images + (1 - kept) * ops.flip(images, axis=axis)
    return images


class FlipLayer(keras.layers.Layer):
    def __init__(self, flips: str = "both", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.flips = flips

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"flips": self.flips}


@keras.saving.register_keras_serializable("sar_keras")
class StandardFlip(FlipLayer):
    def call(self, images: Any) -> Any:
        return standard_flip(images, self.flips)

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        return input_shape


@keras.saving.register_keras_serializable("sar_keras")
class StackFlips(FlipLayer):
    def call(self, images: Any) -> Any:
        return stack_flips(images, self.flips)

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        return (None, *input_shape[1:])


@keras.saving.register_keras_serializable("sar_keras")
class MeanOverFlips(FlipLayer):
    """Undoes `StackFlips` for one vector per chip."""

    def call(self, vectors: Any) -> Any:
        count = 2 ** len(FLIP_AXES[self.flips])
        return ops.mean(ops.reshape(vectors, (count, -1, vectors.shape[-1])), axis=0)

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        return (None, input_shape[-1])


# What a network is shown of each chip, for each of the `flip_views`. With `none`, it is the chip itself.
FLIP_LAYERS: dict[str, type[FlipLayer]] = {"one": StandardFlip, "all": StackFlips}


def apply_flips(images: Any, flip_views: str, flips: str) -> Any:
    """For arrays and for symbolic tensors. `flip_views` is none, one or all."""
    return images if "none" in (flip_views, flips) else FLIP_LAYERS[flip_views](flips)(images)
