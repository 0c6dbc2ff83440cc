import cv2
import numpy as np
import pytest

from sar_keras.config.recipe import Recipe
from sar_keras.errors import InputError
from sar_keras.runs.earlier import survey_for
from sar_keras.sidelobe.picking import inspect_chip
from tests.helpers import save


def chip(seed, length=80, smear=0, angle=30):
    """A hull with hatches, on speckle. `smear` blurs it down the rows by so many pixels."""
    level = np.zeros((192, 192), "f")
    level[96 - length // 10 : 96 + length // 10, 96 - length // 2 : 96 + length // 2] = 6
    level[:, np.arange(192) % 10 < 4] *= 3
    level = cv2.warpAffine(level, cv2.getRotationMatrix2D((96, 96), angle, 1), level.shape)
    level = cv2.GaussianBlur(level, (0, 0), 0.5, sigmaY=smear or 0.5)
    return ((1 + level) * np.random.default_rng(seed).rayleigh(size=level.shape)).astype("f")


@pytest.mark.parametrize("seed", range(4))
def test_a_focused_hull_is_picked_at_any_gain_and_a_smear_or_a_speck_is_not(seed):
    assert all(inspect_chip(gain * chip(seed, angle=40 * seed)).is_picked for gain in (1e-3, 1, 1e3))
    assert not inspect_chip(10 * chip(seed, smear=25, angle=90)).is_picked
    assert not inspect_chip(chip(seed, length=20)).is_picked


def test_the_flag_leaves_the_others_out_and_says_so(tmp_path):
    for seed in range(6):
        save(tmp_path / "AB"[seed % 2] / f"{seed}.tif", chip(seed, length=80 if seed < 4 else 20))
    survey = survey_for(tmp_path, [Recipe(picked=True)])
    assert sorted(one.record.path.stem for one in survey.chips) == list("0123")
    assert any("4 of 6" in note for note in survey.notes)
    save(tmp_path / "Boats" / "6.tif", chip(6, length=20))
    with pytest.raises(InputError, match=r"no focused hull .* in Boats"):
        survey_for(tmp_path, [Recipe(picked=True)])
