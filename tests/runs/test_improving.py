"""Correcting labels, keeping a split, and starting from a trained run."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from sar_keras.chips import read_chip
from sar_keras.errors import InputError
from sar_keras.models.graph import backbone_of
from sar_keras.runs import Recipe, evaluate, load_model, train
from sar_keras.runs.earlier import choose_split, survey_for
from tests.helpers import SMALL_NETWORK, class_folders, read_csv, save, ship, snapshot

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("without_export")]
RECIPE = Recipe(**SMALL_NETWORK, epochs=1, flip_averaging=False)


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    folder = tmp_path_factory.mktemp("first")
    train(class_folders(folder / "data", {"A": 12, "B": 12}), folder / "run", RECIPE)
    return folder


def sides(run):
    return {row["path"]: row["split"] for row in read_csv(run / "split.csv")}


def test_corrections_on_the_same_split_are_recorded_and_compared(first, tmp_path):
    data, before = shutil.copytree(first / "data", tmp_path / "data"), sides(first / "run")
    (relabelled, dropped, moved), tested = (
        [n for n in before if before[n] == "train"][:3],
        [n for n in before if before[n] == "test"],
    )
    (data / moved).rename(data / "B" / "moved.tif")
    save(data / "A" / "twin.tif", read_chip(data / tested[0])[::-1])
    class_folders(data, {"A": 4, "B": 4}, first_seed=100)
    (tmp_path / "c.csv").write_text(f"path,label\n{relabelled},B\n{dropped},\n")
    files, recipe = (
        snapshot(data),
        replace(RECIPE, seed=5, corrections=tmp_path / "c.csv", split_from=first / "run"),
    )
    metrics, after = train(data, tmp_path / "run", recipe), sides(tmp_path / "run")

    assert snapshot(data) == files
    assert all(after[name] == side for name, side in before.items() if name not in (dropped, moved))
    assert (after["B/moved.tif"], after["A/twin.tif"], dropped in after) == ("train", "test", False)
    assert [side for name, side in after.items() if name[2] == "1"].count("test") == 2
    stored = json.loads((tmp_path / "run" / "run.json").read_text())["corrections"]
    assert stored == [{"path": relabelled, "from": "A", "to": "B"}, {"path": dropped, "from": "A", "to": ""}]
    then, comparison = json.loads((first / "run" / "metrics.json").read_text()), metrics["comparison"]
    assert (comparison["chips"], comparison["accuracy_before"]) == (
        then["chips"],
        pytest.approx(then["accuracy"]),
    )
    assert "McNemar" in (tmp_path / "run" / "report.html").read_text()
    assert not any(name in (tmp_path / "run" / "review.html").read_text() for name in tested)


def test_a_new_chip_that_joins_two_sides_is_left_out(first, tmp_path):
    data, before = shutil.copytree(first / "data", tmp_path / "data"), sides(first / "run")
    trained, tested = (next(name for name in before if before[name] == side) for side in ("train", "test"))
    save(data / "A" / "bridge.tif", read_chip(data / tested)[::-1])
    (data / "groups.csv").write_text(f"path,group\nA/bridge.tif,v\n{trained},v\n")
    recipe = replace(RECIPE, split_from=first / "run")
    survey = survey_for(data, [recipe])
    parts = dict(
        zip((chip.record.name for chip in survey.chips), choose_split(survey, recipe).parts, strict=True)
    )
    assert parts == before | {"A/bridge.tif": "left out"}


def test_file_names_alone_share_no_chips_but_files_saved_again_keep_their_sides(first, tmp_path):
    recipe, before = replace(RECIPE, split_from=first / "run"), sides(first / "run")
    for seed, name in enumerate(before):
        save(tmp_path / "other" / name, ship(200 + seed))
        save(tmp_path / "again" / name, read_chip(first / "data" / name) * 3)
    with pytest.raises(InputError, match="has none of the chips"):
        train(tmp_path / "other", tmp_path / "run", recipe)
    assert choose_split(survey_for(tmp_path / "again", [recipe]), recipe).parts.tolist() == list(
        before.values()
    )


def test_a_wrong_path_in_the_corrections_is_named(first, tmp_path):
    (tmp_path / "c.csv").write_text("path,label\nA/none.tif,B\n")
    with pytest.raises(InputError, match="line 2: there is no chip A/none"):
        train(first / "data", tmp_path / "run", replace(RECIPE, corrections=tmp_path / "c.csv"))


def test_starting_from_a_run_with_other_classes_and_bands(first, tmp_path):
    for seed in range(36):
        save(
            tmp_path / "data" / "XYZ"[seed % 3] / f"{seed}.tif",
            np.dstack([ship(seed), ship(seed) // 2]),
            planarconfig="contig",
        )
    recipe = replace(RECIPE, weights=first / "run", band="1,2", freeze_base=True, test_fraction=0.5, seed=3)
    train(tmp_path / "data", tmp_path / "run", recipe)
    models = [load_model(one / "run").classifier.get_layer("network") for one in (first, tmp_path)]
    for pair in zip(*(backbone_of(one).get_weights() for one in models), strict=True):
        np.testing.assert_array_equal(*pair)
    learnt = {int(name[2:5]) for name, side in sides(first / "run").items() if side != "test"}
    tested = {int(name[2:-4]) for name, side in sides(tmp_path / "run").items() if side == "test"}
    assert tested and not tested & learnt
    assert evaluate(tmp_path / "run", tmp_path / "data", tmp_path / "scores")["chips"] == len(tested)
    with pytest.raises(InputError, match=r"pass --backbone=resnet18 .* --drop_stages=3"):
        train(tmp_path / "data", tmp_path / "other", replace(recipe, drop_stages=0))
