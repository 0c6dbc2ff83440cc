"""From a vessel's reports to where it was, and how it moved, at the moment that it was imaged.

Its velocity is taken to wander at random, which makes this a Kalman smoother, solved in one step. How fast
it wanders is unknown, so each of three regimes is fitted, and weighed by how well it explains the reports.
Pairs of numbers are metres, or metres a second, north and east.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import scipy

REPORTS_PER_SIDE = 4
SAME_REPORT_SECONDS = 10
# The regimes are a steady course, an ordinary passage and manoeuvring. In ten minutes, the velocity wanders
# by these shares of the speed. Even a vessel at anchor swings, as if it had SWING_SPEED.
WANDER_SHARES = np.array([0.025, 0.15, 1.0])
WANDER_SECONDS = 600.0
SWING_SPEED = 0.3
REGIME_SHARES = np.array([0.45, 0.3, 0.25])
# The chance that a vessel has left the regime that its reports show.
REGIME_CHANGE = 0.15
# In each regime, the speed of a vessel that gives no sign of it.
UNKNOWN_SPEEDS = np.array([0.2, 2.5, 5.0])
# A report's errors. An error in its time counts as a distance along its course.
FIX_METRES = 10.0
CLOCK_SECONDS = 3.0
VELOCITY_ERROR = 0.1
VELOCITY_ERROR_SHARE = 0.02
STILL_SPEED = 0.3  # under which a course means nothing
# A fix is an outlier if reaching it would take more than this speed or acceleration, beyond this distance.
TOP_SPEED = 35.0
TOP_ACCELERATION = 0.1
WILD_METRES = 300.0


@dataclass(frozen=True)
class Motion:
    """Each array starts with (vessels, regimes)."""

    weights: np.ndarray
    positions: np.ndarray
    velocities: np.ndarray
    covariances: np.ndarray  # (2, 2) of position and velocity, the same along each axis

    @classmethod
    def of_points(cls, count: int, scatter: float) -> Self:
        """For points with no time. Most are right on their ships, and some as far off as `scatter`."""
        covariances = np.zeros((count, 3, 2, 2))
        covariances[..., 0, 0] = (scatter * np.array([0, 0.1, 0.35])) ** 2
        zeros = np.zeros((count, 3, 2))
        return cls(np.tile(REGIME_SHARES, (count, 1)), zeros, zeros, covariances)

    @property
    def position(self) -> np.ndarray:
        return np.einsum("vr,vrx->vx", self.weights, self.positions)

    @property
    def velocity(self) -> np.ndarray:
        return np.einsum("vr,vrx->vx", self.weights, self.velocities)


@dataclass(frozen=True)
class Tracks:
    """Each array starts with (vessels, reports). What is unknown is NaN, as is an unused report's time."""

    seconds: np.ndarray  # after the scene's middle
    positions: np.ndarray
    speeds: np.ndarray
    courses: np.ndarray

    def without_wild_fixes(self) -> Self:
        """Drops, one by one, the fix that is out of reach of most others. Of two, the one further in time."""
        seconds = self.seconds.copy()
        gaps = np.abs(seconds[:, :, None] - seconds[:, None])
        reported = np.nan_to_num(np.maximum(self.speeds[:, :, None], self.speeds[:, None]), nan=TOP_SPEED)
        reach = WILD_METRES + gaps * np.minimum(1.5 * reported + TOP_ACCELERATION * gaps, TOP_SPEED)
        conflicts = _distances_between(self.positions) > reach
        while len(doubtful := np.flatnonzero(conflicts.any(axis=(1, 2)))):
            ages = np.nan_to_num(np.abs(seconds[doubtful]))
            worst = (conflicts[doubtful].sum(axis=2) + ages / (ages.max() + 1)).argmax(axis=1)
            seconds[doubtful, worst] = np.nan
            conflicts[doubtful, worst] = conflicts[doubtful, :, worst] = False
        return replace(self, seconds=seconds)

    def motion_at(self, moments: np.ndarray) -> Motion:
        """`moments` has each vessel's own, in seconds after the scene's middle."""
        has_position = np.isfinite(self.seconds)
        seconds = np.nan_to_num(self.seconds - moments[:, None])
        velocities = self._velocities()
        has_velocity = has_position & np.isfinite(velocities).all(axis=2)
        is_observed = np.hstack([has_position, has_velocity])
        observed = np.where(is_observed[..., None], np.hstack([self.positions, velocities]), 0)[:, None]
        ones = np.ones_like(seconds)
        # How each observation depends on the position and the velocity that are sought.
        design = np.stack([np.hstack([ones, 0 * ones]), np.hstack([seconds, ones])], axis=2)
        design = (design * is_observed[..., None])[:, None]

        top_speeds = self._top_speeds()[:, None]
        speeds = np.where(np.isnan(top_speeds), UNKNOWN_SPEEDS, top_speeds)
        errors = [
            np.hypot(FIX_METRES, CLOCK_SECONDS * speeds),
            VELOCITY_ERROR + VELOCITY_ERROR_SHARE * speeds,
        ]
        variances = np.repeat(np.stack(errors, axis=2) ** 2, seconds.shape[1], axis=2)
        rates = (WANDER_SHARES * (speeds + SWING_SPEED)) ** 2 / WANDER_SECONDS
        wander = _wander_covariance(seconds) * is_observed[:, :, None] * is_observed[:, None]
        noise = rates[..., None, None] * wander[:, None]
        noise += np.where(is_observed[:, None], variances, 1)[..., None] * np.eye(is_observed.shape[1])

        shows_velocity = has_velocity.any(axis=1) | (has_position.sum(axis=1) > 1)
        prior_speeds = np.where(shows_velocity[:, None], TOP_SPEED, speeds + VELOCITY_ERROR)
        solved = np.linalg.solve(noise, np.concatenate([design, observed], axis=3))
        precision, evidence = np.split(design.mT @ solved, 2, axis=3)
        precision[..., 1, 1] += prior_speeds**-2.0
        covariances = np.linalg.inv(precision)
        estimates = covariances @ evidence

        misfits = (observed * solved[..., 2:]).sum(axis=(2, 3)) - (evidence * estimates).sum(axis=(2, 3))
        volumes = np.linalg.slogdet(noise)[1] + np.linalg.slogdet(precision)[1] + 2 * np.log(prior_speeds)
        weights = scipy.special.softmax(np.log(REGIME_SHARES) - misfits / 2 - volumes, axis=1)
        weights = (1 - REGIME_CHANGE) * weights + REGIME_CHANGE * REGIME_SHARES
        return Motion(weights, estimates[:, :, 0], estimates[:, :, 1], covariances)

    def _velocities(self) -> np.ndarray:
        courses = np.radians(self.courses)
        velocities = self.speeds[..., None] * np.stack([np.cos(courses), np.sin(courses)], axis=2)
        velocities[(self.speeds < STILL_SPEED) & np.isnan(courses)] = 0
        return velocities

    def _top_speeds(self) -> np.ndarray:
        """As reported, or as the fixes show. NaN for one fix alone."""
        gaps = np.abs(self.seconds[:, :, None] - self.seconds[:, None])
        travelled = np.maximum(_distances_between(self.positions) - 2 * FIX_METRES, 0)
        shown = np.fmax.reduce(travelled / np.where(gaps > 0, gaps + CLOCK_SECONDS, np.nan), axis=2)
        return np.fmax.reduce(np.fmax(shown, np.where(np.isnan(self.seconds), np.nan, self.speeds)), axis=1)


def nearest_reports(vessels: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    """For each vessel, in order, the indices of its reports nearest before and after 0 seconds, or -1.

    Of several within a few seconds, as many receivers give, only one is taken.
    """
    is_after = seconds >= 0
    ages = np.abs(seconds)
    order = np.lexsort((ages, is_after, vessels))
    sides = (2 * vessels + is_after)[order]
    slots = ages[order] // SAME_REPORT_SECONDS
    is_new = (np.diff(sides, prepend=-1) != 0) | (np.diff(slots, prepend=-1) != 0)
    order = order[is_new]
    sides = sides[is_new]
    ranks = np.arange(len(order)) - np.searchsorted(sides, sides)
    order = order[ranks < REPORTS_PER_SIDE]
    ranks = ranks[ranks < REPORTS_PER_SIDE]
    distinct, owners = np.unique(vessels[order], return_inverse=True)
    nearest = np.full((len(distinct), 2 * REPORTS_PER_SIDE), -1)
    nearest[owners, REPORTS_PER_SIDE * is_after[order] + ranks] = order
    return nearest


def _distances_between(positions: np.ndarray) -> np.ndarray:
    return np.linalg.norm(positions[:, :, None] - positions[:, None], axis=3)


def _wander_covariance(seconds: np.ndarray) -> np.ndarray:
    """Of the positions, and then the velocities, that a velocity of unit Brownian motion from 0 gives."""
    first, second = np.abs(seconds)[:, :, None], np.abs(seconds)[:, None]
    signs = np.sign(seconds)[:, :, None]
    shared = np.minimum(first, second) * (signs == signs.mT)
    positions = shared**2 * (3 * np.maximum(first, second) - shared) / 6
    crossed = signs * shared * (first - shared / 2)
    return np.block([[positions, crossed], [crossed.mT, shared]])
