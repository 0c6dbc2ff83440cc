"""Whether the reports cover a scene. If they do not, its ships must not be called dark."""

import numpy as np

from sar_keras.ais.expectation import MAX_AGE, Expected
from sar_keras.ais.footprint import widened
from sar_keras.ais.matching import ASHORE, NO_DATA, NO_REPORT, OUTSIDE, Matches
from sar_keras.ais.reports import Reports
from sar_keras.chips.georeference import longitudes_near

# Reports are taken to cover this far beyond the box round their positions.
EDGE_METRES = 10_000
# That box is the edge of the export if it holds this many vessels, or if this many ships lie beyond it.
VESSELS_FOR_EDGE = 100
SHIPS_FOR_EDGE = 12
# The times are wrong if at least this many large vessels are under way, and too few of them are found.
MIN_UNDER_WAY = 6
MIN_FOUND_SHARE = 0.25
# They are also wrong if every ship would be dark, and at least this many large vessels are unseen.
ALL_MISSED = 3
UNDER_WAY_SPEED = 2.0  # metres per second
LARGE_METRES = 60.0
LARGE_TYPES = ("Cargo", "Tanker")


def missing_cover(expected: Expected) -> str:
    """Why the reports do not cover this scene. Empty if they do."""
    is_inside = expected.frame.scene.holds(expected.pixels.T)
    if (is_inside & expected.is_recent).any():
        return ""
    name = expected.frame.scene.product.name
    if is_inside.any():
        return (
            f"no vessel in {name} reported within {MAX_AGE // 60} minutes of it (the nearest did within "
            f"{expected.ages[is_inside].min() / 60:.0f}); check the table's hours, and that they are in UTC"
        )
    return f"no vessel reported from {name} near its time; check the table's area and day"


def wrong_clock(expected: Expected, matches: Matches) -> str:
    """The sign that the times are wrong, or an empty string. At a wrong hour only anchored vessels match."""
    is_large = [vessel.length >= LARGE_METRES or vessel.label in LARGE_TYPES for vessel in expected.vessels]
    is_visible = np.array(is_large, bool) & ~np.isin(matches.problems, [ASHORE, NO_DATA, NO_REPORT, OUTSIDE])
    is_under_way = np.linalg.norm(expected.motion.velocity, axis=1) >= UNDER_WAY_SPEED
    should_be_found = is_visible & is_under_way & (expected.ages <= MAX_AGE)
    count = np.count_nonzero(should_be_found)
    found = np.count_nonzero(should_be_found & (matches.ships >= 0))
    if count >= MIN_UNDER_WAY and found < MIN_FOUND_SHARE * count:
        fault = f"only {found} of its {count} large vessels under way are"
    elif (
        expected.is_timed
        and len(matches.is_dark)
        and matches.is_dark.all()
        and is_visible.sum() >= ALL_MISSED
    ):
        fault = f"none of its {is_visible.sum()} large vessels is"
    else:
        return ""
    name = expected.frame.scene.product.name
    return f"{fault} where it puts them in {name}; check that its times and the scene's are in UTC"


def beyond_cover(reports: Reports, lonlat: np.ndarray) -> np.ndarray:
    """Which ships lie outside an area that the table was plainly cut to."""
    low, high = widened(reports.extent, EDGE_METRES)
    longitudes = longitudes_near(lonlat[0], (low[0] + high[0]) / 2)
    is_beyond = (longitudes < low[0]) | (longitudes > high[0]) | (lonlat[1] < low[1]) | (lonlat[1] > high[1])
    return is_beyond & (len(reports.vessels) >= VESSELS_FOR_EDGE or is_beyond.sum() >= SHIPS_FOR_EDGE)
