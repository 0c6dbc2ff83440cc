"""Matches the vessels that are expected in a scene to its ships, for `cut` and `detect` alike.

A pair's odds are those of this ship being that vessel, against the ship being dark and the vessel unseen.
"""

from dataclasses import dataclass, replace

import numpy as np
import scipy

from sar_keras.ais.assignment import Assignment, assign
from sar_keras.ais.expectation import Expected
from sar_keras.scenes.detection import Detections

# The odds that a match needs over every other pairing, and that a ship needs to be called dark.
MATCH_ODDS = 10.0
DARK_ODDS = 4.0
# The error of a scene's positions, and of a point that was picked in it.
GEOREFERENCING_METRES = 45.0
POINT_METRES = 20.0
# The antenna is not amidships. Its offset is about this share of the length, along each axis.
ANTENNA_SHARE = 0.2
USUAL_LENGTH = 100.0
TAIL_DEGREES = 3  # of Student's t distribution, which errors follow better than a normal one
# A measured length is blurred by some metres, has this error in its logarithm, and is sometimes plain wrong.
LENGTH_BLUR = 30.0
LENGTH_ERROR = 0.22
WRONG_LENGTH_SHARE = 0.1
LOG_LENGTH_RANGE = 2.2  # of ships in general
# The chance that a vessel of a given length is detected; one of unknown length; and a point.
SEEN_BY_LENGTH = {10.0: 0.2, 25.0: 0.6, 50.0: 0.9, 100.0: 0.95}
SEEN_UNKNOWN = 0.85
SEEN_POINT = 0.97
# At most, for a vessel that is expected on land or in no data, and for one just outside the scene.
SEEN_HIDDEN = 0.2
SEEN_OUTSIDE = 0.7
DARK_SHARE = 1 / 3  # of ships, before any report is seen
DENSITY_NEIGHBOURS = 4  # that the local density of ships is estimated from
MIN_DENSITY = 1e-9  # ships per square metre
CANDIDATES = 12  # the nearest ships that are considered for each vessel
FARTHEST_METRES = 30_000
# With this many matches, their common error is taken to be an offset of the whole scene.
MATCHES_FOR_OFFSET = 8
MIN_OFFSET_METRES = 30.0

NOT_SEEN = "no ship was detected near it"
NO_REPORT = "no report near the scene's time"
ASHORE = "it lies on masked land"
NO_DATA = "no data there"
OUTSIDE = "it lies in no scene"
TWO_SHIPS = "ambiguous: two ships are about as near"
TWO_VESSELS = "ambiguous: another vessel is near the same ship"
TOO_FAR = "ambiguous: the nearest ship fits it poorly"


@dataclass(frozen=True)
class Matches:
    ships: np.ndarray  # each vessel's, or -1
    distances: np.ndarray  # for each vessel: the metres from where it should be imaged to its ship
    problems: list[str]  # for each vessel: why it has no ship
    is_dark: np.ndarray  # for each ship
    notes: list[str]


@dataclass(frozen=True)
class _Pairs:
    vessels: np.ndarray
    ships: np.ndarray
    offsets: np.ndarray  # metres from the vessel's origin to the ship
    log_priors: np.ndarray  # all of the log odds but the density of that offset


def match_detections(expected: Expected, found: Detections, reach: float) -> Matches:
    pixels = expected.pixels
    unseen = np.full(len(expected.vessels), "", object)
    inside = np.flatnonzero(expected.frame.scene.holds(pixels.T))
    in_overview = (pixels[inside] / expected.frame.scene.shape * found.overview.shape).astype(int)
    unseen[inside[found.overview[*in_overview.T] == 0]] = NO_DATA
    if found.land and len(inside):
        unseen[inside[found.land.contains(*pixels[inside].T)]] = ASHORE
    return match(expected, found.positions, found.lengths, reach, unseen)


def match(
    expected: Expected,
    positions: np.ndarray,
    lengths: np.ndarray,
    reach: float,
    unseen: np.ndarray | None = None,
) -> Matches:
    """Pairs only those whose match is clear.

    Args:
        expected: the vessels.
        positions: the ships' rows and columns.
        lengths: theirs in metres, or NaN.
        reach: how many metres a ship may be from its vessel, beyond what the vessel's motion explains.
        unseen: for each vessel, any reason why it could hardly have been detected.
    """
    unseen = np.full(len(expected.vessels), "", object) if unseen is None else unseen.copy()
    unseen[~expected.frame.scene.holds(expected.pixels.T)] = OUTSIDE
    pairs = _candidate_pairs(expected, positions, lengths, reach, unseen)
    notes = []
    shape = len(expected.vessels), len(positions)
    log_odds, errors, best = _solve(expected, pairs, shape)
    is_sure = (best.ships[pairs.vessels] == pairs.ships) & (best.margins[pairs.vessels] >= np.log(MATCH_ODDS))
    if expected.is_timed and is_sure.sum() >= MATCHES_FOR_OFFSET:
        offset = np.median(errors[is_sure], axis=0)
        if (metres := np.linalg.norm(offset)) >= MIN_OFFSET_METRES:
            notes.append(f"allowed for ships lying {metres:.0f} m off their reports as a whole")
            log_odds, errors, best = _solve(expected, replace(pairs, offsets=pairs.offsets - offset), shape)
            errors += offset

    is_best = best.ships[pairs.vessels] == pairs.ships
    is_matched = expected.is_recent & (best.margins >= np.log(MATCH_ODDS))
    distances = np.full(shape[0], np.nan)
    distances[pairs.vessels[is_best]] = np.linalg.norm(errors[is_best], axis=1)
    is_dark = best.dark_margins >= np.log(DARK_ODDS)

    # A vessel is in doubt if a ship that is neither dark nor another's could well be it.
    is_open = ~is_dark
    is_open[best.ships[is_matched]] = False
    is_plausible = is_open[pairs.ships] & (log_odds > -np.log(DARK_ODDS))
    options = np.bincount(pairs.vessels[is_plausible], minlength=shape[0])
    claims = np.bincount(pairs.ships[log_odds > 0], minlength=shape[1])
    has_rival = np.isin(np.arange(shape[0]), pairs.vessels[(log_odds > 0) & (claims[pairs.ships] > 1)])
    problems = np.select(
        [is_matched, ~expected.is_recent, unseen != "", options > 1, has_rival, options == 1],
        ["", NO_REPORT, unseen, TWO_SHIPS, TWO_VESSELS, TOO_FAR],
        NOT_SEEN,
    )
    return Matches(np.where(is_matched, best.ships, -1), distances, problems.tolist(), is_dark, notes)


def _candidate_pairs(
    expected: Expected, positions: np.ndarray, lengths: np.ndarray, reach: float, unseen: np.ndarray
) -> _Pairs:
    frame, motion = expected.frame, expected.motion
    radii = np.zeros(len(expected.vessels))
    for geometry in expected.geometries if expected.is_timed else []:
        means, covariances = geometry.image_of(motion)
        furthest = np.linalg.norm(means - motion.position[:, None], axis=2)
        furthest += 3 * np.sqrt(np.linalg.trace(covariances))
        radii = np.maximum(radii, furthest.max(axis=1))
    tree = scipy.spatial.KDTree(positions * frame.spacing)
    centres = frame.to_pixels(expected.coordinates) * frame.spacing
    nearby = tree.query_ball_point(centres, np.minimum(radii, FARTHEST_METRES) + reach)
    vessels = np.repeat(np.arange(len(nearby)), [len(ships) for ships in nearby])
    ships = np.concatenate([np.empty(0), *nearby]).astype(int)

    reported = np.array([vessel.length for vessel in expected.vessels])
    seen = np.interp(reported, list(SEEN_BY_LENGTH), list(SEEN_BY_LENGTH.values()))
    seen = np.nan_to_num(seen, nan=SEEN_UNKNOWN) if expected.is_timed else np.full(len(seen), SEEN_POINT)
    seen = np.minimum(seen, np.select([unseen == OUTSIDE, unseen != ""], [SEEN_OUTSIDE, SEEN_HIDDEN], 1))
    densities = DARK_SHARE * _ship_densities(tree, float(np.prod(frame.scene.shape * frame.spacing)))
    odds = (seen / (1 - seen))[vessels] * _length_odds(reported[vessels], lengths[ships]) / densities[ships]
    offsets = frame.metres_from(expected.origins[vessels], frame.from_pixels(positions)[ships])
    return _Pairs(vessels, ships, offsets, np.log(odds))


def _ship_densities(tree: "scipy.spatial.KDTree", area: float) -> np.ndarray:
    """Ships per square metre round each ship. In a crowd, being near a vessel is weaker evidence."""
    if tree.n <= DENSITY_NEIGHBOURS:
        return np.full(tree.n, max(tree.n / area, MIN_DENSITY))
    distances = tree.query(tree.data, [DENSITY_NEIGHBOURS + 1])[0][:, 0]
    return np.maximum((DENSITY_NEIGHBOURS - 1) / (np.pi * distances**2 + 1), max(tree.n / area, MIN_DENSITY))


def _length_odds(reported: np.ndarray, measured: np.ndarray) -> np.ndarray:
    misfits = np.log((measured + LENGTH_BLUR) / (reported + LENGTH_BLUR)) / LENGTH_ERROR
    if_right = np.exp(-(misfits**2) / 2) / (LENGTH_ERROR * np.sqrt(2 * np.pi)) * LOG_LENGTH_RANGE
    return np.nan_to_num((1 - WRONG_LENGTH_SHARE) * if_right + WRONG_LENGTH_SHARE, nan=1)


def _solve(
    expected: Expected, pairs: _Pairs, shape: tuple[int, int]
) -> tuple[np.ndarray, np.ndarray, Assignment]:
    """Each pair's log odds and its error in metres, and the assignment."""
    reported = np.nan_to_num([vessel.length for vessel in expected.vessels], nan=USUAL_LENGTH)
    placing = GEOREFERENCING_METRES**2 + (ANTENNA_SHARE * reported) ** 2
    if not expected.is_timed:
        placing[:] = POINT_METRES**2
    odds, errors = [], []
    for geometry in expected.geometries:
        means, covariances = geometry.image_of(expected.motion)
        covariances += placing[:, None, None, None] * np.eye(2)
        misses = pairs.offsets[:, None] - means[pairs.vessels]
        squares = np.einsum("prx,prxy,pry->pr", misses, np.linalg.inv(covariances)[pairs.vessels], misses)
        peaks = expected.motion.weights / (2 * np.pi * np.sqrt(np.linalg.det(covariances)))
        densities = peaks[pairs.vessels] * (1 + squares / TAIL_DEGREES) ** (-1 - TAIL_DEGREES / 2)
        odds.append(densities.sum(axis=1) * np.exp(pairs.log_priors))
        errors.append(misses[np.arange(len(misses)), densities.argmax(axis=1)])
    # One geometry holds for the whole scene, so each vessel is judged by what the others say of it.
    own = np.log1p([np.bincount(pairs.vessels, geometry_odds, shape[0]) for geometry_odds in odds])
    evidence = np.log([geometry.share for geometry in expected.geometries]) + own.sum(axis=1)
    shares = scipy.special.softmax(evidence[:, None] - own, axis=0)
    weighted = shares[:, pairs.vessels] * np.array(odds)
    log_odds = np.log(weighted.sum(axis=0))

    order = np.lexsort((-log_odds, pairs.vessels))
    ranks = np.arange(len(order)) - np.searchsorted(pairs.vessels[order], pairs.vessels[order])
    kept = order[(ranks < CANDIDATES) & (log_odds[order] > -np.log(MATCH_ODDS))]
    best = assign(pairs.vessels[kept], pairs.ships[kept], log_odds[kept], shape)
    return log_odds, np.array(errors)[weighted.argmax(axis=0), np.arange(len(log_odds))], best
