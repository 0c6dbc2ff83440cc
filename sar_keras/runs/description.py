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
from sar_keras.config.options import VALIDATION_SHARE, ReadOptions
from sar_keras.config.recipe import Recipe
from sar_keras.datasets.splits import PARTS, SEEN, Split
from sar_keras.datasets.stratifying import hold_out
from sar_keras.datasets.survey import Survey
from sar_keras.preparation import PreparationSpec
from sar_keras.preparation.measuring import Measurements
from sar_keras.preparation.planning import plan_run
from sar_keras.preparation.speckle_model import SpeckleModel
from sar_keras.preparation.voter_planning import VoterPlan, plan_voters
from sar_keras.runs.migrations import RUN_FORMAT, Allowances, upgrade_run
from sar_keras.utils.views import Panel

Options = TypeVar("Options", bound=ReadOptions)


@dataclass(frozen=True, kw_only=True)
class RunDescription:
    asked: Recipe  # as the user gave it
    recipe: Recipe  # with its open settings filled in
    classes: list[str]
    spec: PreparationSpec
    voters: list[VoterPlan]  # in the order of their features in the model's output
    chips: list[dict[str, Any]] = field(repr=False)  # as `list_chips` gives them
    split_kind: str  # as in `Split`
    measured: Measurements | None = None
    speckle_model: SpeckleModel | None = field(default=None, repr=False)
    enrolled: list[str] = field(default_factory=list)  # the last of `classes`, added after training
    corrections: list[dict[str, str]] = field(default_factory=list, repr=False)  # as in `Listing`
    allowances: Allowances = field(default_factory=Allowances, repr=False, compare=False)

    @classmethod
    def planned(
        cls, asked: Recipe, chips: list[dict[str, Any]], split_kind: str, measured: Measurements
    ) -> Self:
        seen_chips = sum(chip["split"] in SEEN for chip in chips)
        classes = sorted({chip["label"] for chip in chips})
        recipe, spec, voters = plan_voters(
            asked, lambda recipe: plan_run(recipe, measured, seen_chips, len(classes))
        )
        return cls(
            asked=asked,
            recipe=recipe,
            classes=classes,
            spec=spec,
            voters=voters,
            chips=chips,
            split_kind=split_kind,
            measured=measured,
        )

    def describe_plan(self) -> list[str]:
        """A line of what was measured, where that is known, and lines of what follows from it."""
        lines = [f"Measured: {self.measured.describe()}."] if self.measured else []
        frozen = sum(voter.is_frozen for voter in self.voters)
        recipe = self.recipe
        flips = [voter.settings.get("flips", recipe.flips) for voter in self.voters if not voter.is_frozen]
        probes = f" and {frozen} probe(s)" if frozen else ""
        lines.append(
            f"Plan: {self.spec.describe()}; {len(flips)} trained network(s){probes}, up to {recipe.epochs} "
            f"epochs at a learning rate of {recipe.learning_rate:g}, with rotations of up to "
            f"{recipe.rotation:g} degrees. Each network's flips: {', '.join(flips)}."
        )
        if self.spec.aligns_look:
            lines.append("Chips that state their look direction are mirrored so that the radar looks right.")
        return lines

    @property
    def trained_networks(self) -> int:
        return sum(not voter.is_frozen for voter in self.voters)

    @property
    def largest_class(self) -> str:
        counts = Counter(record.label for record in self.records("train"))
        return max(self.classes, key=lambda name: counts[name])

    @cached_property
    def is_simulated(self) -> bool:
        """Whether any chip that it learnt from or was scored on is simulated."""
        return self.recipe.simulate or any(
            self.chips[index].get("simulated") for index in self.indices(*PARTS)
        )

    @property
    def polarisations(self) -> list[list[str]]:
        """The distinct `Chip.polarisations` of its training chips. Empty where they are not known."""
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
        # A run without validation chips holds out 15% until it is calibrated, and then trains on them too.
        random = np.random.default_rng(self.recipe.seed)
        return hold_out(self.targets(*SEEN), self.groups(*SEEN), VALIDATION_SHARE, random)

    @property
    def is_calibrated(self) -> bool:
        return self.recipe.is_cross_validated or bool(self.held_out.any())

    def networks_in(self, classifier: Any) -> dict[Any, Panel]:
        """Each voter's keras.Model, and where its view lies in a prepared chip."""
        return {classifier.get_layer(voter.name): self.spec.panels[voter.view] for voter in self.voters}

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
        """A run whose chips stated no spacing takes `--pixel_spacing` for its own."""
        return replace(self, spec=self.spec.with_spacing(self.spec.spacing or options.stated_spacing))

    def to_json(self) -> dict[str, Any]:
        asked = self.asked.to_dict()
        return {
            "format_version": RUN_FORMAT,
            "written_by": sar_keras.__version__,
            "classes": self.classes,
            "enrolled": self.enrolled,
            "corrections": self.corrections,
            "split": self.split_kind,
            "preparation": asdict(self.spec),
            "voters": [asdict(voter) for voter in self.voters],
            "recipe": asked,
            "infers_scale": self.recipe.infers_scale,
            "plan": {name: value for name, value in self.recipe.to_dict().items() if value != asked[name]},
            "measured": self.measured and asdict(self.measured),
            "chips": self.chips,
            "speckle_model": self.speckle_model and asdict(self.speckle_model),
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        stored, allowances = upgrade_run(stored)
        asked = stored["recipe"] | {"infers_scale": stored["infers_scale"]}
        return cls(
            asked=Recipe(**asked),
            recipe=Recipe(**asked | stored["plan"]),
            classes=stored["classes"],
            spec=PreparationSpec.from_json(stored["preparation"]),
            voters=[VoterPlan(**voter) for voter in stored["voters"]],
            chips=stored["chips"],
            split_kind=stored["split"],
            measured=stored["measured"] and Measurements.from_json(stored["measured"]),
            speckle_model=stored["speckle_model"] and SpeckleModel(**stored["speckle_model"]),
            enrolled=stored["enrolled"],
            corrections=stored["corrections"],
            allowances=allowances,
        )


def list_chips(survey: Survey, split: Split) -> list[dict[str, Any]]:
    entries = []
    for chip, group, part in zip(survey.chips, split.groups, split.parts, strict=True):
        entry = {
            "path": chip.record.name,
            "label": chip.record.label,
            "group": int(group),
            "split": part,
            "checksum": chip.checksum,
            "spacing": list(chip.spacing or []),
        }
        if chip.is_simulated:
            entry["simulated"] = True
        entries.append(entry)
    return entries
