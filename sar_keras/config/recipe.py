"""Everything that decides a run."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, Self

from sar_keras.config.catalogue import VOTERS
from sar_keras.config.command_line import flags_in
from sar_keras.config.options import SplitOptions
from sar_keras.config.recipe_groups import (
    AugmentationSettings,
    LossSettings,
    NetworkSettings,
    TrainingSettings,
    ViewSettings,
    VoteSettings,
)
from sar_keras.config.settings import setting
from sar_keras.errors import InputError, name_some


# A dataclass lists the fields of its last base first, so --help and flags.cfg go from right to left here.
@dataclass(frozen=True, kw_only=True)
class Recipe(
    AugmentationSettings,
    TrainingSettings,
    LossSettings,
    VoteSettings,
    NetworkSettings,
    ViewSettings,
    SplitOptions,
):
    """A run's settings, from all the groups. Each is a flag of `train`, and `--help` explains them.

    Those that default to None or auto are open: each run fills them in from its training chips.

    Example:
        recipe = Recipe(backbone="vgg16", head="dense", epochs=30)
    """

    TITLE = "The plan"

    planning: Literal["auto", "on", "off"] = setting(
        "auto",
        "Whether the settings that are left empty are planned from measurements of the training chips, or "
        "get fixed values. auto is on with --head=ship, and otherwise off.",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, side in (("image_size", self.image_size), ("strip_width", self.strip_width)):
            if side and side < self.min_side:
                raise InputError(f"{self.backbone} needs --{name}={self.min_side} or more; got {side}")
        if self.refit_head == "on" and self.loss != "cross_entropy":
            raise InputError(f"--refit_head=on needs --loss=cross_entropy; with {self.loss} leave it out")
        # Stored flags.cfg files have --probes=1 whatever their head.
        if self.probing == "auto" and self.head != "ship" and self.probes not in ((), (1.0,)):
            raise InputError(
                f"--probes needs --head=ship or --probing=on; with --head={self.head} pass that, or --probes="
            )

    @property
    def is_planned(self) -> bool:
        return self._is_on(self.planning)

    @property
    def allows_probes(self) -> bool:
        return self._is_on(self.probing)

    @property
    def used_probes(self) -> tuple[float, ...]:
        return self.probes if self.allows_probes else ()

    @property
    def used_voters(self) -> tuple[str, ...]:
        """--voters. An auto that stays here is for the plan to fill in."""
        is_left_to_plan = self.is_planned and not self.used_probes
        return tuple(name for name in self.voters if name != "auto" or is_left_to_plan)

    @property
    def all_weights(self) -> list[str]:
        """--weights, and the starting weights of any voter that has its own."""
        own = (VOTERS[name].settings.get("weights", self.weights) for name in self.voters if name != "auto")
        return [self.weights, *own]

    def with_keywords(self, flagfile: Path | str | None, settings: Mapping[str, Any]) -> Self:
        """A copy with the flagfile's settings, and then these."""
        if unknown := sorted(settings.keys() - self.to_dict().keys()):
            raise InputError(f"there is no setting {name_some(unknown)}; train --help lists them")
        return replace(self, **(flags_in(flagfile, type(self)) if flagfile else {}) | dict(settings))

    def filled(self, values: Mapping[str, Any]) -> Self:
        """A copy in which the settings that are still open have these values."""
        still_open = {name: value for name, value in values.items() if getattr(self, name) in (None, "auto")}
        return replace(self, **still_open)

    def _is_on(self, switch: str) -> bool:
        return switch == "on" or (switch == "auto" and self.head == "ship")
