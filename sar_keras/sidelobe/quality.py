"""Paper 1's three indicators of a mask's quality (Eq. 14-16)."""

from dataclasses import dataclass

import cv2
import numpy as np
import skimage


@dataclass(frozen=True)
class Quality:
    uniformity: float  # UR: 1 where mask and rest are each of one grey
    contrast: float  # DR: the gap between their means, as a share of the chip's range
    complexity: float  # C: 1 for a disc, more for a ragged or scattered mask


def measure_quality(chip: np.ndarray, mask: np.ndarray) -> Quality:
    """`chip` is the original. The perimeter is Crofton's estimate over four directions."""
    mask = np.asarray(mask, bool)
    if mask.all() or not mask.any():
        raise ValueError("the mask must hold some of the chip's pixels, but not all")
    grey = np.asarray(chip, np.float64)
    regions = grey[mask], grey[~mask]
    scatter = sum(region.var() * region.size / np.ptp(region) ** 2 for region in regions if np.ptp(region))
    gap = abs(regions[0].mean() - regions[1].mean())
    left, top, width, height = cv2.boundingRect(mask.astype(np.uint8))
    perimeter = skimage.measure.perimeter_crofton(mask[top : top + height, left : left + width], 4)
    return Quality(
        uniformity=float(1 - scatter / grey.size),
        contrast=float(gap / np.ptp(grey)) if gap else 0.0,
        complexity=float(perimeter**2 / (4 * np.pi * regions[0].size)),
    )
