"""train --folds, without --fold."""

import shutil

import numpy as np
import pytest

from sar_keras.ensemble.calibration import fit_temperature
from sar_keras.errors import InputError
from sar_keras.evaluation.metrics import describe_split
from sar_keras.runs import Recipe, load_model, train
from sar_keras.runs.folder import RunFolder
from tests.helpers import SMALL_NETWORK, class_folders, probabilities_in, read_csv, snapshot

RECIPE = Recipe(**SMALL_NETWORK, epochs=2, voters="", strip_width=0, flip_views="one", folds=2)


@pytest.fixture(scope="module")
def chips(tmp_path_factory):
    return class_folders(tmp_path_factory.mktemp("folds") / "chips", {"A": 12, "B": 12})


@pytest.fixture(scope="module")
def trained(chips, without_export):
    train(chips, chips.with_name("run"), RECIPE)
    return RunFolder(chips.with_name("run"))


def folds_of(run):
    return [RunFolder(path) for path in sorted(run.folds.iterdir())]


@pytest.mark.slow
def test_every_chip_is_tested_once_by_a_model_that_never_saw_it(trained):
    pooled = read_csv(trained.predictions)
    assert len(pooled) == len({row["path"] for row in pooled}) == 24
    tested = []
    for fold in folds_of(trained):
        parts = {row["path"]: row["split"] for row in read_csv(fold.split)}
        tested += [row["path"] for row in read_csv(fold.predictions) if parts[row["path"]] == "test"]
    assert tested == [row["path"] for row in pooled]
    by_fold = np.concatenate([probabilities_in(fold.predictions) for fold in folds_of(trained)])
    np.testing.assert_allclose(probabilities_in(trained.predictions), by_fold, atol=1e-3)

    metrics = trained.read_metrics()
    assert metrics["accuracy"] == np.mean([row["label"] == row["true_label"] for row in pooled])
    assert metrics["fold_accuracies"] == [fold.read_metrics()["accuracy"] for fold in folds_of(trained)]
    assert "This pools 2 folds" in trained.report.read_text()


@pytest.mark.slow
def test_the_last_model_learns_every_chip_and_is_calibrated_on_the_folds(trained):
    model = load_model(trained.path)
    assert len(model.description.learnt) == 24
    powers = np.concatenate(
        [
            probabilities_in(fold.predictions) ** fold.read_metrics()["temperature"]
            for fold in folds_of(trained)
        ]
    )
    targets = np.array([row["true_label"] == "B" for row in read_csv(trained.predictions)], int)
    wanted = fit_temperature(targets, powers / powers.sum(axis=1, keepdims=True))
    assert model.postprocessing.temperature == pytest.approx(wanted, rel=0.01)


@pytest.mark.slow
def test_repeating_it_restores_the_scores_without_training(chips, trained, tmp_path):
    copy = RunFolder(shutil.copytree(trained.path, tmp_path / "run"))
    copy.metrics.unlink()
    models = {path: stamp for path, stamp in snapshot(copy.path).items() if path.name == "model.keras"}
    assert train(chips, copy.path, RECIPE) == trained.read_metrics()
    assert len(models) == 3
    assert models.items() <= snapshot(copy.path).items()
    with pytest.raises(InputError, match="--fold was '', now '1'"):
        train(chips, copy.path, RECIPE, fold=1)


@pytest.mark.slow
def test_suspects_come_from_the_folds_predictions(chips, trained, tmp_path, monkeypatch):
    monkeypatch.setattr("sar_keras.ensemble.label_noise.MIN_ODDS", 0)
    copy = RunFolder(shutil.copytree(trained.path, tmp_path / "run"))
    copy.suspect_labels.unlink()
    train(chips, copy.path, RECIPE)
    listed = {row["path"]: float(row["label_probability"]) for row in read_csv(copy.suspect_labels)}
    of_label = {row["path"]: float(row[f"p_{row['true_label']}"]) for row in read_csv(copy.predictions)}
    assert listed == pytest.approx(of_label, abs=1e-3)


@pytest.mark.parametrize(
    ("change", "is_advised"),
    [
        ({}, True),
        ({"accuracy_interval": [0.9, 0.95]}, False),
        ({"split": "given"}, False),
        ({"split": "evaluated"}, False),
    ],
)
def test_folds_are_advised_where_a_drawn_splits_interval_is_wide(change, is_advised):
    metrics = {"chips": 60, "split": "vessel", "accuracy_interval": [0.5, 0.7]} | change
    assert any("--folds=5" in line for line in describe_split(metrics)) == is_advised


def test_a_stored_fold_of_1_is_no_change_without_folds():
    assert not Recipe().changes_from(Recipe(fold=1).to_dict())
    assert Recipe(folds=5).changes_from(Recipe(folds=5, fold=1).to_dict()) == {"fold": None}
