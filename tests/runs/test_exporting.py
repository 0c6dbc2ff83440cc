import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf

from sar_keras.errors import InputError
from sar_keras.preparation import prepare_chip
from sar_keras.runs import Recipe, export, load_model, train
from tests.helpers import ROOT, SMALL_NETWORK, assert_one_line_error, run, save, ship, snapshot

pytestmark = pytest.mark.slow
FORMATS = [("onnx", "model.onnx"), ("litert", "model.tflite")]
CLASSES = ["Carrier", "漁船"]


def two_bands(seed, side=64):
    label = ["Carrier", "Fishing"][seed % 2]
    return np.dstack([ship(seed, side, label), ship(seed + 100, side, label) / 3]).astype(np.float32)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exporting")
    for seed in range(40):
        for name, band in zip(("vv", "vh"), np.moveaxis(two_bands(seed), -1, 0), strict=True):
            save(folder / "chips" / CLASSES[seed % 2] / f"{seed}_{name}.tif", band)
    train(folder / "chips", folder / "run", Recipe(**SMALL_NETWORK, epochs=1))
    return folder / "run"


def answers_of(model, **batches):
    np.savez(inputs := model.with_suffix(".npz"), **batches)
    script = Path(__file__).with_name("answer_without_tensorflow.py")
    return json.loads(subprocess.check_output([sys.executable, script, model, inputs]))


@pytest.mark.parametrize(("kind", "name"), FORMATS)
def test_it_answers_raw_chips_as_predict_does(trained, tmp_path, kind, name):
    export(trained, tmp_path / name, format=kind)
    chips = [two_bands(50), np.pad(two_bands(51, 58), ((3, 3), (3, 3), (0, 0)), constant_values=np.nan)]
    chips[0][0, :4] = np.array([np.inf, -np.inf, -9999, 3.4e38])[:, None]
    other, unusable = two_bands(52, 91)[:, 20:], [np.zeros((64, 64, 2), np.float32), -two_bands(53)]
    batch, alone = answers_of(tmp_path / name, chips=np.stack(chips + unusable), other=other[None])
    for (answer, at), wanted in zip(
        [(batch, 0), (batch, 1), (alone, 0)], load_model(trained).classify([*chips, other]), strict=True
    ):
        assert answer["probabilities"][at] == pytest.approx(list(wanted.probabilities.values()), abs=0.01)
        assert answer["unfamiliarity"][at] == pytest.approx(wanted.unfamiliarity, rel=0.01)
        assert answer["label"][at] == CLASSES[np.argmax(answer["probabilities"][at])]
    assert (batch["label"][2:], batch["unfamiliar"][2:]) == (["", ""], [True, True])


@pytest.mark.parametrize(("kind", "name"), FORMATS)
def test_with_suppression_it_takes_prepared_chips(run_dir, tmp_path, capsys, kind, name):
    model = load_model(run_dir)
    export(run_dir, tmp_path / name, format=kind)
    assert "'images' of (batch, 32, 32, 1)" in capsys.readouterr().out
    (answer,) = answers_of(tmp_path / name, images=prepare_chip(ship(7), model.description.spec)[None])
    wanted = list(model.classify(ship(7)).probabilities.values())
    assert answer["probabilities"][0] == pytest.approx(wanted, abs=0.01)


@pytest.mark.parametrize(("kind", "name"), FORMATS)
def test_it_replaces_only_its_own_file(tmp_path, kind, name):
    old = ROOT / "tests" / "stored_runs" / "format_2"
    for _ in range(2):
        export(old, tmp_path / name, format=kind)
    (tmp_path / name).write_bytes(b"\x08\x08\x12\x07TFL3 of the user's")
    with pytest.raises(InputError, match="did not write it"):
        export(old, tmp_path / name, format=kind)


def test_int8_is_smaller_and_is_refused_where_it_changes_labels(trained, tmp_path, capsys, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("sar_keras.export.quantization.changed_labels", lambda *_: np.arange(100) < 4)
        with pytest.raises(InputError, match="4 of 100"):
            export(trained, tmp_path / "a.onnx", int8=True)
    assert not (tmp_path / "a.onnx").exists()
    # Whether this small model's labels change depends on rounding, so the limit is lifted.
    monkeypatch.setattr(sys.modules[export.__module__], "MAX_CHANGED_SHARE", 1)
    export(trained, tmp_path / "a.onnx", int8=True)
    assert "of 40 chips" in capsys.readouterr().out
    assert (tmp_path / "a.onnx").stat().st_size < (trained / "model.keras").stat().st_size / 2
    (answer,) = answers_of(tmp_path / "a.onnx", chips=np.stack([two_bands(0), two_bands(1)]))
    assert answer["label"] == CLASSES


def test_serving_adds_a_version_only_for_a_new_model(trained, run_dir, tmp_path):
    written = [export(one, tmp_path / "ships", format="serving").name for one in (trained, trained, run_dir)]
    assert written == ["1", "1", "2"]
    save(tmp_path / "ships" / ".partial-killed" / "half.tif", ship())
    export(run_dir, tmp_path / "ships", format="serving")
    assert sorted(path.name for path in (tmp_path / "ships").iterdir()) == ["1", "2"]
    assert "serving_default" in tf.saved_model.load(str(tmp_path / "ships" / "2")).signatures
    before = snapshot(tmp_path)
    with pytest.raises(InputError, match="something other"):
        export(trained, tmp_path, format="serving")
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--format=litert"], ["a.onnx", ".tflite"]),
        (["--format=serving", "--int8"], ["--int8", "onnx"]),
        (["--int8", f"--data_dir={ROOT}/tests/stored_runs/chips"], ["none of the run's", "--data_dir"]),
    ],
)
def test_bad_flags_get_one_line(trained, tmp_path, flags, words):
    assert_one_line_error(
        run("export", f"--run_dir={trained}", f"--output={tmp_path}/a.onnx", *flags), *words
    )
