"""Paper 1's baseline, as we read its short description: keep the band that the hull lies in."""

import numpy as np

from sar_keras.sidelobe.otsu import binary_map
from sar_keras.sidelobe.outline import Outline

ANGLES = np.radians(np.arange(0, 180, 1.5))
# The band ends where the projection falls to this share of its peak.
EDGE_SHARE = 0.25


def radon_outline(relative: np.ndarray) -> Outline:
    bright = binary_map(relative)
    rows, columns = np.nonzero(bright.mask)
    reach = np.hypot(*relative.shape)

    def offsets(angle: float) -> np.ndarray:
        return (rows * np.cos(angle) + columns * np.sin(angle) + reach).astype(np.intp)

    sinogram = np.stack([np.bincount(offsets(angle), minlength=int(2 * reach) + 1) for angle in ANGLES])
    # Along the hull the projection is most concentrated. Its single highest bin would follow a thin streak.
    heading = int((sinogram.astype(np.float64) ** 2).sum(axis=1).argmax())
    projection = np.convolve(sinogram[heading], np.ones(3) / 3, "same")
    peak = int(projection.argmax())
    is_high = projection >= EDGE_SHARE * projection[peak]
    # Neighbouring high bins share a number, so the band is those with the peak's.
    run_numbers = np.cumsum(~is_high)
    band = is_high & (run_numbers == run_numbers[peak])
    in_band = band[offsets(ANGLES[heading])]
    mask = np.zeros(relative.shape, bool)
    mask[rows[in_band], columns[in_band]] = True
    stages = {"Radon domain": sinogram[:, sinogram.any(axis=0)], "sidelobes": bright.mask ^ mask}
    return Outline(mask, bright.stages | stages, bright.adaptations)
