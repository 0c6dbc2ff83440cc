"""A hull as a rounded box, and the search for the one that covers the most evidence of ship."""

from dataclasses import dataclass

import cv2
import numpy as np

HEADINGS_TRIED = 9
# Bow and stern are often faint, so the ends need this much less evidence than the sides.
END_ALLOWANCE = 0.2


@dataclass(frozen=True)
class HullShape:
    centre: np.ndarray  # (row, column)
    heading: float
    length: float
    beam: float
    squareness: float = 4.0  # the superellipse's exponent: 2 is an ellipse

    @property
    def axes(self) -> tuple[np.ndarray, np.ndarray]:
        """Unit vectors (row, column) forward and abeam."""
        sin, cos = np.sin(self.heading), np.cos(self.heading)
        return np.array([sin, cos]), np.array([cos, -sin])

    def draw(self, shape: tuple[int, ...]) -> np.ndarray:
        rows, columns = (
            np.arange(size, dtype=np.float32) - np.float32(at)
            for size, at in zip(shape, self.centre, strict=True)
        )
        along, across = (
            np.abs(np.add.outer(rows * float(2 * axis[0] / size), columns * float(2 * axis[1] / size)))
            for axis, size in zip(self.axes, (self.length, self.beam), strict=True)
        )
        mask = (along <= 1) & (across <= 1)
        mask[mask] = along[mask] ** self.squareness + across[mask] ** self.squareness <= 1
        return mask


def shape_of(mask: np.ndarray) -> HullShape:
    """The box with the mask's own centre and second moments."""
    moments = cv2.moments(mask.view(np.uint8), binaryImage=True)
    area = moments["m00"]
    covariance = np.array([[moments["mu02"], moments["mu11"]], [moments["mu11"], moments["mu20"]]]) / area
    variances, directions = np.linalg.eigh(covariance)
    beam, length = np.sqrt(12 * np.maximum(variances, 0) + 1)
    centre = np.array([moments["m01"], moments["m10"]]) / area
    return HullShape(centre, float(np.arctan2(*directions[:, 1])), length, beam)


def fit_shape(evidence: np.ndarray, guess: HullShape) -> HullShape:
    """`evidence` is positive on the ship and negative on the sea, so a box does not follow a streak."""
    swing = min(0.7, 1.2 * guess.beam / guess.length)
    headings = guess.heading + np.linspace(-swing, swing, HEADINGS_TRIED)
    fits = [
        _fit_at(evidence, HullShape(guess.centre, heading, guess.length, guess.beam)) for heading in headings
    ]
    _, best_shape = max(fits, key=lambda fit: fit[0])
    return best_shape


def _fit_at(evidence: np.ndarray, guess: HullShape) -> tuple[float, HullShape]:
    """The evidence that the best box at this heading covers, and that box."""
    forward, abeam = guess.axes
    ahead, aside = int(0.75 * guess.length + 4), int(guess.beam + 4)
    corner = guess.centre - ahead * forward - aside * abeam
    turned = cv2.warpAffine(
        evidence,
        np.column_stack([forward, abeam, corner])[::-1].copy(),
        (2 * ahead + 1, 2 * aside + 1),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderValue=-1,
    )
    along = slice(int(ahead - 0.35 * guess.length), int(ahead + 0.35 * guess.length) + 1)
    across = _best_stretch(turned[:, along].sum(axis=1))
    along = _best_stretch(turned[across].sum(axis=0))
    across = _best_stretch(turned[:, along].sum(axis=1))
    covered = float(turned[across, along].sum())
    beam = across.stop - across.start
    keel = turned[across.start + beam // 4 : across.stop - beam // 4]
    along = _best_stretch(keel.sum(axis=0) / len(keel) + END_ALLOWANCE)
    centre = (
        corner + (forward * (along.start + along.stop - 1) + abeam * (across.start + across.stop - 1)) / 2
    )
    return covered, HullShape(centre, guess.heading, along.stop - along.start, beam)


def _best_stretch(profile: np.ndarray) -> slice:
    """The run of neighbouring entries with the largest sum."""
    after = profile.cumsum()
    before = after - profile
    last = int((after - np.minimum.accumulate(before)).argmax())
    return slice(int(before[: last + 1].argmin()), last + 1)
