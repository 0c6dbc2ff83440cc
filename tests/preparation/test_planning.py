from dataclasses import replace

import numpy as np
import pytest

from sar_keras.config.recipe import Recipe
from sar_keras.datasets.survey import survey_dataset
from sar_keras.preparation import PreparationSpec, prepare_chip
from sar_keras.preparation.measuring import Measurements, measure_chips
from sar_keras.preparation.planning import plan_run
from sar_keras.preparation.voter_planning import plan_voters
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
    _, spec = plan_run(Recipe(), measured, 200, 5)
    assert measured.length == pytest.approx(length, abs=4, rel=0.1)
    assert (bool(spec.strip_width), 1.2 * length < spec.window[0] < 2.3 * length) == (turned, True)


def test_each_flag_overrides_its_part_and_the_rest_follows():
    assert plan_run(Recipe(voters="unturned"), SHIPS, 640, 5)[1].shape == (96, 32, 1)
    recipe, spec = plan_run(Recipe(voters=""), SHIPS, 640, 5)
    assert (spec.shape, spec.window, spec.exponent, recipe.epochs) == ((128, 48, 1), (256, 256), 0.5, 10)
    assert plan_run(replace(Recipe(), image_size=256), SHIPS, 640, 5)[1].shape == (256, 96, 1)
    given = {"crop": 200, "strip_width": 0, "exponent": 1, "sea": "keep", "epochs": 3, "learning_rate": 0.1}
    recipe, spec = plan_run(Recipe(**given), SHIPS, 640, 5)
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
    assert getattr(plan_run(Recipe(), replace(SHIPS, **change), 640, 5)[1], field) == value


def voters_of(measured=SHIPS, **flags):
    recipe, spec, voters = plan_voters(Recipe(**flags), lambda asked: plan_run(asked, measured, 640, 5))
    return [
        (voter.kind, spec.views[voter.view].strip_width, replace(recipe, **voter.settings).flips)
        for voter in voters
    ]


def test_long_hulls_get_a_probe_on_the_same_strip():
    assert voters_of() == [("network", 48, "both"), ("probe", 48, "both")]
    assert voters_of(probing="off") == [("network", 32, "both"), ("unturned", 0, "vertical")]


@pytest.mark.parametrize(
    ("measured", "flags", "share"),
    [(SHIPS, {}, 0.67), (replace(SHIPS, cell=8), {}, 1), (SHIPS, {"image_size": 128}, 1)],
)
def test_beside_a_probe_the_network_is_at_most_86_long_unless_a_flag_says(measured, flags, share):
    _, _, voters = plan_voters(Recipe(**flags), lambda asked: plan_run(asked, measured, 640, 5))
    assert [voter.size_share for voter in voters] == [share, 1]


def test_short_targets_get_an_unturned_square_that_keeps_its_range_direction():
    short = replace(SHIPS, elongation=2)
    assert voters_of(short) == [("network", 32, "both"), ("unturned", 0, "vertical")]
    assert voters_of(replace(short, looks_vertically=True))[1] == ("unturned", 0, "horizontal")
    assert voters_of(short, flips="none") == [("network", 32, "none"), ("unturned", 0, "none")]


def test_a_recipe_that_names_probes_or_is_not_planned_gets_no_second_view():
    assert voters_of(probes="1") == [("network", 48, "both"), ("probe", 48, "both")]
    assert voters_of(head="dense") == voters_of(head="dense", probes="1") == [("network", 0, "both")]


def test_more_classes_or_the_steps_flag_give_more_epochs():
    assert [plan_run(Recipe(), SHIPS, 320, classes)[0].epochs for classes in (2, 8, 50)] == [20, 32, 40]
    for flags, epochs in (({}, 100), ({"head": "dense"}, 100), ({"epochs": 3}, 3)):
        assert plan_run(Recipe(steps=2000, **flags), SHIPS, 320, 2)[0].epochs == epochs


@pytest.mark.parametrize("quarter_turns", range(4))
def test_the_range_axis_is_found_from_the_side_on_which_targets_trail_off(tmp_path, quarter_turns):
    trail = np.exp(-np.arange(12) / 4)
    for seed in range(30):
        chip = np.apply_along_axis(np.convolve, 1, target(seed, 24, 8, side=64), trail, "same")
        save(tmp_path / "A" / f"{seed}.tif", np.rot90(chip, quarter_turns).astype("f"))
    measured = measure_chips(survey_dataset(tmp_path, Recipe()).chips, Recipe())
    assert measured.looks_vertically == (quarter_turns % 2 == 1)


@pytest.mark.parametrize(("name", "vertically"), [("mstar20/train", True), ("opensarship", False)])
def test_the_range_axis_of_real_chips(real_data, name, vertically):
    chips = survey_dataset(real_data / name, Recipe()).chips
    assert measure_chips(chips, Recipe()).looks_vertically == vertically


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("strip_width", [0, 48])
def test_how_a_chip_was_cut_does_not_reach_the_network(seed, strip_width):
    fields = {"suppression": "none", "spacing": None, "fixed_scale": None, "exponent": 0.5, "flat_sea": True}
    spec = PreparationSpec(window=(64, 64), image_size=64, strip_width=strip_width, **fields)
    chip, (top, left) = target(seed, 26, 6), np.random.default_rng(seed).integers(35, 45, 2)
    whole, tight = (prepare_chip(one, spec) for one in (chip, chip[top:-top, left:-left]))
    assert np.abs(whole - tight).mean() < 0.01 < 0.2 < np.ptp(whole)
    assert np.ptp(tight[:6]) < 0.01
