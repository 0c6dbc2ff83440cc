"""Each way of learning must learn. The classes differ threefold in length, so that the margin is wide.

There is no probe here, which would score well even if the trained network had learnt nothing.
"""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from sar_keras.chips.simulator import simulate_chip
from sar_keras.runs import Recipe, enroll, evaluate, train
from tests.helpers import read_csv, run, save
from tests.runs.shared_run import FLAGS, platform

pytestmark = pytest.mark.slow
RECIPE = Recipe(weights="none", image_size=32, epochs=15, batch_size=8, probes=(), test_fraction=0.4)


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
    result = run("train", *FLAGS, "--test_fraction=0.4", f"--data_dir={chips}", f"--run_dir={tmp_path}/run")
    assert result.returncode == 0, result.stderr
    assert metrics_of(tmp_path / "run")["accuracy"] > 0.85


def test_an_enrolled_class_is_recalled_and_costs_the_others_little(trained, chips, tmp_path):
    for seed in range(10):
        save(tmp_path / ("shots" if seed < 5 else "data") / "Platform" / f"{seed}.tif", platform(seed))
    enroll(trained, tmp_path / "shots", tmp_path / "run")
    shutil.copytree(chips, tmp_path / "data", dirs_exist_ok=True)
    metrics = evaluate(tmp_path / "run", tmp_path / "data", tmp_path / "out")
    assert (metrics["per_class"]["Platform"]["chips"], metrics["per_class"]["Platform"]["recall"]) == (5, 1)
    assert metrics["accuracy"] >= metrics_of(trained)["accuracy"] - 0.1


def test_from_the_review_pages_keys_to_a_corrected_run(chips, page, tmp_path):
    data = shutil.copytree(chips, tmp_path / "data")
    wrong = ["Fishing/0.tif", "Fishing/2.tif"]
    for name in wrong:
        (data / name.replace("Fishing", "Carrier")).rename(data / name)
    recipe = Recipe(weights="none", image_size=32, epochs=1, test_fraction=0)
    train(data, tmp_path / "first", recipe)
    suspects = [row["path"] for row in read_csv(tmp_path / "first" / "suspect_labels.csv")]
    assert set(wrong) <= set(suspects)

    page.goto((tmp_path / "first" / "review.html").as_uri())
    for name in suspects:
        for key in {wrong[0]: "dur", wrong[1]: "d"}.get(name, "k"):
            page.keyboard.press(key)
    with page.expect_download() as download:
        page.keyboard.press("s")
    download.value.save_as(tmp_path / "corrections.csv")
    corrected = replace(recipe, corrections=tmp_path / "corrections.csv", split_from=tmp_path / "first")
    train(data, tmp_path / "second", corrected)
    before, after = (
        {row["path"]: row["label"] for row in read_csv(tmp_path / name / "split.csv")}
        for name in ("first", "second")
    )
    del before[wrong[1]]
    assert after == before | {wrong[0]: "Carrier"}
