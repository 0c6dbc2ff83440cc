"""A 3 x 3 convolution in half the multiplications: Winograd's F(4, 3) down the rows (Lavin and Gray 2016).

A CPU runs the plain one near its peak, so only less arithmetic makes it faster.
"""

import math
from typing import Any

import keras
import numpy as np
from keras import ops

# Six rows in, six products, four rows out.
_ROWS_IN = [
    [4, 0, -5, 0, 1, 0],
    [0, -4, -4, 1, 1, 0],
    [0, 4, -4, -1, 1, 0],
    [0, -2, -1, 2, 1, 0],
    [0, 2, -1, -2, 1, 0],
    [0, 4, 0, -5, 0, 1],
]
_ROWS_OUT = [[1, 1, 1, 1, 1, 0], [0, 1, -1, 2, -2, 0], [0, 1, 1, 4, 4, 0], [0, 1, -1, 8, -8, 1]]
_KERNEL_ROWS = np.array([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]) / 24


def suits_winograd(layer: keras.Layer) -> bool:
    """Whether it is a convolution for which the saving outweighs the transforms."""
    if not isinstance(layer, keras.layers.Conv2D):
        return False
    _, height, width, channels = layer.input.shape
    is_plain = (layer.kernel_size, layer.strides, layer.padding) == ((3, 3), (1, 1), "same")
    return is_plain and width >= 3 and 7 <= height <= channels / 8


def spread_kernel(kernel: Any) -> list[Any]:
    """The six 1 x 3 kernels that stand for it."""
    rows = ops.matmul(_KERNEL_ROWS.astype(np.float32), ops.reshape(kernel, (3, -1)))
    return ops.split(ops.reshape(rows, (6, *kernel.shape[1:])), 6)


def convolve_by_winograd(features: Any, kernels: list[Any]) -> Any:
    _, height, width, channels = features.shape
    tiles, filters = math.ceil(height / 4), kernels[0].shape[-1]
    rows_in = np.zeros((6, tiles, 4 * tiles + 2), np.float32)
    rows_out = np.zeros((4 * tiles, 6, tiles), np.float32)
    for tile in range(tiles):
        rows_in[:, tile, 4 * tile : 4 * tile + 6] = _ROWS_IN
        rows_out[4 * tile : 4 * tile + 4, :, tile] = _ROWS_OUT

    # With rows as the first axis, each transform is one matrix product. Dropping columns is the padding.
    rows = ops.reshape(ops.transpose(features, (1, 0, 2, 3)), (height, -1))
    spread = ops.matmul(rows_in[..., 1 : height + 1].reshape(-1, height), rows)
    parts = ops.split(ops.reshape(spread, (6 * tiles, -1, width, channels)), 6)
    products = [ops.conv(part, kernel, padding="same") for part, kernel in zip(parts, kernels, strict=True)]
    rows = ops.matmul(
        rows_out[:height].reshape(height, -1), ops.reshape(ops.concatenate(products), (6 * tiles, -1))
    )
    return ops.transpose(ops.reshape(rows, (height, -1, width, filters)), (1, 0, 2, 3))
