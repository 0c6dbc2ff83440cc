"""What a file of boxes says of one image, whatever its format."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from sar_keras.errors import InputError
from sar_keras.utils.tables import parse_number

DEFAULT_LABEL = "Ship"


@dataclass(frozen=True)
class Box:
    """Its edges, in pixels from the image's top left corner."""

    top: float
    left: float
    bottom: float
    right: float
    label: str = DEFAULT_LABEL

    @property
    def side(self) -> int:
        """The longer one, in whole pixels."""
        return round(max(self.bottom - self.top, self.right - self.left))

    @property
    def centre(self) -> np.ndarray:
        """As a row and column, which count from the first pixel's middle."""
        return np.array([self.top + self.bottom, self.left + self.right]) / 2 - 0.5


@dataclass(frozen=True)
class Annotation:
    file: Path  # that states it
    image: str  # as that file names it
    boxes: list[Box] = field(default_factory=list)
    is_relative: bool = False  # whether the boxes are in shares of the image's sides
    size: tuple[float, float] | None = None  # the rows and columns that the file takes the image to have
    scene: str = ""  # of which the image is a tile
    split: str = ""


def numbers_in(cells: Any, place: str) -> list[float]:
    """`place` names the file, and where in it they are."""
    try:
        numbers = [parse_number(str(cell).strip()) for cell in cells]
    except (TypeError, ValueError):
        numbers = []
    if not (numbers and np.isfinite(numbers).all()):
        raise InputError(f"{place}: needs a number for each coordinate, and has {cells}; correct it")
    return numbers


def box_round(xs: list[float], ys: list[float], label: str, place: str) -> Box:
    """The upright box that holds these corners."""
    if min(xs) == max(xs) and min(ys) == max(ys):
        raise InputError(f"{place}: a box has no size; correct or remove it")
    return Box(min(ys), min(xs), max(ys), max(xs), label.strip() or DEFAULT_LABEL)
