"""The out-of-distribution score, which marks unfamiliar chips. Stored runs depend on these definitions."""

from typing import Any

import keras
from keras import ops

from sar_keras.utils.neighbours import NEIGHBOURS


def mean_nearest_distance(points: Any, references: Any) -> Any:
    """`utils.neighbours.mean_nearest_distance` as graph ops. A test holds the two equal."""
    squares = (
        ops.sum(points**2, axis=1, keepdims=True)
        - 2 * ops.einsum("bf,rf->br", points, references)
        + ops.sum(ops.square(references), axis=1)
    )
    negated, _ = ops.top_k(-squares, min(NEIGHBOURS, references.shape[0]))
    return ops.mean(ops.sqrt(ops.relu(-negated)), axis=1)


def flatness(images: Any, suppressed: bool = False) -> Any:
    """From 0 for one bright point to 1 for even grey. Zeros are no-data, unless they are `suppressed` sea."""
    images = images[..., :1]
    counted = ops.ones_like(images) if suppressed else ops.sign(images)
    total = ops.sum(images, axis=(1, 2, 3))
    energy = ops.sum(images**2, axis=(1, 2, 3))
    pixels = ops.sum(counted, axis=(1, 2, 3))
    return ops.where(energy > 0, total**2 / ops.maximum(energy * pixels, 1e-30), 1.0)


@keras.saving.register_keras_serializable("sar_keras")
class Unfamiliarity(keras.layers.Layer):
    """From features and their prepared chips to a score. Above 1, a chip is unfamiliar.

    It is the larger of two measures, each over its limit: the mean distance to the nearest training chips,
    and flatness. The second is there because some training chips are little more than sea themselves.
    """

    def __init__(
        self, chips: int, distance_limit: float, flatness_limit: float, suppressed: bool, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.chips = chips
        self.distance_limit = distance_limit
        self.flatness_limit = flatness_limit
        self.suppressed = suppressed

    def build(self, input_shape: list[tuple]) -> None:
        (_, width), _ = input_shape
        shape = (self.chips, width)
        self.references = self.add_weight(shape, "zeros", trainable=False, name="references")

    def call(self, inputs: list[Any]) -> Any:
        features, images = inputs
        distance = mean_nearest_distance(features, self.references)
        return ops.maximum(
            distance / self.distance_limit, flatness(images, self.suppressed) / self.flatness_limit
        )

    def compute_output_shape(self, input_shape: list[tuple]) -> tuple:
        (chips, _), _ = input_shape
        return (chips,)

    def get_config(self) -> dict[str, Any]:
        names = ("chips", "distance_limit", "flatness_limit", "suppressed")
        return super().get_config() | {name: getattr(self, name) for name in names}
