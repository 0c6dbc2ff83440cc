import json
import shutil

import numpy as np
import pytest
import tensorflow as tf

from sar_keras.errors import InputError
from sar_keras.runs import enroll, evaluate, load_model, train
from tests.helpers import assert_one_line_error, read_csv, run, save, ship, snapshot


def platform(seed):
    """Unlike any simulated ship: a bright ring."""
    radius = np.hypot(*(np.indices((64, 64)) - 31.5))
    return np.random.default_rng(seed).rayleigh(4 + 120 * (abs(radius - 20) < 3)).astype(np.float32)


@pytest.fixture(scope="module")
def shots(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shots")
    for seed in range(5):
        save(folder / "Platform" / f"{seed}.tif", platform(seed))
    save(folder / "Tanker" / "known.tif", ship(800))
    return folder


@pytest.fixture(scope="module")
def enrolled(run_dir, shots, tmp_path_factory):
    folder, before = tmp_path_factory.mktemp("enrolled") / "run", snapshot(run_dir)
    result = run("enroll", f"--run_dir={run_dir}", f"--data_dir={shots}", f"--output_dir={folder}")
    assert result.returncode == 0, result.stderr
    assert "already knows: Tanker" in result.stdout
    assert snapshot(run_dir) == before
    return folder


def test_the_new_class_is_named_with_its_evidence_and_served(enrolled):
    answer = load_model(enrolled).classify(platform(9), nearest=2)
    assert (answer.label, [one.label for one in answer.nearest]) == ("Platform", ["Platform"] * 2)
    exported = tf.saved_model.load(str(enrolled / "saved_model"))
    served = exported.signatures["serving_default"](chips=platform(9)[None, ..., None])
    assert served["label"][0] == b"Platform" == exported.classes[-1]
    np.testing.assert_allclose(served["probabilities"][0], list(answer.probabilities.values()), atol=1e-3)


def test_evaluate_leaves_out_the_enrolled_chips_too(run_dir, enrolled, data, shots, tmp_path):
    folder = shutil.copytree(data, tmp_path / "data")
    save(shutil.copytree(shots / "Platform", folder / "Platform") / "new.tif", platform(10))
    metrics, before = (
        evaluate(enrolled, folder, tmp_path / "out"),
        json.loads((run_dir / "metrics.json").read_text()),
    )
    assert metrics["per_class"]["Platform"]["chips"] == metrics["per_class"]["Platform"]["recall"] == 1
    assert metrics["chips"] == before["chips"] + 1
    assert metrics["accuracy"] >= before["accuracy"] - 0.1


def test_a_second_class_joins_the_first_from_a_plain_folder(enrolled, tmp_path):
    bar = np.pad(np.full((60, 3), 200.0), ((2, 2), (30, 31))) + platform(0)[:1]
    save(tmp_path / "in" / "a.tif", bar)
    with pytest.raises(InputError, match="--label"):
        enroll(enrolled, tmp_path / "in", tmp_path / "out")
    assert enroll(enrolled, tmp_path / "in", tmp_path / "out", label="Boom") == ["Boom"]
    model = load_model(tmp_path / "out")
    assert [model.classify(chip).label for chip in (platform(9), bar)] == ["Platform", "Boom"]
    assert [row["label"] for row in read_csv(tmp_path / "out" / "split.csv")[-2:]] == ["Platform", "Boom"]


def test_repeating_changes_nothing_and_nothing_is_overwritten(run_dir, enrolled, shots, data, tmp_path):
    before = snapshot(enrolled)
    assert enroll(run_dir, shots, enrolled) == ["Platform"]
    with pytest.raises(InputError, match="holds something else"):
        enroll(run_dir, shots / "Platform", enrolled, label="Rig")
    with pytest.raises(InputError, match="must not change"):
        enroll(enrolled, shots, enrolled)
    with pytest.raises(InputError, match="enroll made"):
        train(data, enrolled)
    assert snapshot(enrolled) == before
    flags = (f"--run_dir={run_dir}", f"--data_dir={shots}", f"--output_dir={tmp_path}/out")
    assert_one_line_error(run("enroll", *flags, "--label=tanker"), "already knows tanker")
    assert not (tmp_path / "out").exists()
