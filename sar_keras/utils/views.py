"""A view is one way to show a chip to a network, such as a strip along the hull or the unturned square.

A prepared chip is one array, which holds all its views side by side, with zeros below the shorter ones.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Panel:
    """Where one view lies in a prepared chip."""

    rows: int
    columns: int
    left: int = 0

    @property
    def right(self) -> int:
        return self.left + self.columns

    def cut(self, images: np.ndarray) -> np.ndarray:
        """From a batch of prepared chips. The result shares their memory."""
        return images[:, : self.rows, self.left : self.right]


def shape_holding(panels: Sequence[Panel]) -> tuple[int, int]:
    """The rows and columns of a prepared chip."""
    return max(panel.rows for panel in panels), max(panel.right for panel in panels)
