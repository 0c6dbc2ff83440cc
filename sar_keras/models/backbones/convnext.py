"""Keras's ConvNeXt-Tiny (Liu et al. 2022, doi:10.1109/CVPR52688.2022.01167), with timm's weights."""

from pathlib import Path
from typing import Any

import keras

from sar_keras.models.backbones.torch_weights import keras_kernel, read_tensors

DEPTHS = (3, 3, 9, 3)
# A block's layers, as Keras and as timm call them.
BLOCK_LAYERS = {
    "depthwise_conv": "conv_dw",
    "layernorm": "norm",
    "pointwise_conv_1": "mlp.fc1",
    "pointwise_conv_2": "mlp.fc2",
}


def build_convnext_tiny(**arguments: Any) -> keras.Model:
    """Without Keras's own input scaling, since the base network has one."""
    return keras.applications.ConvNeXtTiny(include_preprocessing=False, **arguments)


def load_convnext(backbone: keras.Model, path: Path) -> None:
    tensors = read_tensors(path)
    if f"stages.2.blocks.{DEPTHS[2]}.gamma" in tensors:
        raise ValueError("it holds a deeper ConvNeXt")

    def fill(layer: keras.Layer, name: str) -> None:
        weight = tensors[f"{name}.weight"]
        layer.set_weights([keras_kernel(weight) if weight.ndim == 4 else weight.T, tensors[f"{name}.bias"]])

    def layer_named(name: str) -> keras.Layer:
        return backbone.get_layer(f"convnext_tiny_{name}")

    for number, layer in enumerate(layer_named("stem").layers):
        fill(layer, f"stem.{number}")
    for stage, depth in enumerate(DEPTHS):
        if stage:
            for number, layer in enumerate(layer_named(f"downsampling_block_{stage - 1}").layers):
                fill(layer, f"stages.{stage}.downsample.{number}")
        for block in range(depth):
            in_keras = f"stage_{stage}_block_{block}"
            in_timm = f"stages.{stage}.blocks.{block}"
            for keras_name, timm_name in BLOCK_LAYERS.items():
                fill(layer_named(f"{in_keras}_{keras_name}"), f"{in_timm}.{timm_name}")
            layer_named(f"{in_keras}_layer_scale").set_weights([tensors[f"{in_timm}.gamma"]])
    fill(backbone.layers[-1], "head.norm")
