"""A chip's speckle in log-polar form, by which its turned, mirrored and rescaled copies are recognised.

In that form a turn shifts the columns and a change of scale shifts the rows, so two chips are compared by
one cross-correlation. Runs store signatures, so these numbers are part of their format.
"""

import cv2
import numpy as np

RINGS = 48
ANGLES = 128
STEP = 2 * np.pi / ANGLES  # between angles, and between the logarithms of the rings' radii
OVERSAMPLING = 3
WORKING_SIDE = 256
# The widths, in cells, of the two Gaussians whose difference is the band-pass filter.
FINE = 0.7
COARSE = 1.4
WHOLE_CHIP_VIEW = 0  # centred on the chip and stretched to a square; it survives resizing to any shape
SHIP_VIEW = 1  # centred on the ship; it survives an uneven crop
VIEWS = 2

_RADII = np.exp(-STEP * np.arange(RINGS * OVERSAMPLING) / OVERSAMPLING)[:, None]
_TURNS = STEP * np.arange(ANGLES * OVERSAMPLING) / OVERSAMPLING
_DOWN = (_RADII * np.sin(_TURNS)).astype("f")
_ACROSS = (_RADII * np.cos(_TURNS)).astype("f")


def signature(amplitudes: np.ndarray) -> np.ndarray:
    """Of shape (VIEWS, RINGS, ANGLES): 1 where a cell is brighter than its surroundings, -1 if darker.

    It is 0 where there is no data.
    """
    small = np.asarray(amplitudes, np.float32)
    if (shrink := WORKING_SIDE / min(small.shape)) < 1:
        small = cv2.resize(
            small, [round(shrink * n) for n in small.shape[::-1]], interpolation=cv2.INTER_AREA
        )
    small = small / (small.max() or 1)
    sample = small[::2, ::2]
    not_black = sample[sample > 0.003]
    sea = float(np.median(not_black)) if not_black.size else 1.0
    # Compression leaves a black border only nearly black.
    has_data = cv2.erode((cv2.blur(small, (5, 5)) > sea / 6).view(np.uint8), np.ones((7, 7), np.uint8))
    # Clipped, so that the sea decides: bright sidelobes ripple alike round different ships.
    levels = np.minimum(small / sea, 3)
    sides = np.array(small.shape)
    whole_chip = _view(levels, has_data, centre=(sides - 1) / 2, reach=sides / 2)
    ship = _view(levels, has_data, centre=_bright_centre(small, sea), reach=np.full(2, min(sides) / 2))
    return np.stack([whole_chip, ship])


def _bright_centre(small: np.ndarray, sea: float) -> np.ndarray:
    """The centroid of the ship, found by mean shift so that it does not depend on the chip's edges."""
    smooth = cv2.GaussianBlur(np.sqrt(small), (0, 0), min(small.shape) / 100) - np.float32(np.sqrt(sea))
    centre = (np.array(small.shape) - 1) / 2
    axes = [np.arange(side, dtype=np.float32) for side in small.shape]
    bright = np.maximum(smooth, 0) ** 4 + np.float32(1e-12)
    for _ in range(6):
        rows, columns = (
            np.exp(-(((axis - float(at)) / (0.42 * min(small.shape))) ** 8)) + np.float32(1e-9)
            for axis, at in zip(axes, centre, strict=True)
        )
        by_row, by_column = rows * (bright @ columns), columns * (rows @ bright)
        centre = np.array([by_row @ axes[0], by_column @ axes[1]]) / by_row.sum()
    return centre


def _view(levels: np.ndarray, has_data: np.ndarray, centre: np.ndarray, reach: np.ndarray) -> np.ndarray:
    rows, columns = float(centre[0]) + float(reach[0]) * _DOWN, float(centre[1]) + float(reach[1]) * _ACROSS
    polar = cv2.remap(levels, columns, rows, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    polar = cv2.resize(polar, (ANGLES, RINGS), interpolation=cv2.INTER_AREA)
    wrapped = np.pad(polar, ((0, 0), (8, 8)), "wrap")
    band = (cv2.GaussianBlur(wrapped, (0, 0), FINE) - cv2.GaussianBlur(wrapped, (0, 0), COARSE))[:, 8:-8]
    # Removes what every chip has: radial lines (hulls and sidelobes) and rings (halos).
    band -= cv2.blur(band, (1, 9))
    band -= band.mean(axis=1, keepdims=True)
    middles = np.s_[OVERSAMPLING // 2 :: OVERSAMPLING, OVERSAMPLING // 2 :: OVERSAMPLING]
    inside = cv2.remap(has_data, columns[middles].copy(), rows[middles].copy(), cv2.INTER_NEAREST)
    return (np.sign(band) * (np.abs(band) > 1e-4) * inside).astype(np.int8)
