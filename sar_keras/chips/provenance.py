"""The metadata that we write into a TIFF: whether it was cut or simulated, and how."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self, get_args

from sar_keras.chips.look import Look

SCALE = "SAR_KERAS_SCALE"
SIMULATED = "SAR_KERAS_SIMULATED"
LOOK = "SAR_KERAS_LOOK"
BOX = "SAR_KERAS_BOX"
CUT_WITH = "SAR_KERAS_CUT_WITH_"
SCENE_FLAGS = ("input_scale", "band", "nodata", "pixel_spacing")


@dataclass(frozen=True)
class Provenance:
    is_cut: bool = False  # if `cut` wrote it, it holds amplitudes
    is_simulated: bool = False
    scene_flags: Mapping[str, str] = field(default_factory=dict)  # how `cut` read its scene
    look: Look | None = None
    box_side: int = 0  # in pixels: the longer side of the box that it was cut by

    @classmethod
    def from_tags(cls, tags: Mapping[str, str]) -> Self:
        flags = {name: tags[tag] for name in SCENE_FLAGS if (tag := CUT_WITH + name.upper()) in tags}
        look = next((look for look in get_args(Look) if look == tags.get(LOOK)), None)
        box_side = int(side) if (side := tags.get(BOX, "")).isdecimal() else 0
        return cls(tags.get(SCALE) == "amplitude", SIMULATED in tags, flags, look, box_side)

    def to_tags(self) -> dict[str, str]:
        tags = {CUT_WITH + name.upper(): value for name, value in self.scene_flags.items()}
        if self.is_cut:
            tags[SCALE] = "amplitude"
        if self.is_simulated:
            tags[SIMULATED] = "true"
        if self.look:
            tags[LOOK] = self.look
        if self.box_side:
            tags[BOX] = str(self.box_side)
        return tags
