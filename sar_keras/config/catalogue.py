"""The tables of backbones, losses and voters. A new one is a file with its code, and a line here.

Code is named as `module:attribute` and imported on use, so that reading the tables does not load Keras.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass(frozen=True)
class InputScaling:
    """A channel is (grey - mean) / std, with grey in 0..1."""

    mean: tuple[float, ...]
    std: tuple[float, ...]


TORCH = InputScaling((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
BGR_MINUS_MEAN = InputScaling((103.939 / 255, 116.779 / 255, 123.68 / 255), (1 / 255,) * 3)
CAFFE = InputScaling((104 / 255, 117 / 255, 128 / 255), (1 / 255,) * 3)
PLUS_MINUS_ONE = InputScaling((0.5,) * 3, (0.5,) * 3)


@dataclass(frozen=True)
class Backbone:
    """A base network.

    Args:
        build: called as `keras.applications` are, with `input_shape`, `weights` and `include_top=False`.
        keras_scaling: the input that Keras's own weights expect. None where Keras has none.
        min_side: the side of its smallest input.
        coarse_stages: how many of its last stages are too coarse to tell a ship from the sea.
        options: the recipe's settings that `build` also takes, by name.
        load_torch: a function that fills the network from a .safetensors file.
        torch_scaling: the input that those weights expect.
        hub_name: its ImageNet weights on huggingface.co.

    Example:
        BACKBONES["mobilenet_v2"] = Backbone("keras.applications:MobileNetV2", PLUS_MINUS_ONE)
    """

    build: str
    keras_scaling: InputScaling | None = None
    min_side: int = 32
    coarse_stages: int = 0
    options: tuple[str, ...] = ()
    load_torch: str | None = None
    torch_scaling: InputScaling = TORCH
    hub_name: str | None = None


@dataclass(frozen=True)
class Loss:
    """What training minimises, and the head that it needs.

    Args:
        terms: a function that returns a list of `sar_keras.losses.Term`.
        options: the recipe's settings that `terms` takes, by name.
        projected: whether the features are projected to a unit embedding of `--embedding_size`.
        proxies: how many learnt proxies a class has. With none, a dense layer gives the logits.
        detached: whether the proxies' gradient stops short of the network.

    Example:
        LOSSES["focal"] = Loss("my_losses:focal_terms")
    """

    terms: str
    options: tuple[str, ...] = ()
    projected: bool = False
    proxies: Literal["none", "one", "many"] = "none"
    detached: bool = False


@dataclass(frozen=True)
class VoterKind:
    """A kind of voter, which `--voters` can name.

    Args:
        build: a subclass of `sar_keras.voters.Voter`.
        settings: the recipe's settings that it overrides, such as its backbone. If it overrides one of the
            `ViewSettings`, it gets a view of its own.
        is_frozen: whether its features never learn from the labels, and so can be used to check them.

    Example:
        VOTERS["nearest_mean"] = VoterKind("my_voters:NearestMean", {"backbone": "vgg16", "exponent": 1})
    """

    build: str
    settings: Mapping[str, Any] = field(default_factory=dict)
    is_frozen: bool = False


_BY_NAME = "sar_keras.models.backbones.torch_weights:load_by_name"
_VGG = "sar_keras.models.backbones.torch_weights:load_vgg"
BACKBONES = {
    "resnet18": Backbone(
        "sar_keras.models.backbones.resnet:build_resnet18",
        coarse_stages=1,
        options=("stem", "simam", "simam_lambda"),
        load_torch=_BY_NAME,
        hub_name="timm/resnet18.tv_in1k",
    ),
    "resnet34": Backbone(
        "sar_keras.models.backbones.resnet:build_resnet34",
        coarse_stages=1,
        load_torch=_BY_NAME,
        hub_name="timm/resnet34.tv_in1k",
    ),
    "resnet50": Backbone(
        "sar_keras.models.backbones.resnet:build_resnet50",
        coarse_stages=1,
        load_torch=_BY_NAME,
        hub_name="timm/resnet50.tv_in1k",
    ),
    "vgg16": Backbone(
        "keras.applications:VGG16", BGR_MINUS_MEAN, load_torch=_VGG, hub_name="timm/vgg16.tv_in1k"
    ),
    "vgg19": Backbone("keras.applications:VGG19", BGR_MINUS_MEAN, load_torch=_VGG),
    "inception_v3": Backbone(
        "keras.applications:InceptionV3",
        PLUS_MINUS_ONE,
        min_side=75,
        load_torch="sar_keras.models.backbones.inception_weights:load_inception_v3",
        torch_scaling=PLUS_MINUS_ONE,
        hub_name="timm/inception_v3.tv_in1k",
    ),
    "xception": Backbone("keras.applications:Xception", PLUS_MINUS_ONE, min_side=71),
    "convnext_tiny": Backbone(
        "sar_keras.models.backbones.convnext:build_convnext_tiny",
        load_torch="sar_keras.models.backbones.convnext:load_convnext",
        hub_name="timm/convnext_tiny.fb_in22k",
    ),
    "bn_inception": Backbone(
        "sar_keras.models.backbones.bn_inception:build_bn_inception", load_torch=_BY_NAME, torch_scaling=CAFFE
    ),
}
# The commits that we tested, so that a later upload cannot change a recipe.
HUB_REVISIONS = {
    "timm/resnet18.tv_in1k": "bbd144b3e5565108aad885f145491d11bc6ce807",
    "timm/resnet34.tv_in1k": "1b7b21cca82ff974d341713f777bf740c2db38c4",
    "timm/resnet50.tv_in1k": "78f3ecfdb38e06d9b8397f662e7ab8fee96026fa",
    "timm/inception_v3.tv_in1k": "393d84cc85c467d8fbc0dc81a65c04e87a32572c",
    "timm/convnext_tiny.fb_in22k": "342f2588bb2ea79d793d0712c9be16ec6ae0149a",
    "timm/vgg16.tv_in1k": "b8d8aa2dd860af9233c8c67385a8097fd6c35d3f",
}

_TERMS = "sar_keras.losses.terms"
_CIRCLE = ("circle_margin", "circle_scale")
LOSSES = {
    "cross_entropy": Loss(f"{_TERMS}:cross_entropy", ("label_smoothing",)),
    "softtriple": Loss(f"{_TERMS}:softtriple", projected=True, proxies="many"),
    "circle": Loss(f"{_TERMS}:circle", _CIRCLE, projected=True, proxies="many", detached=True),
    "softtriple_circle": Loss(
        f"{_TERMS}:softtriple_circle", (*_CIRCLE, "circle_weight"), projected=True, proxies="many"
    ),
    "proxy_nca": Loss(f"{_TERMS}:proxy_nca", projected=True, proxies="one"),
    "combination": Loss(
        f"{_TERMS}:combination", ("label_smoothing", "triplet_weight", "fisher_weight"), projected=True
    ),
}

_FINE_TUNED = "sar_keras.voters.fine_tuned:FineTunedNetwork"
_PROBE = "sar_keras.voters.probe:Probe"
_FROZEN = {"head": "ship", "loss": "cross_entropy", "freeze_base": True}


def _probe_on(backbone: str) -> VoterKind:
    own = {"backbone": backbone, "weights": "imagenet", "drop_stages": 1, "stem": "stock", "simam": False}
    return VoterKind(_PROBE, _FROZEN | own, is_frozen=True)


VOTERS = {
    "network": VoterKind(_FINE_TUNED),
    "probe": VoterKind(_PROBE, _FROZEN, is_frozen=True),
    "resnet34_probe": _probe_on("resnet34"),
    "resnet50_probe": _probe_on("resnet50"),
    "convnext_probe": _probe_on("convnext_tiny"),
    "unturned": VoterKind(_FINE_TUNED, {"strip_width": 0}),
}
