from dataclasses import replace

import numpy as np
import pytest

from sar_keras.config.recipe import Recipe
from sar_keras.datasets.survey import survey_dataset
from sar_keras.preparation import PreparationSpec, prepare_chip
from sar_keras.preparation.measuring import Measurements, measure_chips
from sar_keras.preparation.planning import plan_run
from tests.helpers import save

SHIPS = Measurements(1, None, 512, 512, 160, 34, 190, elongation=4, cell=2.4, dynamic_range=28, black_share=0)


def target(seed, length, width, side=128):
    random, rows, columns = np.random.default_rng(seed), *(np.indices((side, side)) - (side - 1) / 2)
    angle = random.uniform(0, np.pi)
    along, across = (
        rows * np.cos(angle) + columns * np.sin(angle),
        columns * np.cos(angle) - rows * np.sin(angle),
    )
    return (random.rayleigh(1 + 12 * ((abs(along) < length / 2) & (abs(across) < width / 2)))).astype("f")


@pytest.mark.parametrize(("length", "width", "turned"), [(60, 10, True), (16, 4, True), (40, 34, False)])
def test_the_window_holds_the_target_and_only_a_long_one_is_turned(tmp_path, length, width, turned):
    for seed in range(6):
        save(tmp_path / "A" / f"{seed}.tif", target(seed, length, width))
    measured = measure_chips(survey_dataset(tmp_path, Recipe()).chips, Recipe())
    _, spec = plan_run(Recipe(), measured, 200)
    assert measured.length == pytest.approx(length, abs=4, rel=0.1)
    assert (bool(spec.strip_width), 1.2 * length < spec.window[0] < 2.3 * length) == (turned, True)


def test_each_flag_overrides_its_part_and_the_rest_follows():
    recipe, spec = plan_run(Recipe(), SHIPS, 640)
    assert (spec.shape, spec.window, spec.exponent, recipe.epochs) == ((128, 48, 1), (256, 256), 0.5, 10)
    assert plan_run(replace(Recipe(), image_size=256), SHIPS, 640)[1].shape == (256, 96, 1)
    given = {"crop": 200, "strip_width": 0, "exponent": 1, "sea": "keep", "epochs": 3, "learning_rate": 0.1}
    recipe, spec = plan_run(Recipe(**given), SHIPS, 640)
    assert (spec.window, spec.flat_sea, recipe) == ((200, 200), False, replace(recipe, **given))


@pytest.mark.parametrize(
    ("change", "field", "value"),
    [
        ({"dynamic_range": 2}, "exponent", 1),
        ({"dynamic_range": 500}, "exponent", 0.333),
        ({"cell": 8}, "image_size", 64),
        ({"black_share": 0.9}, "flat_sea", False),
        ({"spacing": (10, 5)}, "window", (256, 512)),
    ],
)
def test_each_rule(change, field, value):
    assert getattr(plan_run(Recipe(), replace(SHIPS, **change), 640)[1], field) == value


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("strip_width", [0, 48])
def test_how_a_chip_was_cut_does_not_reach_the_network(seed, strip_width):
    fields = {"suppression": "none", "spacing": None, "fixed_scale": None, "exponent": 0.5, "flat_sea": True}
    spec = PreparationSpec(window=(64, 64), image_size=64, strip_width=strip_width, **fields)
    chip, (top, left) = target(seed, 26, 6), np.random.default_rng(seed).integers(35, 45, 2)
    whole, tight = (prepare_chip(one, spec) for one in (chip, chip[top:-top, left:-left]))
    assert np.abs(whole - tight).mean() < 0.01 < 0.2 < np.ptp(whole)
    assert np.ptp(tight[:6]) < 0.01
