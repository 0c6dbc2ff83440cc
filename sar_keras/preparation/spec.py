"""How a run's chips are prepared."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

from sar_keras.chips.raster import MAX_PIXELS
from sar_keras.chips.records import Spacing
from sar_keras.errors import InputError
from sar_keras.preparation.strip import MARGIN
from sar_keras.utils.views import Panel, shape_holding


@dataclass(frozen=True, kw_only=True)
class PreparationSpec:
    """Stored in run.json. To prepare chips in a new way, add a field, and migrate stored runs to the old."""

    suppression: str
    window: tuple[int, int]  # the central rows and columns that the network sees, at `spacing`
    spacing: Spacing | None
    image_size: int
    fixed_scale: float | None
    # Above 0, the network sees a strip along the hull, `image_size` long and this wide.
    strip_width: int = 0
    # Without a fixed scale, this share of the brightest pixels becomes white.
    clipped_share: float = 1 / 2048
    # White is at least this share of the peak, since a small ship may have fewer pixels than are clipped.
    least_white: float = 0.01
    bands: int = 1
    speckle_side: int = 8  # of the central square whose speckle is measured
    flat_sea: bool = False
    exponent: float = 1.0
    # Whether a chip is resampled to `spacing` first. If not, its window is cut at its own spacing.
    resamples_first: bool = True
    retries_streaks: bool = True  # as in `sidelobe.suppress`
    # Whether a chip that states the radar's look direction is first mirrored, so that the radar looks right.
    aligns_look: bool = False
    # The views of voters that do not see this one. They have the same spacing and bands.
    other_views: tuple["PreparationSpec", ...] = ()

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        tuples: dict[str, Any] = {
            "window": tuple(stored["window"]),
            "spacing": tuple(stored["spacing"]) if stored["spacing"] else None,
            "other_views": tuple(map(cls.from_json, stored["other_views"])),
        }
        return cls(**stored | tuples)

    @property
    def views(self) -> tuple["PreparationSpec", ...]:
        """This view and the others, from left to right in a prepared chip."""
        return self, *self.other_views

    @property
    def panels(self) -> list[Panel]:
        """Where each of `views` lies in a prepared chip."""
        panels = []
        left = 0
        for view in self.views:
            panels.append(Panel(view.image_size, view.strip_width or view.image_size, left))
            left = panels[-1].right
        return panels

    @property
    def shape(self) -> tuple[int, int, int]:
        """That of a prepared chip."""
        return *shape_holding(self.panels), self.bands

    @property
    def square_side(self) -> int:
        """What the window is resized to: the input itself, or the square that a strip is cut from."""
        return round(MARGIN * self.image_size) if self.strip_width else self.image_size

    @property
    def white_rank(self) -> int:
        """The pixel of this rank, from the brightest, becomes white."""
        return max(1, round(self.clipped_share * self.image_size**2))

    def with_spacing(self, spacing: Spacing | None) -> Self:
        other_views = tuple(view.with_spacing(spacing) for view in self.other_views)
        return replace(self, spacing=spacing, other_views=other_views)

    def zoom(self, spacing: Spacing | None) -> tuple[float, float]:
        """How many of the run's pixels one of a chip's spans. A chip that states no spacing has the run's."""
        if not spacing:
            return 1.0, 1.0
        if not self.spacing:
            raise InputError(
                f"has pixels of {spacing[0]:g} x {spacing[1]:g} m, but the run does not know its own; give "
                "that of its training chips as --pixel_spacing=METRES (in Python, to load_model)"
            )
        zoom = spacing[0] / self.spacing[0], spacing[1] / self.spacing[1]
        window = [side / factor for side, factor in zip(self.window, zoom, strict=True)]
        if min(window) < 2 or math.prod(window) > MAX_PIXELS:
            raise InputError(
                f"its pixel spacing {spacing} is too far from the run's {self.spacing}; check both"
            )
        return zoom

    def window_at(self, spacing: Spacing | None) -> tuple[int, int]:
        """What is cut from a chip: the same stretch of sea whatever its spacing, with a strip's margin."""
        margin = self.square_side / self.image_size
        row_zoom, column_zoom = self.zoom(spacing)
        return round(margin * self.window[0] / row_zoom), round(margin * self.window[1] / column_zoom)

    def describe(self) -> str:
        rows, columns = self.window
        if self.strip_width:
            parts = [f"{max(rows, columns)} pixels along the hull, at {self.image_size} x {self.strip_width}"]
        else:
            parts = [f"the central {rows} x {columns} pixels, unturned, at {self.image_size} a side"]
        if self.bands > 1:
            parts.append(f"{self.bands} bands")
        if self.flat_sea:
            parts.append("sea flattened")
        if self.exponent != 1:
            parts.append(f"amplitude to the power {self.exponent:g}")
        return "; also ".join([", ".join(parts), *(view.describe() for view in self.other_views)])
