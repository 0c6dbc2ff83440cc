"""run.json: what a run was trained on, and how."""

from dataclasses import asdict, dataclass
from typing import Any, Self

import sar_keras
from sar_keras.preparation import PreparationSpec
from sar_keras.recipe import Recipe

FORMAT_VERSION = 1


@dataclass(frozen=True)
class RunDescription:
    recipe: Recipe
    classes: list[str]
    largest_class: str  # of the training chips
    spec: PreparationSpec
    chips: list[dict[str, Any]]  # path, label, group, split, checksum and spacing of each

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
