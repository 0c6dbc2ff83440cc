"""Everything that decides a run."""

from dataclasses import dataclass, replace
from typing import Any, Literal, Self

from sar_keras.config.catalogue import BACKBONES, LOSSES
from sar_keras.config.options import SplitOptions
from sar_keras.config.settings import setting
from sar_keras.errors import InputError

MAX_NETWORKS = 20


PLANNED = "Empty: planned from the chips; with another --head than ship,"


@dataclass(frozen=True, kw_only=True)
class Recipe(SplitOptions):
    """A run's settings. Each is a flag of `train`, and `--help` explains them.

    Those that default to None or auto are open: each run plans them from its training chips.

    Example:
        recipe = Recipe(backbone="vgg16", head="dense", epochs=30)
    """

    suppression: Literal["none", "maxmedian", "radon", "hull"] = setting("none", "Sidelobe suppression.")
    crop: int | None = setting(
        None,
        f"Central pixels kept; widened if it would cut a fifth of the ships. 0 keeps whole chips. "
        f"{PLANNED} 256.",
        0,
    )
    image_size: int | None = setting(
        None, f"Length of the network's input, in pixels. {PLANNED} 128.", 32, 1024
    )
    strip_width: int | None = setting(
        None,
        "Turn each chip to its hull's axis, and keep a strip this many input pixels wide. 0 keeps the "
        f"square, unturned. {PLANNED} 0.",
        0,
        1024,
    )
    fixed_scale: float | None = setting(
        None, "For calibrated data: the amplitude that becomes white. Empty: each chip's own.", 1e-30
    )
    sea: Literal["auto", "flat", "keep"] = setting(
        "auto",
        "flat replaces plain sea and padding by one grey, which hides how a chip was cut. keep pads with "
        "black. auto is flat, unless the sea is black already.",
    )
    exponent: float | None = setting(None, f"The power that compresses the grey scale. {PLANNED} 1.", 0.1, 1)

    backbone: str = setting("resnet18", "The base network.", choices=BACKBONES)
    weights: str = setting(
        "imagenet",
        "imagenet, none, a trained run's folder, a huggingface.co name, or a .safetensors or .h5 file.",
    )
    stem: Literal["stock", "three_conv"] = setting("stock", "ResNet18's first layer.")
    simam: bool = setting(False, "SimAM attention in each of ResNet18's blocks.")
    simam_lambda: float = setting(0.1, "SimAM's regulariser.", 1e-12)
    freeze_base: bool = setting(False, "Train only the head (transfer learning).")
    head: Literal["ship", "pooled", "dense"] = setting(
        "ship", "Pooling weighted to the ship; average pooling; or flatten, dense and dropout."
    )
    stages: int | None = setting(
        None, "With --head=ship: how many of the last stages are pooled. Empty: 3.", 1, 5
    )
    members: tuple[float, ...] = setting(
        (1.0,), "The networks that are trained and then vote, each as its share of --image_size.", 0.1, 1
    )
    probes: tuple[float, ...] = setting(
        (1.0,), "With --head=ship: frozen networks that also vote, each as its share of --image_size.", 0.1, 1
    )
    dense_units: int = setting(32, "Width of the dense head.", 1)
    dropout: float = setting(0.5, "Dropout of the dense head.", 0, 0.99)
    flip_averaging: bool = setting(
        True, "Give a chip and its mirror images one answer, as --flip_views says."
    )
    flip_views: Literal["auto", "one", "all"] = setting(
        "auto",
        "all averages a chip's four flips. one turns it to a standard flip, in a quarter of the time. "
        "auto is one, unless the validation chips gain from all; with another --head than ship, all.",
    )

    loss: str = setting("cross_entropy", "What training minimises.", choices=LOSSES)
    label_smoothing: float = setting(0.1, "Smoothing of cross-entropy's targets.", 0, 0.99)
    embedding_size: int = setting(64, "Length of the embedding under a metric loss.", 2)
    proxies: int = setting(10, "Proxies a class (K). proxy_nca always has one.", 1)
    circle_weight: float = setting(0.2, "Circle's share of softtriple_circle.", 0, 1)
    circle_margin: float = setting(0.4, "Circle's margin (m).", 0, 1)
    circle_scale: float = setting(80.0, "Circle's scale (g).", 1e-3)
    triplet_weight: float = setting(1.0, "The triplet term's weight in combination.", 0)
    fisher_weight: float = setting(0.1, "The Fisher term's weight in combination.", 0)

    optimizer: Literal["adamw", "sgd", "rmsprop"] = setting("adamw", "The optimiser.")
    learning_rate: float | None = setting(
        None, f"The network's rate; under cosine, its peak. {PLANNED} 3e-4.", 1e-12
    )
    proxy_learning_rate: float = setting(1e-2, "The proxies' learning rate.", 1e-12)
    schedule: Literal["cosine", "constant"] = setting("cosine", "cosine warms up for a tenth of the steps.")
    momentum: float = setting(0.99, "SGD's momentum.", 0, 1)
    weight_decay: float = setting(0.01, "AdamW's decay.", 0)
    epochs: int | None = setting(None, f"The most epochs to train. {PLANNED} 20.", 1)
    batch_size: int = setting(16, "Chips a step.", 2)
    keep: Literal["last", "best_loss", "best_accuracy"] = setting(
        "last", "Which epoch becomes the model, judged on validation chips."
    )
    merge_validation: float | None = setting(
        None,
        f"The last share of the epochs, in which validation chips are trained on too. {PLANNED} 0.",
        0,
        0.9,
    )
    patience: int = setting(0, "Stop after this many epochs with no new best. 0 never stops early.", 0)
    sampling: Literal["sqrt", "natural"] = setting("sqrt", "sqrt draws with weight 1/sqrt(class size).")
    flips: Literal["none", "horizontal", "both"] = setting("both", "Random flips in training.")
    rotation: float | None = setting(
        None,
        "The largest random rotation, in degrees. Empty: 10 for a strip or --head=ship, else 180.",
        0,
        180,
    )
    shift: float | None = setting(
        None, f"The largest random shift, as a share of the side. {PLANNED} 0.", 0, 0.5
    )
    intensity_jitter: float = setting(0.2, "The largest random change of brightness, as a share.", 0, 0.9)

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("image_size", "strip_width"):
            if 0 < (side := getattr(self, name) or 0) < self.min_side:
                raise InputError(f"{self.backbone} needs --{name}={self.min_side} or more; got {side}")
        if not 1 <= len(self.members) <= MAX_NETWORKS - len(self.probes):
            raise InputError(f"--members needs one network or more, and with --probes {MAX_NETWORKS} at most")
        if self.head != "ship" and self.probes not in ((), Recipe.probes):
            raise InputError(f"--probes needs --head=ship; with --head={self.head} pass --probes=")
        if "simam" not in self.backbone_options and (self.simam or self.stem != "stock"):
            raise InputError(
                f"the stem and SimAM are parts of resnet18; with {self.backbone} pass --stem=stock --nosimam"
            )
        if 0 < (self.crop or 0) < 8:
            raise InputError(f"--crop must be 0, or 8 pixels or more; got {self.crop}")
        if self.head != "ship" and (self.stages or 1) > 1:
            raise InputError(f"--stages needs --head=ship; with --head={self.head} leave it out")
        if self.merge_validation and self.keep != "last":
            raise InputError(
                "--merge_validation leaves no chips to choose an epoch by; set it to 0, or pass --keep=last"
            )
        if self.patience and self.keep == "last":
            raise InputError("--patience needs a score to watch; pass --keep=best_loss or best_accuracy")

    def filled(self, **values: Any) -> Self:
        """With `values` for those of the settings that are open."""
        return replace(
            self, **{name: value for name, value in values.items() if getattr(self, name) in (None, "auto")}
        )

    @property
    def min_side(self) -> int:
        return BACKBONES[self.backbone].min_side

    @property
    def shallow(self) -> bool:
        """Whether a backbone that can should leave out its last stage."""
        return self.head == "ship"

    @property
    def views(self) -> str:
        """The flips that the networks answer on. While it is `auto`, training has yet to choose."""
        return self.flip_views if self.flip_averaging else "none"

    @property
    def backbone_options(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in BACKBONES[self.backbone].options}

    @property
    def loss_options(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in LOSSES[self.loss].options}

    @property
    def peak_rates(self) -> dict[str, float]:
        has_proxies = LOSSES[self.loss].proxies != "none"
        return {"network": self.learning_rate or 0.0} | (
            {"proxies": self.proxy_learning_rate} if has_proxies else {}
        )

    @property
    def member_seeds(self) -> list[int]:
        """The first is the run's, and the others are far from any study's."""
        return [(self.seed + number * 1_000_003) % 2**30 for number in range(len(self.members))]

    @property
    def probe_shares(self) -> tuple[float, ...]:
        return self.probes if self.head == "ship" else ()
