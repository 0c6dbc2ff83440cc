"""The groups of settings that make up a recipe.

A setting whose default is None or auto is open: each run fills it in from its training chips.
"""

import math
from dataclasses import dataclass
from typing import Any, Literal

from sar_keras.config.catalogue import BACKBONES, LOSSES, VOTERS
from sar_keras.config.settings import Settings, setting
from sar_keras.errors import InputError, name_some

MIN_SIZE_SHARE = 0.1
MAX_VOTERS = 20
MIN_CROP = 8
# For each value of --flips: the axes of a batch that may be reversed.
FLIP_AXES = {"none": (), "vertical": (1,), "horizontal": (2,), "both": (1, 2)}


def _planned(otherwise: object) -> str:
    return f"Empty: planned from the chips, or {otherwise} without --planning."


@dataclass(frozen=True, kw_only=True)
class ViewSettings(Settings):
    """How a chip is prepared for a network."""

    TITLE = "What the network sees"

    suppression: Literal["none", "maxmedian", "radon", "hull"] = setting("none", "Sidelobe suppression.")
    crop: int | None = setting(
        None,
        "The side of the central window, in pixels. It is widened if it would cut a fifth of the ships. "
        f"0 keeps whole chips. {_planned(256)}",
        0,
    )
    image_size: int | None = setting(
        None, f"The length of the network's input, in pixels. {_planned(128)}", 32, 1024
    )
    strip_width: int | None = setting(
        None,
        "Turn each chip to its hull's axis, and keep a strip this many input pixels wide. 0 keeps the "
        f"unturned square. {_planned(0)}",
        0,
        1024,
    )
    fixed_scale: float | None = setting(
        None,
        "For calibrated data: the amplitude that becomes white. Empty: each chip's brightest pixels do.",
        1e-30,
    )
    sea: Literal["auto", "flat", "keep"] = setting(
        "auto",
        "flat replaces plain sea and padding by one grey level, which hides how a chip was cut. keep leaves "
        "the sea, and pads with black. auto is flat, unless the sea is black already.",
    )
    exponent: float | None = setting(
        None, f"Amplitudes are raised to this power, to compress the grey scale. {_planned(1)}", 0.1, 1
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.crop and self.crop < MIN_CROP:
            raise InputError(f"--crop must be 0, or {MIN_CROP} pixels or more; got {self.crop}")


@dataclass(frozen=True, kw_only=True)
class NetworkSettings(Settings):
    """One network's backbone, starting weights and head."""

    TITLE = "The networks"

    backbone: str = setting("resnet18", "The base network.", choices=BACKBONES)
    weights: str = setting(
        "imagenet",
        "The starting weights: imagenet, none, a trained run's folder, a huggingface.co name, or a "
        ".safetensors or .h5 file.",
    )
    stem: Literal["stock", "three_conv"] = setting("stock", "ResNet18's first layer.")
    simam: bool = setting(False, "SimAM attention in each of ResNet18's blocks.")
    simam_lambda: float = setting(0.1, "SimAM's regulariser.", 1e-12)
    freeze_base: bool = setting(False, "Train only the head (transfer learning).")
    drop_stages: int | None = setting(
        None,
        "How many of the backbone's last stages are left out. Empty: 1 for a ResNet with --head=ship, "
        "and otherwise 0.",
        0,
        3,
    )
    head: Literal["ship", "pooled", "dense"] = setting(
        "ship",
        "ship weights the pooling by the image's energy. pooled is plain average pooling. dense flattens "
        "the feature map into a dense layer with dropout.",
    )
    stages: int | None = setting(
        None, f"With --head=ship: how many of the last stages are pooled. {_planned(1)}", 1, 5
    )
    dense_units: int = setting(32, "The width of the dense head.", 1)
    dropout: float = setting(0.5, "The dropout of the dense head, and of the ship head.", 0, 0.99)

    def __post_init__(self) -> None:
        super().__post_init__()
        if "simam" not in self.backbone_options and (self.simam or self.stem != "stock"):
            raise InputError(
                f"the stem and SimAM are parts of resnet18; with {self.backbone} pass --stem=stock --nosimam"
            )
        if self.head != "ship" and (self.stages or 1) > 1:
            raise InputError(f"--stages needs --head=ship; with --head={self.head} leave it out")

    @property
    def min_side(self) -> int:
        return BACKBONES[self.backbone].min_side

    @property
    def backbone_options(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in BACKBONES[self.backbone].options}

    @property
    def dropped_stages(self) -> int:
        if self.drop_stages is not None:
            return self.drop_stages
        return BACKBONES[self.backbone].coarse_stages if self.head == "ship" else 0


@dataclass(frozen=True, kw_only=True)
class VoteSettings(Settings):
    """Which networks vote, and on which flips of a chip."""

    TITLE = "The vote"

    members: tuple[float, ...] = setting(
        (1.0,),
        "The networks that are trained. Each number is one's share of --image_size.",
        MIN_SIZE_SHARE,
        1,
    )
    probes: tuple[float, ...] = setting(
        (),
        "The linear probes: frozen networks whose head is a logistic regression. Each number is one's "
        "share of --image_size.",
        MIN_SIZE_SHARE,
        1,
    )
    probing: Literal["auto", "on", "off"] = setting(
        "auto", "Whether the --probes are used. auto is on with --head=ship, and otherwise off."
    )
    voters: tuple[str, ...] = setting(
        ("auto",),
        f"Further voters, each of which may have its own backbone and view: {', '.join(VOTERS)}. auto is "
        "probe for long hulls and unturned for short targets, in a run that is planned and has no --probes.",
    )
    flip_averaging: bool = setting(
        True, "Give a chip and its mirror images the same prediction, in the way that --flip_views says."
    )
    flip_views: Literal["auto", "one", "all"] = setting(
        "auto",
        "all averages the predictions over the --flips (test-time augmentation). one mirrors each "
        "chip to a standard orientation, and is up to four times as fast. auto is one, unless the "
        "validation chips gain from all; without --planning it is all.",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.members or len(self.members + self.probes + self.voters) > MAX_VOTERS:
            raise InputError(
                f"--members needs one network or more, and with --probes and --voters {MAX_VOTERS} at most"
            )

    def require_known_voters(self) -> None:
        """Only training needs their code, so a stored recipe may name a kind that is not in the table."""
        if unknown := [name for name in self.voters if name not in (*VOTERS, "auto")]:
            raise InputError(
                f"--voters names {name_some(unknown)}; the kinds of voter are {name_some(VOTERS)}"
            )

    @property
    def used_flip_views(self) -> str:
        """none, one or all; or auto, which training then decides."""
        return self.flip_views if self.flip_averaging else "none"


@dataclass(frozen=True, kw_only=True)
class LossSettings(Settings):
    TITLE = "The loss"

    loss: str = setting("cross_entropy", "What training minimises.", choices=LOSSES)
    label_smoothing: float = setting(0.1, "The smoothing of cross-entropy's targets.", 0, 0.99)
    embedding_size: int = setting(64, "The length of the embedding under a metric loss.", 2)
    proxies: int = setting(10, "Proxies per class (K). proxy_nca always has one.", 1)
    circle_weight: float = setting(0.2, "Circle's share of softtriple_circle.", 0, 1)
    circle_margin: float = setting(0.4, "Circle's margin (m).", 0, 1)
    circle_scale: float = setting(80.0, "Circle's scale (g).", 1e-3)
    triplet_weight: float = setting(1.0, "The triplet term's weight in combination.", 0)
    fisher_weight: float = setting(0.1, "The Fisher term's weight in combination.", 0)

    @property
    def loss_options(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in LOSSES[self.loss].options}

    @property
    def proxies_per_class(self) -> int:
        return {"none": 0, "one": 1, "many": self.proxies}[LOSSES[self.loss].proxies]


@dataclass(frozen=True, kw_only=True)
class TrainingSettings(Settings):
    TITLE = "Training"

    optimizer: Literal["adamw", "sgd", "rmsprop"] = setting("adamw", "The optimiser.")
    learning_rate: float | None = setting(
        None, f"The network's learning rate, or its peak under cosine. {_planned('3e-4')}", 1e-12
    )
    proxy_learning_rate: float = setting(1e-2, "The proxies' learning rate.", 1e-12)
    schedule: Literal["cosine", "constant"] = setting(
        "cosine", "The learning rate's schedule. cosine warms up for a tenth of the steps."
    )
    momentum: float = setting(0.99, "SGD's momentum.", 0, 1)
    weight_decay: float = setting(0.01, "AdamW's weight decay.", 0)
    epochs: int | None = setting(None, f"The most epochs to train. {_planned(20)}", 1)
    steps: int | None = setting(
        None,
        "Where --epochs is empty: train each network for about this many steps.",
        1,
    )
    batch_size: int = setting(16, "Chips per step.", 2)
    keep: Literal["last", "best_loss", "best_accuracy"] = setting(
        "last", "Which epoch becomes the model. The best is judged on the validation chips."
    )
    merge_validation: float | None = setting(
        None,
        f"In this last share of the epochs, the validation chips are trained on too. {_planned(0)}",
        0,
        0.9,
    )
    refit_head: Literal["auto", "on", "off"] = setting(
        "auto",
        "After training, solve the last layer again by logistic regression, on all the chips at once. It "
        "needs --loss=cross_entropy. auto is on with --planning and --keep=last.",
    )
    patience: int = setting(0, "Stop after this many epochs with no new best. 0 never stops early.", 0)
    sampling: Literal["sqrt", "natural"] = setting(
        "sqrt", "sqrt draws each chip with weight 1/sqrt(class size). natural draws each once an epoch."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.merge_validation and self.keep != "last":
            raise InputError(
                "--merge_validation leaves no chips to choose an epoch by; set it to 0, or pass --keep=last"
            )
        if self.patience and self.keep == "last":
            raise InputError("--patience needs a score to watch; pass --keep=best_loss or best_accuracy")

    def steps_in_an_epoch(self, chips: int) -> int:
        return math.ceil(chips / self.batch_size)


@dataclass(frozen=True, kw_only=True)
class AugmentationSettings(Settings):
    TITLE = "Augmentation"

    flips: Literal["auto", "none", "horizontal", "vertical", "both"] = setting(
        "auto",
        "Random flips in training. auto is both for a strip or without --planning. An unturned chip is "
        "otherwise flipped only along the radar's track.",
    )
    rotation: float | None = setting(
        None,
        "The largest random rotation, in degrees. Empty: 10 for a strip or with --planning, and otherwise "
        "180.",
        0,
        180,
    )
    shift: float | None = setting(
        None, f"The largest random shift, as a share of the side. {_planned(0)}", 0, 0.5
    )
    intensity_jitter: float = setting(0.2, "The largest random change of brightness, as a share.", 0, 0.9)
