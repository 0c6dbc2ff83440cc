"""Loads PyTorch weights from a .safetensors file."""

from pathlib import Path

import keras
import numpy as np
from safetensors.numpy import load_file

Tensors = dict[str, np.ndarray]
BATCH_NORM_PARTS = ("weight", "bias", "running_mean", "running_var")
BINOMIAL = (0.25, 0.5, 0.25)
# Lifts the darkest standardised pixel (-2.12) clear of the stem's ReLUs.
LIFT = 2.2
# In training, batch norm centres the image again; this much lift keeps most of the sea above zero.
TRAINING_LIFT = 0.5


def load_by_name(backbone: keras.Model, path: Path) -> None:
    """For a backbone whose layers have the tensors' names."""
    tensors = {name.replace(".", "_"): tensor for name, tensor in read_tensors(path).items()}
    if any(layer.name == "stem_a" for layer in backbone.layers):
        tensors |= _three_conv_stem(tensors)
    for layer in backbone.layers:
        if isinstance(layer, keras.layers.Conv2D):
            bias = [tensors[f"{layer.name}_bias"]] if layer.use_bias else []
            layer.set_weights([keras_kernel(tensors[f"{layer.name}_weight"]), *bias])
        elif isinstance(layer, keras.layers.BatchNormalization):
            layer.set_weights([tensors[f"{layer.name}_{part}"] for part in BATCH_NORM_PARTS])
    if "layer1_2_conv1_weight" in tensors:
        raise ValueError("it holds a deeper ResNet")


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
    return {name: tensor.astype(np.float32, copy=False) for name, tensor in load_file(path).items()}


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
