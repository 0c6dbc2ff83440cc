"""Chips in memory get what their files would."""

import json
import pickle
import subprocess
import sys

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, GroupKFold

from sar_keras import ChipClassifier
from sar_keras.errors import InputError
from sar_keras.runs import Recipe, evaluate, load_model, predict, train
from tests.helpers import SMALL_NETWORK, probabilities_in, save, ship

SETTINGS = SMALL_NETWORK | {"epochs": 1, "voters": "", "strip_width": 0, "flip_views": "one"}
# As text, 10 sorts before 2.
LABELS = np.tile([10, 2], 8)


def two_bands_in_db(seed, side=64):
    amplitudes = ship(seed, side) + np.float32(1)
    return 20 * np.log10(np.dstack([amplitudes, amplitudes[::-1] / 4])) - 40


CHIPS = [two_bands_in_db(seed, 64 + 8 * (seed % 3)) for seed in range(len(LABELS))]
NEW = np.stack([two_bands_in_db(seed) for seed in range(100, 104)])


@pytest.fixture(scope="module")
def fitted():
    return ChipClassifier(input_scale="db", **SETTINGS).fit(CHIPS, LABELS, groups=np.arange(16) // 2)


@pytest.fixture(scope="module")
def saved(fitted, tmp_path_factory):
    fitted.save(folder := tmp_path_factory.mktemp("arrays") / "run")
    return folder


@pytest.mark.slow
def test_columns_follow_the_labels_as_they_were_given(fitted):
    assert fitted.classes_.tolist() == [2, 10]
    by_name = [prediction.probabilities for prediction in fitted.classify(NEW)]
    np.testing.assert_array_equal(fitted.predict_proba(NEW), [[one["2"], one["10"]] for one in by_name])
    assert fitted.predict(NEW).tolist() == [int(max(one, key=one.get)) for one in by_name]


@pytest.mark.slow
def test_a_group_is_validated_whole(fitted):
    parts = [chip["split"] for chip in fitted.description_.chips]
    assert set(parts) == {"train", "validation"}
    assert parts[::2] == parts[1::2]


@pytest.mark.slow
def test_the_saved_run_predicts_as_the_estimator_does(fitted, saved, tmp_path):
    wanted = fitted.predict_proba(NEW)[:, ::-1]
    for number, chip in enumerate(NEW):
        save(tmp_path / "new" / "2" / f"{number}.tif", chip, planarconfig="contig")
    predict(saved, tmp_path / "new", tmp_path / "labels.csv", band="1,2")
    np.testing.assert_allclose(probabilities_in(tmp_path / "labels.csv"), wanted, atol=1e-3)

    model = load_model(saved)
    for given in (model.classify(NEW, input_scale="db"), model.classify(10 ** (NEW / 20))):
        np.testing.assert_allclose([list(one.probabilities.values()) for one in given], wanted, atol=1e-3)
    with pytest.raises(InputError, match="already holds something"):
        fitted.save(saved)


@pytest.mark.slow
def test_the_saved_run_knows_the_chips_that_it_has_seen(saved, tmp_path):
    for name, chip in (("seen", CHIPS[1]), ("new", NEW[0])):
        save(tmp_path / "chips" / "2" / f"{name}.tif", chip, planarconfig="contig")
    metrics = evaluate(saved, tmp_path / "chips", tmp_path / "scores", band="1,2")
    assert (metrics["chips"], metrics["left_out"]) == (1, 1)


@pytest.mark.slow
def test_it_can_be_pickled_for_another_process(fitted):
    wanted = fitted.predict_proba(NEW)
    script = (
        "import pickle, sys; model, chips = pickle.load(sys.stdin.buffer); "
        "print(model.predict_proba(chips).tolist())"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], input=pickle.dumps((fitted, NEW)))
    np.testing.assert_allclose(json.loads(printed), wanted, atol=1e-5)


@pytest.mark.slow
def test_a_grid_search_writes_no_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    chips = np.stack([ship(seed) for seed in range(len(LABELS))])
    groups = np.arange(16) // 2
    search = GridSearchCV(
        ChipClassifier(**SETTINGS), {"dropout": [0.25]}, cv=GroupKFold(2), error_score="raise"
    ).fit(chips, LABELS, groups=groups)
    assert search.best_estimator_.description_.recipe.dropout == 0.25
    assert 0 <= search.best_score_ <= 1
    assert not [path for path in tmp_path.iterdir() if "autograph" not in path.name]


@pytest.mark.parametrize(
    ("settings", "chips", "labels", "message"),
    [
        ({"epoch": 3}, CHIPS, LABELS, "no setting epoch"),
        ({"test_fraction": 0.2}, CHIPS, LABELS, "leave out test_fraction"),
        ({}, CHIPS, LABELS[1:], "give one for each"),
        ({}, CHIPS, np.where(LABELS > 2, np.nan, 1), "no value for chip 0"),
        ({}, CHIPS, LABELS, "chip 0: has negative values"),
        ({"input_scale": "db"}, [*CHIPS[1:], np.ones(64)], LABELS, "chip 15: has shape"),
    ],
)
def test_bad_input_is_named(settings, chips, labels, message):
    with pytest.raises(InputError, match=message):
        ChipClassifier(**settings).fit(chips, labels)


def test_it_clones_and_is_not_fitted_until_it_is():
    copy = clone(ChipClassifier("best", epochs=3).set_params(seed=4))
    assert copy.get_params() == {"flagfile": "best", "epochs": 3, "seed": 4}
    with pytest.raises(NotFittedError):
        copy.predict(NEW)


def test_keywords_override_a_flagfile_and_that_a_recipe(tmp_path):
    recipe = Recipe(seed=3, members="1").with_keywords("best", {"flip_views": "one"})
    assert (recipe.seed, recipe.members, recipe.flip_views) == (3, (1, 1), "one")
    with pytest.raises(InputError, match="--epochs must be at least 1"):
        train(tmp_path, tmp_path / "run", epochs=0)
