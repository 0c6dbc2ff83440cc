"""Each way of learning must learn. The classes differ threefold in length, so that the margin is wide.

No head is refitted here, which would score well even if the networks had learnt nothing.
"""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from safetensors.numpy import save_file

from sar_keras.config.flagfiles import expand_flags
from sar_keras.datasets.simulator import simulate_chip
from sar_keras.pipeline.label_check import unbiased_features
from sar_keras.runs import Recipe, enroll, evaluate, load_model, train
from tests.helpers import SMALL_NETWORK, read_csv, resnet18_tensors, save
from tests.runs.shared_run import FLAGS, platform

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("without_export")]
RECIPE = Recipe(weights="none", image_size=32, epochs=15, batch_size=8, refit_head="off", test_fraction=0.4)


@pytest.fixture(scope="module")
def chips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wide_margin")
    for seed, label in enumerate(["Carrier", "Fishing"] * 30):
        save(folder / label / f"{seed}.tif", simulate_chip(label, np.random.default_rng(seed), 64).amplitudes)
    return folder


@pytest.fixture(scope="module")
def trained(chips, tmp_path_factory):
    train(chips, folder := tmp_path_factory.mktemp("learnt") / "run", RECIPE)
    return folder


def metrics_of(folder):
    return json.loads((folder / "metrics.json").read_text())


def test_it_learns(trained):
    assert metrics_of(trained)["accuracy"] > 0.85 > 0.55 > metrics_of(trained)["baseline_accuracy"]


def test_paper_1s_method_learns(chips, tmp_path):
    flags = dict(flag[2:].partition("=")[::2] for _, flag in expand_flags(list(FLAGS)))
    recipe = Recipe.pick({name: value or True for name, value in flags.items()} | {"test_fraction": 0.4})
    assert (recipe.loss, recipe.simam, recipe.suppression) == ("softtriple_circle", True, "maxmedian")
    assert train(chips, tmp_path / "run", recipe)["accuracy"] > 0.85


def test_an_enrolled_class_is_recalled_and_costs_the_others_little(trained, chips, tmp_path):
    for seed in range(10):
        save(tmp_path / ("shots" if seed < 5 else "data") / "Platform" / f"{seed}.tif", platform(seed))
    enroll(trained, tmp_path / "shots", tmp_path / "run")
    shutil.copytree(chips, tmp_path / "data", dirs_exist_ok=True)
    metrics = evaluate(tmp_path / "run", tmp_path / "data", tmp_path / "out")
    assert (metrics["per_class"]["Platform"]["chips"], metrics["per_class"]["Platform"]["recall"]) == (5, 1)
    assert metrics["accuracy"] >= metrics_of(trained)["accuracy"] - 0.1


def test_from_the_review_pages_keys_to_a_corrected_run(chips, page, tmp_path, monkeypatch):
    # Which chips so small a run suspects is a matter of luck, so three are named.
    suspects = {index: np.array([0.1, 0.9]) for index in range(3)}
    monkeypatch.setattr("sar_keras.pipeline.label_check.find_suspects", lambda *_: suspects)
    recipe = Recipe(**SMALL_NETWORK, epochs=1, test_fraction=0)
    train(chips, tmp_path / "first", recipe)
    relabelled, dropped, *others = read_csv(tmp_path / "first" / "suspect_labels.csv")

    page.goto((tmp_path / "first" / "review.html").as_uri())
    for key in "durd" + "k" * len(others):
        page.keyboard.press(key)
    with page.expect_download() as download:
        page.keyboard.press("s")
    download.value.save_as(tmp_path / "corrections.csv")
    corrected = replace(recipe, corrections=tmp_path / "corrections.csv", split_from=tmp_path / "first")
    train(chips, tmp_path / "second", corrected)
    before, after = (
        {row["path"]: row["label"] for row in read_csv(tmp_path / name / "split.csv")}
        for name in ("first", "second")
    )
    del before[dropped["path"]]
    assert after == before | {relabelled["path"]: "Fishing"} != before


def test_labels_are_checked_on_the_features_that_the_network_started_with(chips, tmp_path):
    save_file(resnet18_tensors(), weights := tmp_path / "start.safetensors")
    recipe = Recipe(**SMALL_NETWORK | {"weights": weights}, voters="", epochs=1)
    features = []
    for name, rate in (("slow", 1e-6), ("fast", 1e-1)):
        train(chips, tmp_path / name, replace(recipe, learning_rate=rate))
        features.append(unbiased_features(model := load_model(tmp_path / name)))
    np.testing.assert_array_equal(*features)
    assert len(features[0]) == len(model.description.learnt)

    (tmp_path / "fast" / "starting_features.npz").unlink()
    (report := tmp_path / "fast" / "report.html").unlink()
    train(chips, tmp_path / "fast", replace(recipe, learning_rate=1e-1))
    assert not np.allclose(unbiased_features(model), features[0])
    assert report.exists()


def test_a_run_that_starts_from_another_keeps_its_starting_features(chips, tmp_path):
    recipe = Recipe(**SMALL_NETWORK, voters="", epochs=1)
    train(chips, tmp_path / "first", recipe)
    train(chips, tmp_path / "second", replace(recipe, weights=str(tmp_path / "first")))
    kept = [(tmp_path / name / "starting_features.npz").exists() for name in ("first", "second")]
    assert kept == [False, True]  # the first started from noise
