"""Calibration, the unfamiliar mark, enrolment and the label check, on features whose truth is known."""

from collections import namedtuple

import keras
import numpy as np
import pytest
from scipy.special import softmax

from sar_keras.ensemble.calibration import fit_temperature
from sar_keras.ensemble.enrolment import with_enrolled
from sar_keras.ensemble.flip_choice import choose_flips
from sar_keras.ensemble.label_noise import find_suspects
from sar_keras.ensemble.ood import distance_limit, flatness_limit
from sar_keras.ensemble.postprocessing import Postprocessing, add_postprocessing, read_postprocessing
from sar_keras.evaluation.reliability import reliability
from sar_keras.models.layers import unfamiliarity
from sar_keras.models.layers.temperature_scaling import TemperatureScaling
from sar_keras.models.layers.unfamiliarity import flatness
from sar_keras.models.running import run_model
from sar_keras.utils.neighbours import mean_nearest_distance

Examples = namedtuple("Examples", ["images", "targets"])


def clusters(targets, seed=0):
    """Chips of 4 x 4 noise, in which the pixel that the target names is bright."""
    pixels = np.random.default_rng(seed).uniform(0.01, 0.1, (len(targets), 16))
    return Examples((pixels + np.eye(16)[targets]).reshape(-1, 4, 4, 1).astype("f"), np.array(targets, int))


def fit_limits(training, groups, validation):
    references, held_out = (one.images.reshape(-1, 16) for one in (training, validation))
    limits = distance_limit(references, groups, held_out), flatness_limit(training.images, False)
    return Postprocessing(1.0, references, *limits, False)


@pytest.fixture
def voters():
    images = keras.Input((4, 4, 1))
    features = keras.layers.Flatten()(images)
    vote = keras.layers.Dense(2, "softmax", kernel_initializer=keras.initializers.Identity())
    return keras.Model(images, {"probabilities": vote(features), "features": features})


@pytest.mark.parametrize("temperature", [0.4, 1, 3])
def test_the_temperature_is_found_and_changes_no_label(temperature):
    random = np.random.default_rng(0)
    logits = random.normal(0, 1.5, (4000, 4))
    targets, stated = (logits + random.gumbel(size=logits.shape)).argmax(1), softmax(logits * temperature, 1)
    found = fit_temperature(targets, stated)
    tempered = np.asarray(TemperatureScaling(found)(stated))
    assert found == pytest.approx(temperature, rel=0.06)
    assert reliability(targets, tempered).error < 0.03
    assert (tempered.argmax(1) == stated.argmax(1)).all()


def test_a_few_right_answers_do_not_make_it_certain():
    stated = np.tile([0.7, 0.3], (5, 1))
    assert (
        0.7 < np.asarray(TemperatureScaling(fit_temperature(np.zeros(5, int), stated))(stated))[0, 0] < 0.85
    )


@pytest.mark.parametrize("validation_chips", [0, 400])
def test_few_ordinary_chips_are_unfamiliar_and_all_of_another_kind(voters, validation_chips):
    training, groups = clusters([0, 1] * 150), np.arange(300)
    # Copies must not make the limit so tight that everything new is beyond it.
    copied = Examples(np.tile(training.images, (4, 1, 1, 1)), np.tile(training.targets, 4))
    validation = clusters([0, 1] * (validation_chips // 2), 1)
    if not validation_chips:
        limits = fit_limits(copied, np.tile(groups, 4), validation)
    else:
        limits = fit_limits(training, groups, validation)
    model = add_postprocessing(voters, limits)
    ordinary, other = (
        run_model(model, clusters(t, 2).images)["unfamiliarity"] for t in ([0, 1] * 300, [5] * 9)
    )
    assert 0.01 < (ordinary > 1).mean() < 0.1
    assert (other > 1).all()


def test_flatness_ignores_gain_and_no_data():
    sea = np.random.default_rng(0).rayleigh(size=(1, 100, 100, 1)).astype("f")
    padded = np.pad(sea / 50, ((0, 0), (0, 80), (0, 0), (0, 0)))
    assert [float(flatness(one)[0]) for one in (sea, padded)] == pytest.approx([np.pi / 4] * 2, abs=0.01)
    assert float(flatness(0 * sea)[0]) == 1
    assert float(flatness(padded, suppressed=True)[0]) == pytest.approx(np.pi / 4 / 1.8, abs=0.01)


def test_enrolled_classes_are_found_and_the_trained_keep_their_odds(voters, tmp_path):
    before = fit_limits(clusters([0, 1] * 50), np.arange(100), clusters([0, 1] * 20, 1))
    shots = clusters([2, 2, 2, 3], 2).images.reshape(4, -1)
    add_postprocessing(voters, with_enrolled(before, shots, np.array([0] * 100 + [1, 1, 1, 2]))).save(
        tmp_path / "a.keras"
    )
    model, chips = keras.saving.load_model(tmp_path / "a.keras"), clusters([0, 1, 2, 3] * 5, 3)
    now, then = (
        run_model(one, chips.images)["probabilities"] for one in (model, add_postprocessing(voters, before))
    )
    assert (now.argmax(axis=1) == chips.targets).all()
    np.testing.assert_allclose(now.sum(axis=1), 1, atol=1e-5)
    np.testing.assert_allclose(now[:, 0] / now[:, 1], then[:, 0] / then[:, 1], rtol=1e-4)
    assert len(read_postprocessing(model).references) == 104


def test_wrong_labels_are_suspect_even_with_their_copies_but_not_a_lone_class():
    chips = clusters([0, 1, 2] * 60 + [3])
    features, labels, groups = chips.images.reshape(181, -1), chips.targets.copy(), np.arange(181)
    features[[3, 6]], groups[[3, 6]] = features[0], 0
    labels[[0, 3, 6, 10]] = [1, 1, 1, 2]
    suspects = find_suspects(features, labels, groups, 0, "sqrt")
    assert {index: row.argmax() for index, row in suspects.items()} == {0: 0, 3: 0, 6: 0, 10: 1}


def test_flips_are_averaged_only_where_they_disagree_to_some_purpose():
    random = np.random.default_rng(0)
    targets = random.integers(3, size=200)

    def chosen(shared_noise, own_noise):
        logits = 3 * np.eye(3)[targets] + random.normal(0, shared_noise, (200, 3))
        votes = np.exp(logits + random.normal(0, own_noise, (4, 200, 3)))
        return choose_flips(targets, votes / votes.sum(axis=-1, keepdims=True))

    assert (chosen(3, 0.2), chosen(1, 1.5)) == ("one", "all")


@pytest.mark.parametrize("references", [1, 2, 40])
def test_the_nearest_distance_is_the_same_in_numpy_and_in_the_graph(references):
    random = np.random.default_rng(references)
    points, known = random.normal(size=(600, 5)).astype("f"), random.normal(size=(references, 5)).astype("f")
    wanted = np.sort(np.linalg.norm(points[:, None] - known, axis=2), axis=1)[:, :3].mean(axis=1)
    np.testing.assert_allclose(mean_nearest_distance(points, known), wanted, rtol=1e-5)
    np.testing.assert_allclose(unfamiliarity.mean_nearest_distance(points, known), wanted, rtol=1e-4)
