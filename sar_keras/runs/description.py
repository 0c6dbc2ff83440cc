"""run.json: what a run was trained on, and how."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, Self, TypeVar

import sar_keras
from sar_keras.errors import InputError
from sar_keras.preparation import PreparationSpec
from sar_keras.recipe import ReadOptions, Recipe

FORMAT_VERSION = 1
Options = TypeVar("Options", bound=ReadOptions)


@dataclass(frozen=True)
class RunDescription:
    recipe: Recipe
    classes: list[str]
    largest_class: str  # of the training chips
    spec: PreparationSpec
    chips: list[dict[str, Any]]  # path, label, group, split, checksum and spacing of each

    def options_with(self, kind: type[Options], overrides: Mapping[str, Any]) -> Options:
        """The options that the run was trained with, for other chips."""
        if overrides.get("pixel_spacing") and not self.spec.spacing:
            raise InputError("the run does not know its own pixel spacing; train it with --pixel_spacing")
        # A class that was large enough to learn is scored however few chips it has now.
        return replace(kind.pick(self.recipe.to_dict() | {"min_class_size": 0}), **overrides)

    def to_json(self) -> dict[str, Any]:
        return {
            "format_version": FORMAT_VERSION,
            "written_by": sar_keras.__version__,
            "classes": self.classes,
            "largest_class": self.largest_class,
            "preparation": asdict(self.spec),
            "recipe": self.recipe.to_dict(),
            "chips": self.chips,
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        spec = PreparationSpec.from_json(stored["preparation"])
        return cls(
            Recipe(**stored["recipe"]), stored["classes"], stored["largest_class"], spec, stored["chips"]
        )
