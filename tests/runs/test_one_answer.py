"""predict, Python and the SavedModel answer alike for one file, on a run of the default's kind."""

import json
import shutil

import numpy as np
import pytest
import tensorflow as tf

from sar_keras.chips import read_chip
from sar_keras.datasets.simulator import simulate_chip
from sar_keras.errors import InputError
from sar_keras.runs import Recipe, evaluate, load_model, predict, read_for_serving, train
from sar_keras.training.history import read_history
from tests.helpers import SMALL_NETWORK, geo_tags, probabilities_in, read_csv, save, snapshot
from tests.scenes.generated import SHIPS, scene_with

pytestmark = pytest.mark.slow
RECIPE = Recipe(**SMALL_NETWORK, epochs=3, input_scale="intensity", pixel_spacing=1, test_fraction=0.5)


def amplitudes(seed, label="Tanker"):
    return simulate_chip(label, np.random.default_rng(seed), 96).amplitudes


@pytest.fixture(scope="module")
def chips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("intensities")
    for seed, label in enumerate(["Carrier", "Fishing"] * 30):
        save(folder / label / f"{seed}.tif", amplitudes(seed, label) ** 2)
    return folder


@pytest.fixture(scope="module")
def trained(chips, tmp_path_factory):
    train(chips, folder := tmp_path_factory.mktemp("one") / "run", RECIPE)
    return folder


@pytest.fixture(scope="module")
def model(trained):
    return load_model(trained)


@pytest.fixture(scope="module")
def serve(trained):
    exported = tf.saved_model.load(str(trained / "saved_model"))
    return lambda chips: exported.signatures["serving_default"](chips=chips)


def test_the_probe_learns(trained):
    # Its problem is convex and the classes differ threefold in length, so the margin is wide.
    assert json.loads((trained / "metrics.json").read_text())["accuracy"] > 0.85


@pytest.mark.parametrize("spacing", [None, 2])
def test_every_way_in_gives_one_answer(trained, model, serve, tmp_path, spacing):
    stored = np.pad(amplitudes(99) ** 2, 3, constant_values=-9999)
    path = save(tmp_path / "a.tif", stored, extratags=geo_tags(spacing) if spacing else [])
    predict(trained, path, tmp_path / "out.csv")
    (wanted,), (row,) = probabilities_in(tmp_path / "out.csv"), read_csv(tmp_path / "out.csv")
    as_array = np.where(stored < 0, 3.4e38, np.sqrt(stored.clip(0)))
    answers = model.classify(
        [path, str(path), read_chip(path), read_chip(path, input_scale="intensity").copy()]
    )
    for answer in [*answers, model.classify(as_array, spacing)]:
        np.testing.assert_allclose(list(answer.probabilities.values()), wanted, atol=1e-5)
    served = serve(read_for_serving(trained, path))
    np.testing.assert_allclose(served["probabilities"][0], wanted, atol=1e-3)
    assert float(served["unfamiliarity"][0]) == pytest.approx(float(row["unfamiliarity"]), rel=5e-3)


def test_an_array_that_was_changed_is_no_longer_its_file(model, tmp_path):
    chip = read_chip(save(tmp_path / "a.tif", amplitudes(98) ** 2))
    wanted = model.classify(amplitudes(98)).confidence
    assert model.classify(np.sqrt(chip)).confidence == pytest.approx(wanted, abs=1e-4)
    chip **= 0.5
    assert model.classify(chip).confidence == pytest.approx(wanted, abs=1e-4)


def test_the_grain_gives_away_intensities_and_a_coarser_spacing(model, serve):
    new = [amplitudes(seed, "Carrier") for seed in range(200, 210)]
    for wrong in ([chip**2 for chip in new], [chip[::2, ::2] for chip in new]):
        assert all(answer.unfamiliar for answer in model.classify(wrong))
        assert np.all(serve(np.stack(wrong)[..., None])["unfamiliar"])


def test_every_chip_is_learnt_from_and_the_plan_is_stored_and_shown(trained, model):
    learnt = [row for row in read_csv(trained / "split.csv") if row["split"] != "test"]
    assert len(model.postprocessing.references) == len(learnt) == 30
    assert ["validation_loss" in logs for logs in read_history(trained / "history.csv")] == [
        True,
        True,
        False,
    ]
    assert json.loads((trained / "run.json").read_text())["plan"]["sea"] == "flat"
    assert "pixels along the hull" in (trained / "report.html").read_text()


def test_predict_offers_its_evidence(trained, chips, tmp_path):
    for _ in range(2):
        predict(trained, chips / "Carrier" / "0.tif", tmp_path / "out.csv", evidence=tmp_path / "why.html")
    assert (tmp_path / "why.html").read_text().count('alt="Grad-CAM"') == 1


def test_two_bands_from_pairs_of_files_to_the_export(tmp_path):
    # Only the ratio between the bands tells these classes apart.
    for seed, (label, ratio) in enumerate([("Even", 1), ("Weak", 0.1)] * 8):
        for name, gain in (("VV", 1), ("VH", ratio)):
            save(tmp_path / "data" / label / f"{seed}_{name}.tif", gain * amplitudes(seed))
    metrics = train(tmp_path / "data", tmp_path / "run", Recipe(**SMALL_NETWORK, epochs=1, test_fraction=0))
    assert metrics["chips"] == 0
    save(tmp_path / "new" / "a_VV.tif", amplitudes(50))
    path = save(tmp_path / "new" / "a_VH.tif", 0.1 * amplitudes(50))
    save(tmp_path / "new" / "b_VV.tif", amplitudes(51))
    assert (
        "has no file of each" in predict(tmp_path / "run", tmp_path / "new", tmp_path / "out.csv").failures[0]
    )
    assert [row["label"] for row in read_csv(tmp_path / "out.csv")] == ["Weak", ""]
    exported, chips = (
        tf.saved_model.load(str(tmp_path / "run" / "saved_model")),
        read_for_serving(tmp_path / "run", path),
    )
    served = exported.signatures["serving_default"](chips=chips)["probabilities"][0]
    np.testing.assert_allclose(
        served, [float(read_csv(tmp_path / "out.csv")[0][f"p_{n}"]) for n in ("Even", "Weak")], atol=1e-3
    )
    assert (chips.shape, load_model(tmp_path / "run").description.held_out.sum()) == ((1, 96, 96, 2), 2)


def test_restoring_one_file_keeps_the_notes_in_another(trained, chips, tmp_path):
    run = shutil.copytree(trained, tmp_path / "run", ignore=shutil.ignore_patterns("report.html"))
    (run / "suspect_labels.csv").write_text("my notes")
    train(chips, run, RECIPE)
    assert [path.read_text() for path in run.glob("*.kept*")] == ["my notes"]


def test_evaluate_goes_on_past_a_scene_if_told_to(trained, tmp_path):
    for seed in range(300, 304):
        save(tmp_path / "in" / "Carrier" / f"{seed}.tif", amplitudes(seed, "Carrier") ** 2)
    save(tmp_path / "in" / "Carrier" / "scene.tif", scene_with(SHIPS).astype("f") ** 2)
    with pytest.raises(InputError, match=r"scene\.tif: is a scene.*--skip_unreadable"):
        evaluate(trained, tmp_path / "in", tmp_path / "out")
    assert evaluate(trained, tmp_path / "in", tmp_path / "out", skip_unreadable=True)["chips"] == 4
    assert "scene.tif: is a scene" in (tmp_path / "out" / "report.html").read_text()


def test_an_empty_batch_gets_no_answers(model, serve):
    assert serve(np.zeros((0, 64, 64, 1), "f"))["probabilities"].shape == (0, 2)
    assert model.classify([]) == []
    assert "\n" not in repr(model)


def test_a_run_that_knows_no_spacing_does_not_guess(trained, model, tmp_path):
    run = shutil.copytree(trained, tmp_path / "run")
    stored = json.loads((run / "run.json").read_text())
    stored["preparation"]["spacing"], stored["recipe"]["pixel_spacing"] = None, []
    (run / "run.json").write_text(json.dumps(stored))
    path = save(tmp_path / "a.tif", amplitudes(97) ** 2, extratags=geo_tags(2))
    assert "--pixel_spacing=METRES" in predict(run, path, tmp_path / "out.csv").failures[0]
    with pytest.raises(InputError, match="--pixel_spacing=METRES"):
        read_for_serving(run, path)
    predict(run, path, tmp_path / "out.csv", pixel_spacing=1)
    assert float(read_csv(tmp_path / "out.csv")[0]["confidence"]) == pytest.approx(
        model.classify(path).confidence
    )


@pytest.mark.parametrize("name", ["manifest.csv", "ships.geojson", "run/history.csv", "run/model.keras"])
def test_predict_replaces_only_its_own_table(trained, chips, tmp_path, name):
    shutil.copytree(trained, tmp_path / "run")
    (tmp_path / "manifest.csv").write_text("path,label,confidence\na.tif,Tanker,1\n")
    before = snapshot(tmp_path)
    with pytest.raises(InputError, match="--output"):
        predict(trained, chips, tmp_path / name)
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize(
    "lost", [["saved_model", "split.csv"], ["model.keras"], ["metrics.json"], ["onnx_cache.npz"]]
)
def test_repeating_train_restores_what_is_missing(trained, chips, tmp_path, lost):
    run = shutil.copytree(trained, tmp_path / "run", ignore=shutil.ignore_patterns(*lost))
    if lost == ["metrics.json"]:
        (run / "metrics.json").write_text('{"accuracy": 0.')
    train(chips, run, RECIPE)
    assert {path.name for path in run.iterdir()} == {path.name for path in trained.iterdir()}
    np.testing.assert_allclose(
        *(probabilities_in(one / "predictions.csv") for one in (run, trained)), atol=1e-4
    )
    (run / "history.csv").unlink()
    with pytest.raises(InputError, match=r"delete model\.keras to train again"):
        train(chips, run, RECIPE)
