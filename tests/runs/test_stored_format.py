"""Stored runs rely on these values. If one must change, add a step to runs/migrations.py."""

import numpy as np
import pytest

from sar_keras.chips.speckle import speckle_statistics
from sar_keras.datasets.fingerprint import fingerprint
from sar_keras.datasets.signature import signature
from sar_keras.preparation import PreparationSpec, prepare_chip
from sar_keras.runs.migrations import upgrade_preparation

ROWS, COLUMNS = np.indices((60, 70))
HULL = (abs(ROWS - 30) < 6) & (abs(COLUMNS - 35) < 22)
CHIP = ((ROWS**2 * 31 + COLUMNS**2 * 17 + ROWS * COLUMNS * 7) % 41 + 200 * HULL).astype(np.float32)


def test_fingerprints_of_format_1():
    found = fingerprint(CHIP)
    assert found.digest == "72f4237d909ae41ec18cbb91579df043"
    pattern = found.patterns[found.positions.tolist().index([30, 39])]
    assert pattern.tobytes().hex() == "8942e3d72d307a9b2da254ca067cd29292fde547189ce3442938778512adf3c6"


@pytest.mark.parametrize(
    ("suppression", "total"),
    [("none", 185.206), ("maxmedian", 113.524), ("radon", 113.524), ("hull", 115.026)],
)
def test_preparation_of_version_1(suppression, total):
    stored = {"version": 1, "window": [64, 64], "spacing": None, "image_size": 32, "fixed_scale": None}
    stored |= {"clipped_share": 1 / 2048, "least_white": 0.01, "suppression": suppression}
    assert prepare_chip(CHIP, PreparationSpec.from_json(upgrade_preparation(stored))).sum() == pytest.approx(
        total, abs=0.01
    )


def test_a_strip_of_version_2():
    stored = {"version": 2, "window": [48, 48], "spacing": None, "image_size": 64, "fixed_scale": None}
    stored |= {"clipped_share": 1 / 2048, "least_white": 0.01, "suppression": "none", "strip_width": 32}
    assert prepare_chip(CHIP, PreparationSpec.from_json(upgrade_preparation(stored))).sum() == pytest.approx(
        874.863, abs=0.01
    )


def test_signatures_and_speckle_of_format_4():
    rings = np.hypot(*(np.indices((96, 96)) - [[[40]], [[50]]]))
    found = signature(1.1 + np.sin(rings**1.5 / 4))
    assert ["".join("-0+"[1 + cell] for cell in view[5, :24]) for view in found] == [
        "+----++++---++++-----+++",
        "++-++++0++++++++---+0+++",
    ]
    np.testing.assert_allclose(speckle_statistics(CHIP), [-1.0732, -1.0588, -1.0001], atol=1e-3)
