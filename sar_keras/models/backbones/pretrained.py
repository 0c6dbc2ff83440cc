"""Builds a backbone with the weights that `--weights` names, or stops. It never falls back to others."""

from collections.abc import Mapping
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import keras

from sar_keras.config.catalogue import BACKBONES, HUB_REVISIONS, InputScaling
from sar_keras.config.weights import WEIGHT_FILE_SUFFIXES, weights_file
from sar_keras.errors import InputError, first_line, require_path

WAYS_FORWARD = "pass a downloaded file as --weights=FILE, or --weights=none to start from random weights"


def input_scaling(name: str, weights: str) -> InputScaling:
    backbone = BACKBONES[name]
    if backbone.keras_scaling and _names_keras_weights(name, weights):
        return backbone.keras_scaling
    return backbone.torch_scaling


def build_backbone(
    name: str, size: tuple[int, int], weights: str = "imagenet", options: Mapping[str, Any] | None = None
) -> keras.Model:
    """A network from three channels to its last feature map.

    Args:
        name: a key of `BACKBONES`.
        size: the rows and columns of its input.
        weights: imagenet, none, a huggingface.co name, or a .safetensors or .h5 file.
        options: those that its entry in the table lists.

    Example:
        backbone = build_backbone("resnet18", (256, 256), options={"stem": "three_conv", "simam": True})
    """
    backbone = BACKBONES[name]
    in_keras_form = _names_keras_weights(name, weights)
    torch_file = None if weights == "none" else _find_weights(name, weights, in_keras_form)
    try:
        model = resolve_name(backbone.build)(
            input_shape=(*size, 3),
            weights=weights if in_keras_form else None,
            include_top=False,
            **(options or {}),
        )
        if torch_file and backbone.load_torch:
            resolve_name(backbone.load_torch)(model, torch_file)
    except Exception as error:  # Keras reports a failed download as a bare Exception
        if weights == "none":
            raise
        hub = f"try --weights={backbone.hub_name}, " if backbone.hub_name not in (None, weights) else ""
        cause = f"it has no tensor {error}" if isinstance(error, KeyError) else first_line(error)
        raise InputError(
            f"cannot load --weights={weights} into {name} ({cause}); {hub}{WAYS_FORWARD}"
        ) from error
    for layer in model.layers:
        if isinstance(layer, keras.layers.BatchNormalization):
            layer.momentum = 0.9  # PyTorch's. Keras's 0.99 lags badly in short runs.
    return model


def _find_weights(name: str, weights: str, in_keras_form: bool) -> Path | None:
    """The .safetensors file, or None for weights that Keras loads itself."""
    backbone = BACKBONES[name]
    file = weights_file(weights)
    if file and require_path(file, "weights").suffix not in WEIGHT_FILE_SUFFIXES:
        raise InputError(
            f"{file}: --weights reads a run's folder, and .safetensors and Keras .h5 files; give one of those"
        )
    if not (backbone.keras_scaling if in_keras_form else backbone.load_torch):
        form = "a .safetensors file" if in_keras_form else "a Keras .h5 file"
        raise InputError(f"{name} cannot take {weights}; pass --weights=imagenet or {form}")
    if in_keras_form:
        return None
    if file:
        return file
    if not (hub_name := backbone.hub_name if weights == "imagenet" else weights):
        raise InputError(f"{name} has no ImageNet weights to download; {WAYS_FORWARD}")
    return _download(hub_name)


def _names_keras_weights(name: str, weights: str) -> bool:
    return weights.endswith(".h5") or (weights == "imagenet" and BACKBONES[name].keras_scaling is not None)


def _download(name: str) -> Path:
    import huggingface_hub

    huggingface_hub.logging.set_verbosity_error()
    try:
        return Path(
            huggingface_hub.hf_hub_download(name, "model.safetensors", revision=HUB_REVISIONS.get(name))
        )
    except Exception as error:  # the hub, its HTTP client and the disk each raise their own kinds
        raise InputError(
            f"cannot get {name} from huggingface.co ({first_line(error)}); {WAYS_FORWARD}"
        ) from error
