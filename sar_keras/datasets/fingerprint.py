"""A chip's speckle as a short fingerprint, by which its copies and other crops are recognised."""

import hashlib
from dataclasses import dataclass

import cv2
import numpy as np

from sar_keras.chips.ship_search import locate_ship
from sar_keras.datasets.signature import signature

LANDMARKS = 48  # bright points, each described by the speckle round it
REACH = 8  # a landmark describes the pixels this near to it
BITS = 256
# Runs store fingerprints, so this pattern is part of their format. The odd stride scatters each
# stretch of bits over the whole patch.
_ROWS, _COLUMNS = (axis - REACH for axis in np.divmod(np.arange(BITS) * 101 % BITS, 2 * REACH))


@dataclass(frozen=True)
class Fingerprint:
    digest: str  # equal for equal pixels, whatever the format, gain, flip or quarter turn
    ship: np.ndarray  # the row and column of the ship's centre, and the chip's shorter side
    positions: np.ndarray  # (landmarks, 2)
    patterns: np.ndarray  # (landmarks, BITS / 8): which nearby pixels exceed their neighbours
    signature: np.ndarray

    @property
    def centre(self) -> np.ndarray:
        return self.ship[:2]

    @property
    def side(self) -> int:
        return int(self.ship[2])


def fingerprint(amplitudes: np.ndarray) -> Fingerprint:
    relative = amplitudes / amplitudes.max()
    root = np.sqrt(relative)
    positions = _peaks(cv2.GaussianBlur(root, (0, 0), 1.2))
    fine_detail = np.pad(root - cv2.blur(root, (3, 3)) > 1e-5, REACH, mode="reflect")
    bits = fine_detail[positions[:, :1] + REACH + _ROWS, positions[:, 1:] + REACH + _COLUMNS]
    # Flat patches (saturated, empty or drawn) look alike in unrelated chips.
    textured = np.flatnonzero(bits.mean(axis=1) > 0.3)[:LANDMARKS]
    return Fingerprint(
        _digest(relative),
        np.array([*_ship_centre(root), min(root.shape)], np.int32),
        positions[textured].astype(np.int32),
        np.packbits(bits[textured], axis=1),
        signature(amplitudes),
    )


def _digest(relative: np.ndarray) -> str:
    levels = (relative * 255 + 0.501).astype(np.int64)
    # The sums along rows and along columns, sorted, survive flips and quarter turns.
    squares = levels * levels
    profiles = sorted(np.sort(squares.sum(axis=axis)).tolist() for axis in (0, 1))
    return hashlib.sha256(str(profiles).encode()).hexdigest()[:32]


def _peaks(smooth: np.ndarray) -> np.ndarray:
    """The brightest local maxima: the ship's own scatterers come first."""
    positions = np.argwhere((smooth == cv2.dilate(smooth, np.ones((5, 5), np.uint8))) & (smooth > 0))
    return positions[np.argsort(-smooth[positions[:, 0], positions[:, 1]], kind="stable")[: 4 * LANDMARKS]]


def _ship_centre(root: np.ndarray) -> tuple[float, float]:
    located = locate_ship(root)
    moments = cv2.moments(root * located.region if located else root)
    area = moments["m00"] or 1
    return moments["m01"] / area, moments["m10"] / area
