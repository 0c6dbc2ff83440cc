"""run.json: what a run was trained on, and how."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np

import sar_keras
from sar_keras.chips.names import channel_of
from sar_keras.chips.records import ChipRecord
from sar_keras.chips.splits import PARTS, Split, hold_out
from sar_keras.chips.survey import Survey
from sar_keras.config.options import VALIDATION_SHARE, ReadOptions
from sar_keras.config.recipe import Recipe
from sar_keras.preparation import PreparationSpec
from sar_keras.preparation.grain import GrainModel
from sar_keras.preparation.measuring import Measurements
from sar_keras.preparation.planning import plan_run

FORMAT_VERSION = 5
SEEN = ("train", "validation")
Options = TypeVar("Options", bound=ReadOptions)


@dataclass(frozen=True)
class RunDescription:
    asked: Recipe  # as the user gave it
    recipe: Recipe  # with its open settings filled in
    classes: list[str]
    spec: PreparationSpec
    chips: list[dict[str, Any]] = field(repr=False)  # as `list_chips` gives them
    split_kind: str  # as in `Split`
    measured: Measurements | None = None  # None before format 4
    grain: GrainModel | None = field(default=None, repr=False)  # None before format 4
    enrolled: list[str] = field(default_factory=list)  # the last of `classes`, added after training
    corrections: list[dict[str, str]] = field(default_factory=list, repr=False)  # as in `Listing`
    format_version: int = FORMAT_VERSION

    @classmethod
    def planned(
        cls, asked: Recipe, chips: list[dict[str, Any]], split_kind: str, measured: Measurements
    ) -> Self:
        recipe, spec = plan_run(asked, measured, sum(chip["split"] in SEEN for chip in chips))
        return cls(
            asked, recipe, sorted({chip["label"] for chip in chips}), spec, chips, split_kind, measured
        )

    @property
    def largest_class(self) -> str:
        return max(self.classes, key=Counter(record.label for record in self.records("train")).__getitem__)

    @cached_property
    def is_simulated(self) -> bool:
        """Whether any chip that it learnt from or was scored on is."""
        return self.recipe.simulate or any(
            self.chips[index].get("simulated") for index in self.indices(*PARTS)
        )

    @property
    def polarisations(self) -> list[list[str]]:
        """The distinct `Chip.polarisations` of its training chips. Empty before format 5."""
        return self.measured.polarisations if self.measured else []

    @property
    def channels(self) -> tuple[str, ...]:
        """What each of its bands is: co or cross. Empty unless all its training chips agree on that."""
        distinct = {tuple(map(channel_of, bands)) for bands in self.polarisations}
        is_usual = len(distinct) == 1 and distinct <= {("co",), ("cross",), ("co", "cross")}
        return distinct.pop() if is_usual else ()

    @cached_property
    def learnt(self) -> list[ChipRecord]:
        """The chips whose features the model keeps, in their order there."""
        return self.records(*SEEN) if self.recipe.merge_validation else self.records("train")

    @cached_property
    def held_out(self) -> np.ndarray:
        """A mask of the training and validation chips: those that calibrate the model."""
        held = np.isin(self.indices(*SEEN), self.indices("validation"))
        if held.any() or not self.recipe.merge_validation or self.recipe.validation_fraction is not None:
            return held
        # They are learnt from in the end, so even a run that trains on every chip can spare some for a while.
        random = np.random.default_rng(self.recipe.seed)
        return hold_out(self.targets(*SEEN), self.groups(*SEEN), VALIDATION_SHARE, random)

    def indices(self, *parts: str) -> list[int]:
        return [index for index, chip in enumerate(self.chips) if chip["split"] in parts]

    def records(self, *parts: str) -> list[ChipRecord]:
        """Names and labels only: the files may be on another machine."""
        chips = (self.chips[index] for index in self.indices(*parts))
        return [ChipRecord(Path(chip["path"]), chip["path"], chip["label"]) for chip in chips]

    def targets(self, *parts: str) -> np.ndarray:
        return self.targets_of(self.records(*parts))

    def targets_of(self, records: Sequence[ChipRecord]) -> np.ndarray:
        return np.array([self.classes.index(record.label) for record in records], int)

    def groups(self, *parts: str) -> np.ndarray:
        return np.array([self.chips[index]["group"] for index in self.indices(*parts)], int)

    def options_with(self, kind: type[Options], overrides: Mapping[str, Any]) -> Options:
        """The options that the run was trained with, for other chips."""
        # A class that was large enough to learn is scored however few chips it has now.
        own = vars(self.recipe) | {"min_class_size": 0, "corrections": ""}
        if not overrides.keys() & {"band", "polarisation"}:
            own["run_channels"] = self.channels
        return replace(kind.pick(own), **overrides)

    def with_spacing(self, options: ReadOptions) -> Self:
        """`--pixel_spacing` is that of the chips that state none, so also of a run whose chips did not."""
        return replace(self, spec=replace(self.spec, spacing=self.spec.spacing or options.stated_spacing))

    def to_json(self) -> dict[str, Any]:
        asked = self.asked.to_dict()
        return {
            "format_version": FORMAT_VERSION,
            "written_by": sar_keras.__version__,
            "classes": self.classes,
            "enrolled": self.enrolled,
            "corrections": self.corrections,
            "split": self.split_kind,
            "preparation": asdict(self.spec),
            "recipe": asked,
            "infers_scale": self.recipe.infers_scale,
            "plan": {name: value for name, value in self.recipe.to_dict().items() if value != asked[name]},
            "measured": self.measured and asdict(self.measured),
            "chips": self.chips,
            "grain": self.grain and asdict(self.grain),
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        if stored["format_version"] < 4:
            stored = _migrated(stored)
        infers_scale = stored["format_version"] >= 5 and stored["infers_scale"]
        return cls(
            Recipe(**stored["recipe"], infers_scale=infers_scale),
            Recipe(**stored["recipe"] | stored["plan"], infers_scale=infers_scale),
            stored["classes"],
            PreparationSpec.from_json(stored["preparation"]),
            stored["chips"],
            stored["split"],
            stored["measured"] and Measurements.from_json(stored["measured"]),
            stored["grain"] and GrainModel(**stored["grain"]),
            stored["enrolled"],
            stored["corrections"],
            stored["format_version"],
        )


def _migrated(stored: dict[str, Any]) -> dict[str, Any]:
    """Formats 1 to 3, with what they left unsaid."""
    recipe = (
        {"strip_width": 0}
        | stored["recipe"]
        | {"sea": "keep", "exponent": 1, "stages": 1, "merge_validation": 0, "flip_views": "all"}
    )
    if recipe["polarisation"] == "co":
        recipe["polarisation"] = "each"  # file names were not read
    if recipe["head"] != "ship":
        recipe.pop("probes", None)  # they were ignored
    return (
        {"enrolled": [], "corrections": []}
        | stored
        | {"recipe": recipe, "plan": {}, "split": recipe["group_by"], "grain": None, "measured": None}
    )


def list_chips(survey: Survey, split: Split) -> list[dict[str, Any]]:
    return [
        {
            "path": chip.record.name,
            "label": chip.record.label,
            "group": int(group),
            "split": part,
            "checksum": chip.checksum,
            "spacing": list(chip.spacing or []),
        }
        | ({"simulated": True} if chip.is_simulated else {})
        for chip, group, part in zip(survey.chips, split.groups, split.parts, strict=True)
    ]
