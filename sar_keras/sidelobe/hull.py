"""Our method: find the ship against the sea, strip what is thinner than its beam, and fit a hull to it.

The constants were tuned on the first half of SSDD, as tools/benchmark_suppression.py divides it, and on
simulated chips of other seeds than it reports. Levels are those of the square-root image.
"""

from dataclasses import replace

import cv2
import numpy as np

from sar_keras.chips.ship_search import RoughShip, is_flooded, locate_ship
from sar_keras.sidelobe.hull_shape import HullShape, fit_shape, shape_of
from sar_keras.sidelobe.outline import Outline

SHIP_QUANTILE = 0.8  # this quantile of the bright region is the ship's level
CAP = 1.1  # times that level. Brighter scatterers are clipped, or blurring would spread them past the hull.
EDGE_SHARE = 0.52  # of the way from the sea's level to the ship's
EVIDENCE_LIMIT = 0.6
STREAK_SHARE = 0.3  # of the beam: anything thinner is a streak
# A hull's edge is darker than its deck, so the outline lies a little outside the bright part.
LENGTH_GROWTH = 1.05
BEAM_GROWTH = 1.1
MARGIN = 2.0
CLEAR_EVIDENCE = 0.45
ENVELOPE_MARGIN = 3.0
OVERHANG = 0.3  # of the beam
# A scatterer this far over the ship's level lights the sea beside the hull, so the outline lies inside.
GLARE = 1.9
GLARE_MARGIN = -2.0


def hull_outline(relative: np.ndarray) -> Outline:
    root = cv2.sqrt(relative)
    located = locate_ship(root)
    if located is None:
        return Outline(np.zeros(root.shape, bool))
    box = _surroundings(located.region)
    level = float(np.quantile(located.smooth[box][located.region[box]], SHIP_QUANTILE))
    evidence = _evidence(np.minimum(root[box], CAP * level), located, box)
    ship, body, mask = np.zeros((3, *root.shape), bool)
    ship[box] = (evidence > 0) & located.region[box]
    unfitted = Outline(located.region, adaptations=("no hull fits: bright region kept",))
    if is_flooded(located.region) or not ship[box].any():
        return unfitted
    body[box] = _without_streaks(ship[box])
    # A glaring scatterer trails along its column, which is then bright whether or not the hull is there.
    trails = (located.region[box] & (root[box] > GLARE * level)).any(axis=0)
    evidence[:, trails] = np.minimum(evidence[:, trails], 0)
    shape = fit_shape(evidence, shape_of(body[box]))
    if trails.any():
        mask[box] = _tight_outline(shape, evidence.shape)
    else:
        mask[box] = _loose_outline(shape, evidence, body[box])
    if is_flooded(mask):
        return unfitted

    stages = {
        "smoothed": located.smooth,
        "above the sea": located.region,
        "ship": ship,
        "streaks removed": body,
    }
    return Outline(mask, stages, ("threshold raised",) if located.was_flooded else ())


def _surroundings(mask: np.ndarray) -> tuple[slice, slice]:
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    reach = max(width, height) // 4 + 8
    return np.s_[max(0, top - reach) : top + height + reach, max(0, left - reach) : left + width + reach]


def _evidence(capped: np.ndarray, located: RoughShip, box: tuple[slice, slice]) -> np.ndarray:
    """Positive where a pixel is more like the ship than the sea."""
    rough = located.region[box]
    size = np.count_nonzero(rough) ** 0.5
    smooth = cv2.GaussianBlur(capped, (0, 0), max(0.5, min(size / 10, 1 + size / 50, 4)))
    contrast = max(float(np.quantile(smooth[rough], SHIP_QUANTILE)) - located.sea, 1e-6)
    return np.clip((smooth - located.sea) / (EDGE_SHARE * contrast) - 1, -EVIDENCE_LIMIT, EVIDENCE_LIMIT)


def _without_streaks(ship: np.ndarray) -> np.ndarray:
    """An opening by a disc, through distance transforms so that the disc's size costs nothing."""
    depth = _distance_to(~np.pad(ship, 1))[1:-1, 1:-1]
    radius = STREAK_SHARE * depth.max()
    return ship & (_distance_to(depth > radius) <= radius)


def _tight_outline(shape: HullShape, size: tuple[int, ...]) -> np.ndarray:
    # A ship that is only a few pixels wide is not made narrower.
    margin = max(GLARE_MARGIN, 2 - shape.beam / 2)
    return replace(shape, length=shape.length + 1.5 * margin, beam=shape.beam + margin).draw(size)


def _loose_outline(shape: HullShape, evidence: np.ndarray, body: np.ndarray) -> np.ndarray:
    """The shape with a margin, less what is far from any clear part of the ship, plus what juts out."""
    length, beam = LENGTH_GROWTH * shape.length + MARGIN, BEAM_GROWTH * shape.beam + MARGIN
    mask = replace(shape, length=length, beam=beam, squareness=3).draw(evidence.shape)
    clear = cv2.findNonZero((mask & (evidence > CLEAR_EVIDENCE)).view(np.uint8))
    if clear is not None:
        envelope = cv2.fillConvexPoly(np.zeros(mask.shape, np.uint8), cv2.convexHull(clear), 1)
        mask &= _distance_to(envelope.view(bool)) <= ENVELOPE_MARGIN
    return mask | (body & (_distance_to(mask) <= OVERHANG * shape.beam))


def _distance_to(mask: np.ndarray) -> np.ndarray:
    return cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, 5)
