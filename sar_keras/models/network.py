"""A network is a base and a head, which meet at the last feature map."""

import math

import keras
from keras import layers

from sar_keras.config.catalogue import InputScaling
from sar_keras.models.graph import layers_within
from sar_keras.models.layers.resize import Resize
from sar_keras.models.layers.ship_pooling import AppendEnergy
from sar_keras.models.stages import with_stage_outputs


def build_base(
    backbone: keras.Model,
    scaling: InputScaling,
    shape: tuple[int, int, int],
    with_energy: bool = False,
    stages: int = 1,
) -> keras.Model:
    """From prepared chips to a feature map.

    Args:
        backbone: a network of three input channels, such as `build_backbone` returns.
        scaling: the input that its weights expect.
        shape: the prepared chips' rows, columns and bands. They are resized to the backbone's input.
        with_energy: appends the channel that ship pooling weights by.
        stages: above 1, the result is a list of the feature maps of that many last stages.

    Example:
        base = build_base(build_backbone("resnet18", (128, 48)), TORCH, (128, 48, 1), with_energy=True)
    """
    images = resized = keras.Input(shape)
    if shape[:2] != backbone.input_shape[1:3]:
        resized = Resize(*backbone.input_shape[1:3])(images)
    colour = layers.Concatenate()([resized] * math.ceil(3 / shape[2]))
    scaled = layers.Rescaling(
        [1 / std for std in scaling.std],
        [-mean / std for mean, std in zip(scaling.mean, scaling.std, strict=True)],
        name="input_scaling",
    )(colour if colour.shape[-1] == 3 else colour[..., :3])
    features = with_stage_outputs(backbone, stages)(scaled)
    if with_energy:
        features = keras.tree.map_structure(lambda stage: AppendEnergy()([stage, resized]), features)
    return keras.Model(images, features, name="base")


def build_network(base: keras.Model, head: keras.Model, name: str = "network") -> keras.Model:
    """What is trained: prepared chips to `embedding`, `logits` and whatever else the loss needs.

    Args:
        base: from `build_base`.
        head: from `build_head`.
        name: unique among the networks of a classifier.

    Example:
        network = build_network(base, build_head(base.output_shape, classes=5))
    """
    images = keras.Input(base.input_shape[1:])
    return keras.Model(images, head(base(images)), name=name)


def count_multiply_adds(model: keras.Model) -> int:
    """For one chip, in convolutions and dense layers."""
    total = 0
    for layer in layers_within(model):
        if isinstance(layer, layers.Conv2D | layers.SeparableConv2D | layers.DepthwiseConv2D | layers.Dense):
            kernel_size = sum(math.prod(weight.shape) for weight in layer.weights if weight.ndim > 1)
            total += kernel_size * math.prod(layer.output.shape[1:-1])
    return total
