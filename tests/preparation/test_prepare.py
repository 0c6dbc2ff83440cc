import numpy as np
import pytest

from sar_keras.config.recipe import Recipe
from sar_keras.datasets.survey import survey_dataset
from sar_keras.errors import InputError
from sar_keras.preparation import PreparationSpec, prepare_chip
from sar_keras.preparation.measuring import measure_chips
from sar_keras.preparation.planning import plan_run
from tests.helpers import geo_tags, save, ship


def spec(**changes):
    fields = {
        "suppression": "none",
        "window": (96, 96),
        "spacing": None,
        "image_size": 48,
        "fixed_scale": None,
    }
    return PreparationSpec(**fields | changes)


def choose_spec(chips, recipe):
    return plan_run(recipe, measure_chips(chips, recipe), len(chips), classes=2)[1]


def box(shape, height, width):
    chip = np.random.default_rng(height).rayleigh(0.01, shape).astype(np.float32)
    top, left = (shape[0] - height) // 2, (shape[1] - width) // 2
    chip[top : top + height, left : left + width] += 1
    return chip


def extent(image):
    bright = image[..., 0] > 0.5
    return bright.any(axis=1).sum(), bright.any(axis=0).sum()


@pytest.mark.parametrize("suppression", ["none", "maxmedian", "radon", "hull"])
@pytest.mark.parametrize("gain", [1e-7, 0.37, 1e9])
def test_gain_does_not_matter(suppression, gain):
    chip, chosen = ship(4).astype(np.float32), spec(suppression=suppression)
    np.testing.assert_allclose(prepare_chip(chip * gain, chosen), prepare_chip(chip, chosen), atol=1e-5)


def test_a_fixed_scale_keeps_brightness():
    chip, chosen = ship().astype(np.float32), spec(fixed_scale=1000)
    np.testing.assert_allclose(prepare_chip(2 * chip, chosen), 2 * prepare_chip(chip, chosen), rtol=1e-5)


def test_a_no_data_border_changes_nothing():
    np.testing.assert_array_equal(prepare_chip(np.pad(ship(), 30), spec()), prepare_chip(ship(), spec()))


@pytest.mark.parametrize("shape", [(14, 50), (96, 96), (300, 120)])
def test_a_ship_keeps_its_size_and_aspect_in_any_chip(shape):
    assert extent(prepare_chip(box(shape, 8, 40), spec())) == (4, 20)


def test_one_giant_chip_does_not_widen_the_window(tmp_path):
    for number, side in enumerate([64] * 12 + [900]):
        save(tmp_path / "A" / f"{number}.tif", ship(number, side))
    assert choose_spec(survey_dataset(tmp_path, Recipe()).chips, Recipe(crop=0)).window == (64, 64)


def test_another_spacing_is_resampled():
    chosen = spec(spacing=(2.0, 2.0))
    assert extent(prepare_chip(box((200, 60), 16, 20), chosen, (1.0, 4.0))) == (4, 20)
    with pytest.raises(InputError, match="too far from the run's"):
        prepare_chip(ship(), chosen, (1e-4, 1e-4))


@pytest.mark.parametrize(
    ("side", "length", "flags", "window"),
    [
        (400, 100, {"crop": 256}, 256),
        (400, 100, {}, 169),
        (400, 100, {"crop": 0}, 400),
        (60, 20, {"head": "pooled"}, 60),
        (400, 340, {"crop": 256}, pytest.approx(340, abs=8)),
    ],
)
def test_the_window_fits_the_dataset(tmp_path, side, length, flags, window):
    for beam in (10, 12, 14):
        save(tmp_path / "A" / f"{beam}.tif", box((side, side), beam, length), extratags=geo_tags(3))
    chosen = choose_spec(survey_dataset(tmp_path, Recipe()).chips, Recipe(**flags))
    assert (chosen.window, chosen.spacing) == ((window, window), (3, 3))
