import json
import shutil

import numpy as np
import pytest
import tensorflow as tf

from sar_keras.errors import InputError
from sar_keras.runs import enroll, evaluate, load_model, train
from tests.helpers import assert_one_line_error, probabilities_in, read_csv, run, save, ship, snapshot
from tests.runs.shared_run import platform

pytestmark = pytest.mark.slow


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


def test_the_new_class_is_listed_with_its_evidence_and_served(enrolled):
    answer = load_model(enrolled).classify(platform(0), nearest=1)
    assert [(one.path, one.label) for one in answer.nearest] == [("Platform/0.tif", "Platform")]
    exported = tf.saved_model.load(str(enrolled / "saved_model"))
    served = exported.signatures["serving_default"](chips=platform(0)[None, ..., None])
    assert (list(answer.probabilities)[-1], exported.classes[-1]) == ("Platform", b"Platform")
    np.testing.assert_allclose(served["probabilities"][0], list(answer.probabilities.values()), atol=1e-3)


def test_evaluate_leaves_out_the_enrolled_chips_too(run_dir, enrolled, data, shots, tmp_path):
    folder = shutil.copytree(data, tmp_path / "data")
    save(shutil.copytree(shots / "Platform", folder / "Platform") / "new.tif", platform(10))
    metrics, before = (
        evaluate(enrolled, folder, tmp_path / "out"),
        json.loads((run_dir / "metrics.json").read_text()),
    )
    assert metrics["per_class"]["Platform"]["chips"] == 1
    assert metrics["chips"] == before["chips"] + 1
    # Whatever the gate takes, the trained classes share the rest as they did.
    rows = zip(
        read_csv(tmp_path / "out" / "predictions.csv"),
        probabilities_in(tmp_path / "out" / "predictions.csv"),
        strict=True,
    )
    now = np.array([shares[:-1] for row, shares in rows if row["true_label"] != "Platform"])
    then = probabilities_in(run_dir / "predictions.csv")
    np.testing.assert_allclose(now, then * now.sum(axis=1, keepdims=True), atol=1e-4)


def test_a_second_class_joins_the_first_from_a_plain_folder(enrolled, tmp_path):
    bar = np.pad(np.full((60, 3), 200.0), ((2, 2), (30, 31))) + platform(0)[:1]
    save(tmp_path / "in" / "a.tif", bar)
    with pytest.raises(InputError, match="--label"):
        enroll(enrolled, tmp_path / "in", tmp_path / "out")
    assert enroll(enrolled, tmp_path / "in", tmp_path / "out", label="Boom") == ["Boom"]
    model = load_model(tmp_path / "out")
    assert [one.nearest[0].label for one in model.classify([platform(0), bar], nearest=1)] == [
        "Platform",
        "Boom",
    ]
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
