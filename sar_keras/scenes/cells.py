"""The detector's own pixels, called cells: a scene's intensities, averaged over a few of its pixels."""

import math
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from sar_keras.chips.records import Spacing

# A cell is normally two pixels a side.
FINEST_METRES = 4  # finer pixels are averaged into cells of about this size
COARSE_METRES = 15  # a coarser pixel is a cell by itself
# Cells are then blurred by about the size of a boat, within these numbers of cells.
BLUR_METRES = 6.0
MIN_BLUR = 0.5
MAX_BLUR = 1.6
# In an 8-bit picture, sea of about this grey or darker is lost in rounding and compression.
BLACK = 20.0
WHITE = 255.0
ROWS_AT_ONCE = 4


@dataclass(frozen=True)
class CellGrid:
    steps: np.ndarray  # pixels per cell, down and across
    metres: float | None  # a cell's side, if the scene's spacing is known
    is_picture: bool  # 8-bit, so that ships are clipped and the grey scale is not the radar's
    is_keen: bool = False  # whether doubtful shapes are kept, for a run to judge

    @classmethod
    def of(cls, spacing: Spacing | None, is_picture: bool, is_keen: bool = False) -> Self:
        if not spacing:
            return cls(np.array([2, 2]), None, is_picture, is_keen)
        steps = np.array(
            [1 if metres > COARSE_METRES else max(2, round(FINEST_METRES / metres)) for metres in spacing]
        )
        return cls(steps, float(np.mean(steps * spacing)), is_picture, is_keen)

    @property
    def blur(self) -> float:
        return float(np.clip(BLUR_METRES / self.metres, MIN_BLUR, MAX_BLUR)) if self.metres else MAX_BLUR

    @property
    def power(self) -> int:
        """Cells hold amplitude to this power. A picture's grey is compressed already, and stays so."""
        return 1 if self.is_picture else 2

    @property
    def ceiling(self) -> float:
        return WHITE + BLACK if self.is_picture else math.inf

    def in_cells(self, metres: float) -> float:
        """Infinite where the spacing is unknown, so that no limit in metres then holds."""
        return metres / self.metres if self.metres else math.inf

    def reduce(self, amplitudes: np.ndarray) -> np.ndarray:
        """One band's cells. Those with no data are 0."""
        rows, columns = np.array(amplitudes.shape) // self.steps
        cells = np.empty((rows, columns), np.float32)
        # A few rows at a time, which stay in the processor's cache.
        for top in range(0, rows if columns else 0, ROWS_AT_ONCE):
            part = cells[top : top + ROWS_AT_ONCE]
            window = np.s_[top * self.steps[0] : (top + len(part)) * self.steps[0], : columns * self.steps[1]]
            pixels = amplitudes[window].astype(np.float32)
            power = pixels + BLACK if self.is_picture else np.square(pixels, out=pixels)
            cv2.resize(power, part.shape[::-1], part, interpolation=cv2.INTER_AREA)
        return cells

    def to_pixels(self, cells: np.ndarray) -> np.ndarray:
        """For positions whose last axis is (row, column)."""
        return (cells + 0.5) * self.steps - 0.5
