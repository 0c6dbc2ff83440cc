"""ResNets (He et al. 2016, doi:10.1109/CVPR.2016.90). Layers are named as in torchvision.

ResNet18 has paper 1's stem and SimAM as options.
"""

import functools
from collections.abc import Callable
from typing import Any

import keras
from keras import layers

from sar_keras.models.backbones.torch_layers import convolve, normalise
from sar_keras.models.layers.simam import SimAM
from sar_keras.models.stages import STAGE_END

WIDTHS = (64, 128, 256, 512)
BOTTLENECK_EXPANSION = 4
# From features, a number of filters, a stride and a name to a residual branch.
Branch = Callable[[Any, int, int, str], Any]


def build_resnet18(
    input_shape: tuple[int, int, int],
    stem: str = "stock",
    simam: bool = False,
    simam_lambda: float = 0.1,
    **_: Any,
) -> keras.Model:
    branch = functools.partial(_basic_branch, simam_lambda=simam_lambda if simam else None)
    return _build_resnet("resnet18", input_shape, (2, 2, 2, 2), branch, stem)


def build_resnet34(input_shape: tuple[int, int, int], **_: Any) -> keras.Model:
    return _build_resnet("resnet34", input_shape, (3, 4, 6, 3), _basic_branch)


def build_resnet50(input_shape: tuple[int, int, int], **_: Any) -> keras.Model:
    return _build_resnet("resnet50", input_shape, (3, 4, 6, 3), _bottleneck_branch, marks_stages=True)


def _build_resnet(
    name: str,
    input_shape: tuple[int, int, int],
    depths: tuple[int, ...],
    branch: Branch,
    stem: str = "stock",
    marks_stages: bool = False,
) -> keras.Model:
    images = keras.Input(input_shape)
    features = _stem(images, stem)
    for stage, (filters, depth) in enumerate(zip(WIDTHS, depths, strict=True), 1):
        for block in range(depth):
            stride = 2 if stage > 1 and block == 0 else 1
            features = _block(features, branch, filters, stride, f"layer{stage}_{block}")
        if marks_stages:
            features = layers.Identity(name=f"layer{stage}{STAGE_END}")(features)
    return keras.Model(images, features, name=name)


def _stem(features: Any, stem: str) -> Any:
    if stem == "three_conv":
        for name in ("stem_a", "stem_b"):
            features = layers.ReLU()(normalise(convolve(features, 3, 3, 1, name), f"{name}_bn"))
        features = convolve(features, WIDTHS[0], 3, 1, "conv1")
    else:
        features = convolve(features, WIDTHS[0], 7, 2, "conv1")
    # After a ReLU, padding with zeros is as good as PyTorch's minus infinity.
    features = layers.ZeroPadding2D(1)(layers.ReLU()(normalise(features, "bn1")))
    return layers.MaxPooling2D(3, 2)(features)


def _block(features: Any, branch: Branch, filters: int, stride: int, name: str) -> Any:
    residual = branch(features, filters, stride, name)
    if residual.shape != features.shape:
        features = convolve(features, residual.shape[-1], 1, stride, f"{name}_downsample_0")
        features = normalise(features, f"{name}_downsample_1")
    return layers.ReLU()(layers.Add()([features, residual]))


def _basic_branch(
    features: Any, filters: int, stride: int, name: str, simam_lambda: float | None = None
) -> Any:
    features = layers.ReLU()(
        normalise(convolve(features, filters, 3, stride, f"{name}_conv1"), f"{name}_bn1")
    )
    features = convolve(features, filters, 3, 1, f"{name}_conv2")
    if simam_lambda:
        features = SimAM(simam_lambda, name=f"{name}_simam")(features)
    return normalise(features, f"{name}_bn2")


def _bottleneck_branch(features: Any, filters: int, stride: int, name: str) -> Any:
    features = layers.ReLU()(normalise(convolve(features, filters, 1, 1, f"{name}_conv1"), f"{name}_bn1"))
    features = layers.ReLU()(
        normalise(convolve(features, filters, 3, stride, f"{name}_conv2"), f"{name}_bn2")
    )
    return normalise(convolve(features, BOTTLENECK_EXPANSION * filters, 1, 1, f"{name}_conv3"), f"{name}_bn3")
