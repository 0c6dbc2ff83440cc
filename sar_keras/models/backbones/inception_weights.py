"""Loads torchvision's InceptionV3 weights into the network of `keras.applications`.

One difference remains. At a map's border Keras's average pooling divides by the pixels inside the map, and
PyTorch's by nine.
"""

from pathlib import Path

import keras
import numpy as np

from sar_keras.models.backbones.torch_weights import keras_kernel, read_tensors

STEM = ("1a_3x3", "2a_3x3", "2b_3x3", "3b_1x1", "4a_3x3")
# Each kind of block's convolutions, in the order that both libraries build them.
BLOCKS = {
    "5b 5c 5d": "1x1 5x5_1 5x5_2 3x3dbl_1 3x3dbl_2 3x3dbl_3 _pool",
    "6a": "3x3 3x3dbl_1 3x3dbl_2 3x3dbl_3",
    "6b 6c 6d 6e": "1x1 7x7_1 7x7_2 7x7_3 7x7dbl_1 7x7dbl_2 7x7dbl_3 7x7dbl_4 7x7dbl_5 _pool",
    "7a": "3x3_1 3x3_2 7x7x3_1 7x7x3_2 7x7x3_3 7x7x3_4",
    "7b 7c": "1x1 3x3_1 3x3_2a 3x3_2b 3x3dbl_1 3x3dbl_2 3x3dbl_3a 3x3dbl_3b _pool",
}
UNITS = [f"Conv2d_{name}" for name in STEM] + [
    f"Mixed_{block}.branch{branch}"
    for blocks, branches in BLOCKS.items()
    for block in blocks.split()
    for branch in branches.split()
]


def load_inception_v3(backbone: keras.Model, path: Path) -> None:
    tensors = read_tensors(path)
    convolutions, norms = (
        _as_built(backbone, kind) for kind in (keras.layers.Conv2D, keras.layers.BatchNormalization)
    )
    for unit, convolution, norm in zip(UNITS, convolutions, norms, strict=True):
        # torchvision's were trained without a scale too, so they hold ones.
        if not np.allclose(tensors[f"{unit}.bn.weight"], 1):
            raise ValueError("its batch norms have a scale, which Keras's InceptionV3 lacks")
        convolution.set_weights([keras_kernel(tensors[f"{unit}.conv.weight"])])
        norm.set_weights([tensors[f"{unit}.bn.{part}"] for part in ("bias", "running_mean", "running_var")])


def _as_built(backbone: keras.Model, kind: type[keras.Layer]) -> list[keras.Layer]:
    """A model lists its layers by depth. Only the numbers in their names keep the order of building."""
    found = (layer for layer in backbone.layers if isinstance(layer, kind))
    return sorted(found, key=lambda layer: (len(layer.name), layer.name))
