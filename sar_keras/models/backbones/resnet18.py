"""ResNet18, with paper 1's stem and SimAM as options. Layers are named as in torchvision."""

from typing import Any

import keras
from keras import layers

from sar_keras.models.backbones.torch_layers import convolve, normalise
from sar_keras.models.layers.simam import SimAM

WIDTHS = (64, 128, 256, 512)


def build_resnet18(
    input_shape: tuple[int, int, int],
    stem: str = "stock",
    simam: bool = False,
    simam_lambda: float = 0.1,
    **_: Any,
) -> keras.Model:
    images = keras.Input(input_shape)
    attention = simam_lambda if simam else None
    if stem == "three_conv":
        features = images
        for name in ("stem_a", "stem_b"):
            features = layers.ReLU()(normalise(convolve(features, 3, 3, 1, name), f"{name}_bn"))
        features = convolve(features, WIDTHS[0], 3, 1, "conv1")
    else:
        features = convolve(images, WIDTHS[0], 7, 2, "conv1")
    # After a ReLU, padding with zeros is as good as PyTorch's minus infinity.
    features = layers.ZeroPadding2D(1)(layers.ReLU()(normalise(features, "bn1")))
    features = layers.MaxPooling2D(3, 2)(features)
    for stage, filters in enumerate(WIDTHS, 1):
        features = _block(features, filters, 1 if stage == 1 else 2, f"layer{stage}_0", attention)
        features = _block(features, filters, 1, f"layer{stage}_1", attention)
    return keras.Model(images, features, name="resnet18")


def _block(features: Any, filters: int, stride: int, name: str, simam_lambda: float | None) -> Any:
    branch = layers.ReLU()(normalise(convolve(features, filters, 3, stride, f"{name}_conv1"), f"{name}_bn1"))
    branch = convolve(branch, filters, 3, 1, f"{name}_conv2")
    if simam_lambda:
        branch = SimAM(simam_lambda, name=f"{name}_simam")(branch)
    if stride != 1:
        features = convolve(features, filters, 1, stride, f"{name}_downsample_0")
        features = normalise(features, f"{name}_downsample_1")
    return layers.ReLU()(layers.Add()([features, normalise(branch, f"{name}_bn2")]))
