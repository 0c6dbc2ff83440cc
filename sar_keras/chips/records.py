"""What is known about a chip before its pixels are read."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np

Part = Literal["train", "validation", "test"]
# Metres from one row to the next, and from one column to the next.
Spacing = tuple[float, float]


@dataclass(frozen=True)
class ChipRecord:
    path: Path
    name: str = ""  # the path within its dataset
    label: str = ""
    mmsis: tuple[str, ...] = ()
    group: str = ""  # a manifest's own grouping
    scene: str = ""
    part: Part | None = None  # where the dataset itself puts the chip
    bands: tuple[int, ...] = ()  # where the layout knows them: the amplitude, or real and imaginary
    polarisation: str = ""  # of those bands
    spacing: Spacing | None = None
    cross: "ChipRecord | None" = None  # the cross-polarised band, where both are read
    problem: str = ""  # why it cannot be read as asked, where the layout knows
    # A chip that is given as an array. Its `path` is then only what messages call it.
    pixels: np.ndarray | None = field(default=None, compare=False, repr=False)
