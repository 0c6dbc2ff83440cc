"""What released commits stored must open whole, and answer as it did."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import tensorflow as tf

from sar_keras.chips import read_chip
from sar_keras.chips.tiff import write_tiff
from sar_keras.errors import InputError
from sar_keras.runs import Recipe, enroll, evaluate, load_model, predict, read_for_serving, train
from sar_keras.runs.folder import RunFolder
from sar_keras.studies import Execution, Study, StudyOptions, Variant, run_study
from sar_keras.studies.earlier_defaults import with_defaults_kept
from tests.helpers import ROOT, SMALL_NETWORK, probabilities_in, read_csv, snapshot

pytestmark = pytest.mark.slow

FINISHED = ["format_1", "format_2", "format_3", "format_3_enrolled", "format_4"]


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(ROOT / "tests" / "stored_runs", tmp_path / "stored")


def recipe_of(folder):
    return RunFolder(folder).read_description().asked


@pytest.mark.parametrize("name", FINISHED)
def test_it_predicts_as_it_did(stored, name):
    predict(stored / name, stored / "new_chips", stored / "now.csv")
    then, now = stored / f"{name}.csv", stored / "now.csv"
    np.testing.assert_allclose(probabilities_in(now), probabilities_in(then), atol=1e-4)
    for old, new in zip(read_csv(then), read_csv(now), strict=True):
        assert new["label"] == old["label"]
        assert float(new["unfamiliarity"] or 0) == pytest.approx(float(old.get("unfamiliarity", 0)), abs=2e-3)


@pytest.mark.parametrize("name", ["format_1", "format_3", "format_4"])
def test_evaluate_knows_its_chips(stored, name):
    then = json.loads((stored / name / "metrics.json").read_text())
    now = evaluate(stored / name, stored / "chips", stored / "scores")
    assert (now["left_out"], now["confusion"]) == (14 - then["chips"], then["confusion"])


def test_an_earlier_run_reads_a_named_band_as_it_did_and_takes_vv_from_two(stored):
    chip = read_chip(stored / "new_chips" / "Carrier" / "0.png")
    write_tiff(stored / "a.tif", np.dstack([chip[::-1] / 2, chip]), names=["Sigma0_VH", "Sigma0_VV"])
    predict(stored / "format_4", stored / "a.tif", stored / "now.csv")
    then = probabilities_in(stored / "format_4.csv")[:1]
    np.testing.assert_allclose(probabilities_in(stored / "now.csv"), then, atol=1e-4)


def test_repeating_the_command_of_format_4_restores_its_pages_and_keeps_its_model(stored):
    (stored / "format_4" / "saved_model").mkdir()  # another test restores that
    folder, before = stored / "format_4", snapshot(stored / "format_4")
    # As it was given then: the defaults of --probes and --flips have changed since.
    recipe = Recipe(weights="none", batch_size=4, learning_rate=1e-2, image_size=96, members=0.5, epochs=6)
    with pytest.raises(InputError, match="--flips was 'both', now 'none'"):
        train(stored / "chips", folder, replace(recipe, flips="none"))
    train(stored / "chips", folder, recipe)
    assert all(
        snapshot(folder)[folder / name] == before[folder / name] for name in ("run.json", "model.keras")
    )
    assert (folder / "review.html").exists()


def test_format_1_has_no_neighbours(stored):
    with pytest.raises(InputError, match="train it again"):
        load_model(stored / "format_1").classify(stored / "tankers" / "0.png", nearest=1)


def test_it_enrols_as_it_did(stored):
    enroll(stored / "format_3", stored / "tankers", stored / "again", label="Tanker")
    predict(stored / "again", stored / "new_chips", stored / "now.csv")
    then = probabilities_in(stored / "format_3_enrolled.csv")
    np.testing.assert_allclose(probabilities_in(stored / "now.csv"), then, atol=5e-3)


def test_the_command_that_made_it_still_finds_it_and_restores_its_export(stored):
    before = snapshot(stored / "format_2")
    recipe = Recipe(weights="none", batch_size=4, learning_rate=1e-2, image_size=96, members=0.5, epochs=6)
    train(stored / "chips", stored / "format_2", recipe)
    for name in ("run.json", "model.keras"):
        assert snapshot(stored / "format_2")[stored / "format_2" / name] == before[stored / "format_2" / name]
    exported = tf.saved_model.load(str(stored / "format_2" / "saved_model"))
    chips = read_for_serving(stored / "format_2", stored / "new_chips" / "Carrier" / "0.png")
    served = exported.signatures["serving_default"](chips=chips)["probabilities"][0]
    np.testing.assert_allclose(served, probabilities_in(stored / "format_2.csv")[0], atol=1e-3)


@pytest.mark.usefixtures("without_export")
def test_an_unfinished_run_trains_again_on_its_split_and_says_so(stored, monkeypatch, capsys):
    monkeypatch.setattr("sar_keras.models.backbones.resnet.WIDTHS", (4, 4, 6, 8))
    folder = stored / "format_3_unfinished"
    before = snapshot(folder)
    train(stored / "chips", folder, recipe_of(folder))
    printed = capsys.readouterr().out
    assert printed.index("its training starts again") < printed.index("Epoch 1/6")
    assert all(snapshot(folder)[folder / name] == before[folder / name] for name in ("run.json", "split.csv"))
    now, then = (read_csv(run / "predictions.csv") for run in (folder, stored / "format_3"))
    assert [row["path"] for row in now] == [row["path"] for row in then]


def test_a_prepared_file_of_format_2_still_trains(stored):
    recipe = Recipe(**SMALL_NETWORK, batch_size=4, learning_rate=1e-2, epochs=1)
    study = Study(variants=[Variant("plain", recipe)], options=StudyOptions(repeats=1))
    results = run_study(
        study, stored / "study", prepared=stored / "prepared_2.npz", execution=Execution(export=False)
    )
    assert [one.metrics["chips"] for one in results.runs.values()] == [4]


def test_a_variant_that_an_earlier_release_began_keeps_its_voters(stored, capsys):
    shutil.copytree(stored / "format_4", stored / "study" / "runs" / "begun" / "seed0")
    recipe = Recipe(weights="none", batch_size=4, learning_rate=1e-2, image_size=96, members=0.5, epochs=6)
    study = Study(variants=[Variant("begun", recipe), Variant("new", recipe)])
    begun, new = (variant.recipe for variant in with_defaults_kept(study, stored / "study", None).variants)
    assert (begun.used_probes, begun.used_voters, begun.flips) == ((1.0,), (), "both")
    assert new == recipe
    assert "begun, so it keeps that release's voters" in capsys.readouterr().out


@pytest.mark.parametrize("source", ["data_dir", "prepared"])
def test_a_study_keeps_its_finished_run(stored, source):
    folder = stored / "study_1"
    run_dir = folder / "runs" / "plain" / "seed0"
    study = Study(variants=[Variant("plain", recipe_of(run_dir))], options=StudyOptions(repeats=1))
    given = {source: stored / "chips" if source == "data_dir" else folder / "prepared.npz"}
    before = snapshot(run_dir)
    assert not run_study(study, folder, execution=Execution(export=False), **given).failures
    assert snapshot(run_dir) == before
    (row,) = read_csv(folder / "results.csv")
    assert float(row["accuracy"]) == json.loads((run_dir / "metrics.json").read_text())["accuracy"]
    assert load_model(run_dir).description.classes == ["Carrier", "Fishing"]
