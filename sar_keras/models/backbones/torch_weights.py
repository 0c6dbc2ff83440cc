"""Loads PyTorch weights from a .safetensors file."""

import re
from pathlib import Path

import keras
import numpy as np
from safetensors.numpy import load_file

from sar_keras.utils.console import say

Tensors = dict[str, np.ndarray]
BATCH_NORM_PARTS = ("weight", "bias", "running_mean", "running_var")
# What the first convolution's kernel is called in a ResNet, a VGG, a ConvNeXt and the two Inceptions.
FIRST_KERNELS = (
    "conv1.weight",
    "features.0.weight",
    "stem.0.weight",
    "Conv2d_1a_3x3.conv.weight",
    "conv1_7x7_s2.weight",
)
BINOMIAL = (0.25, 0.5, 0.25)
# Lifts the darkest standardised pixel (-2.12) clear of the stem's ReLUs.
LIFT = 2.2
# In training, batch norm centres the image again; this much lift keeps most of the sea above zero.
TRAINING_LIFT = 0.5


def load_by_name(backbone: keras.Model, path: Path) -> None:
    """For a backbone whose layers have the tensors' names."""
    tensors = {name.replace(".", "_"): tensor for name, tensor in read_tensors(path).items()}
    names = {layer.name for layer in backbone.layers}
    block_kernels = (name for name in tensors if re.fullmatch(r"layer\d_\d+_conv\d_weight", name))
    if any(name.removesuffix("_weight") not in names for name in block_kernels):
        raise ValueError("it holds a deeper ResNet")
    if "stem_a" in names:
        tensors |= _three_conv_stem(tensors)
    for layer in backbone.layers:
        if isinstance(layer, keras.layers.Conv2D):
            bias = [tensors[f"{layer.name}_bias"]] if layer.use_bias else []
            layer.set_weights([keras_kernel(tensors[f"{layer.name}_weight"]), *bias])
        elif isinstance(layer, keras.layers.BatchNormalization):
            layer.set_weights([tensors[f"{layer.name}_{part}"] for part in BATCH_NORM_PARTS])


def load_vgg(backbone: keras.Model, path: Path) -> None:
    tensors = read_tensors(path)
    positions = sorted({int(name.split(".")[1]) for name in tensors if name.startswith("features.")})
    convolutions = [layer for layer in backbone.layers if isinstance(layer, keras.layers.Conv2D)]
    if len(positions) != len(convolutions):
        raise ValueError(f"it holds {len(positions)} feature layers, not {len(convolutions)}")
    for layer, position in zip(convolutions, positions, strict=True):
        kernel, bias = (tensors[f"features.{position}.{part}"] for part in ("weight", "bias"))
        layer.set_weights([keras_kernel(kernel), bias])


def read_tensors(path: Path) -> Tensors:
    """Without a prefix such as `encoder.`, and with a first kernel for three channels."""
    tensors = {name: tensor.astype(np.float32, copy=False) for name, tensor in load_file(path).items()}
    outside_blocks = (name for name in tensors if not re.search(r"layer\d\.", name))
    first = min((name for name in outside_blocks if name.endswith(FIRST_KERNELS)), key=len, default=None)
    if first is None:
        return tensors
    tensors[first] = _for_three_channels(tensors[first], path)
    prefix = next(first.removesuffix(ending) for ending in FIRST_KERNELS if first.endswith(ending))
    return {name.removeprefix(prefix): tensor for name, tensor in tensors.items() if name.startswith(prefix)}


def _for_three_channels(kernel: np.ndarray, path: Path) -> np.ndarray:
    """A backbone's three channels repeat a chip's bands, so each filter is shared among its repeats."""
    channels = kernel.shape[1]
    if channels > 3:
        raise ValueError(f"it takes {channels} input channels, and we can use up to 3")
    if channels < 3:
        use = (
            "the chips' bands together"
            if channels == 1
            else "the first band and the second, or one band twice"
        )
        say(f"{path.name} takes {channels} channel(s), and is given {use}.")
    sources = np.arange(3) % channels
    return kernel[:, sources] / np.bincount(sources).astype(np.float32)[sources, None, None]


def keras_kernel(torch_kernel: np.ndarray) -> np.ndarray:
    return torch_kernel.transpose(2, 3, 1, 0)


def _three_conv_stem(tensors: Tensors) -> Tensors:
    """Two layers that blur the image, then the 7x7 filters shrunk to 3x3 with their sums kept.

    Together they see 7x7 pixels as smoothly as the filters that ImageNet trained, and not the speckle.
    """
    blur = np.eye(3, dtype=np.float32)[..., None, None] * np.outer(BINOMIAL, BINOMIAL)
    # The share of each of seven taps that falls in each third of the filter.
    shares = np.repeat(np.eye(3), 7, axis=1).reshape(3, 7, 3).mean(axis=2)
    shrunk = shares @ tensors["conv1_weight"] @ shares.T
    stem = {
        "conv1_weight": shrunk,
        "bn1_running_mean": tensors["bn1_running_mean"] + LIFT * shrunk.sum(axis=(1, 2, 3)),
    }
    for name, mean in (("stem_a", TRAINING_LIFT - LIFT), ("stem_b", TRAINING_LIFT)):
        stem[f"{name}_weight"] = blur
        for part, value in zip(BATCH_NORM_PARTS, (1.0, TRAINING_LIFT, mean, 1.0), strict=True):
            stem[f"{name}_bn_{part}"] = np.full(3, value, np.float32)
    return stem
