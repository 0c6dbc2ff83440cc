"""Flips, rotation, shift and brightness. The draws depend on seed and step; the device applies them."""

from dataclasses import dataclass, fields
from itertools import product
from typing import Any, Self

import numpy as np
from keras import ops

from sar_keras.config.recipe_groups import FLIP_AXES

AUGMENTATION_STREAM = 2


@dataclass(frozen=True)
class Augmentation:
    flips: str = "none"
    rotation: float = 0.0  # the largest, in degrees
    shift: float = 0.0  # the largest, as a share of the side
    intensity_jitter: float = 0.0

    @classmethod
    def of(cls, settings: object) -> Self:
        """From the settings of the same names."""
        return cls(*(getattr(settings, field.name) for field in fields(cls)))

    def draw(self, shape: tuple[int, ...], seed: int, step: int) -> dict[str, np.ndarray]:
        """For a batch of `shape`."""
        random = np.random.default_rng([seed, AUGMENTATION_STREAM, step])
        count, height, width = shape[:3]
        sides = np.array([width, height])
        angle = np.radians(random.uniform(-1, 1, count) * self.rotation)
        may_flip = np.isin([2, 1], FLIP_AXES[self.flips])  # x, then y
        signs = np.where(may_flip & (random.random((count, 2)) < 0.5), -1, 1)
        shift = random.uniform(-self.shift, self.shift, (count, 2)) * sides
        gains = random.uniform(1 - self.intensity_jitter, 1 + self.intensity_jitter, count)

        # Maps an output pixel (x, y) to its source, turning about the image's centre.
        turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]).transpose(2, 0, 1)
        linear = turn * signs[:, None, :]
        centre = (sides - 1) / 2
        transforms = np.concatenate([linear, (centre + shift - linear @ centre)[..., None]], axis=2)
        return {"transforms": transforms.astype(np.float32), "gains": gains.astype(np.float32)}


def augment(batch: dict[str, Any]) -> Any:
    """`batch` holds `images` and one `Augmentation.draw`."""
    moved = _resample(batch["images"], batch["transforms"])
    return ops.minimum(moved * batch["gains"][:, None, None, None], 1.0)


def _resample(images: Any, transforms: Any) -> Any:
    """Bilinear, and mirrored at the edges. XLA cannot compile TensorFlow's own image transform."""
    _, height, width, bands = images.shape
    rows, columns = np.indices((height, width), np.float32).reshape(2, 1, -1)

    def neighbours(axis: int, side: int) -> list[tuple[Any, Any]]:
        # Not a matrix product, which a GPU would round to ten bits.
        across, down, offset = (transforms[:, axis, part, None] for part in range(3))
        source = ops.mod(across * columns + down * rows + offset + 0.5, 2 * side)
        source = ops.clip(ops.minimum(source, 2 * side - source) - 0.5, 0, side - 1)
        low = ops.minimum(ops.floor(source), side - 2)
        index = ops.cast(low, "int32")
        share = source - low
        return [(index, 1 - share), (index + 1, share)]

    pixels = ops.reshape(images, [-1, bands])
    starts = ops.arange(ops.shape(images)[0])[:, None] * (height * width)
    moved = sum(
        ops.take(pixels, starts + row * width + column, axis=0) * (row_share * column_share)[..., None]
        for (row, row_share), (column, column_share) in product(neighbours(1, height), neighbours(0, width))
    )
    return ops.reshape(moved, (-1, height, width, bands))
