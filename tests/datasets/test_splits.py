import shutil
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from sar_keras.config.recipe import Recipe
from sar_keras.datasets.layouts import list_dataset
from sar_keras.datasets.seen import NOTHING_SEEN
from sar_keras.datasets.splits import LEFT_OUT, NOT_DRAWN, split_survey
from sar_keras.datasets.stratifying import hold_out
from sar_keras.datasets.survey import survey_dataset, survey_listing
from sar_keras.errors import InputError
from tests.helpers import class_folders, save, ship


def parts_of(folder, **flags):
    recipe = Recipe(**flags)
    survey = survey_dataset(folder, recipe)
    return dict(
        zip((chip.record.name for chip in survey.chips), split_survey(survey, recipe).parts, strict=True)
    )


def write_manifest(folder, column, values):
    class_folders(folder, {"chips": len(values)})
    rows = [f"chips/{index:03d}.tif,{'AB'[index % 2]},{value}" for index, value in enumerate(values)]
    (folder / "manifest.csv").write_text("\n".join([f"path,label,{column}", *rows]))


def test_stratified_and_seeded(tmp_path):
    class_folders(tmp_path, {"A": 30, "B": 10})
    flags = {"test_fraction": 0.4, "validation_fraction": 1 / 6}
    parts = parts_of(tmp_path, **flags)
    assert Counter(f"{name[0]} {part}" for name, part in parts.items()) == {
        **{"A test": 12, "A validation": 3, "A train": 15},
        **{"B test": 4, "B validation": 1, "B train": 5},
    }
    assert parts == parts_of(tmp_path, **flags) != parts_of(tmp_path, seed=1, **flags)
    assert set(parts_of(tmp_path, test_fraction=0).values()) == {"train"}


@pytest.mark.parametrize("seed", range(30))
def test_groups_stay_whole_and_every_class_keeps_training_chips(seed):
    random = np.random.default_rng(seed)
    targets, groups = random.integers(0, 4, 80), random.integers(0, random.integers(5, 60), 80)
    held = hold_out(targets, groups, random.uniform(0.05, 0.9), random)
    assert held.any()
    assert not set(groups[held]) & set(groups[~held])
    assert set(targets[~held]) == set(targets)


def test_copies_crops_and_vessels_fall_on_one_side(tmp_path):
    class_folders(tmp_path, {"A/a": 6, "B/b": 6})
    shutil.copy(tmp_path / "A/a/000.tif", tmp_path / "A/a/copy.tif")
    save(tmp_path / "B/b/crop.tif", ship(6)[5:, 9:])
    (tmp_path / "meta.csv").write_text("id,mmsi\n001,412000001\n002,412000001\n")
    for seed in range(12):
        parts = parts_of(tmp_path, seed=seed, test_fraction=0.5)
        assert LEFT_OUT not in parts.values()
        assert parts["A/a/000.tif"] == parts["A/a/copy.tif"]
        assert parts["B/b/006.tif"] == parts["B/b/crop.tif"]
        assert parts["A/a/001.tif"] == parts["A/a/002.tif"]


@pytest.mark.parametrize(("column", "group_by"), [("group", "vessel"), ("scene", "scene")])
def test_manifest_groups_and_scenes(tmp_path, column, group_by):
    write_manifest(tmp_path, column, [index // 4 for index in range(24)])
    parts = list(parts_of(tmp_path, group_by=group_by).values())
    assert set(parts) == {"train", "validation", "test"}
    assert all(len(set(parts[start : start + 4])) == 1 for start in range(0, 24, 4))


def split_of(folder, **flags):
    return split_survey(survey_dataset(folder, Recipe()), Recipe(**flags))


@pytest.mark.parametrize("flags", [{}, {"folds": 3, "fold": 2}])
def test_known_scenes_are_held_out_unasked(tmp_path, flags):
    write_manifest(tmp_path, "scene", [index // 6 for index in range(24)])
    split = split_of(tmp_path, **flags)
    assert split.kind == "scene"
    assert set((split.parts == "test").reshape(4, 6).sum(axis=1)) == {0, 6}
    drawn = split_of(tmp_path, group_by="vessel", **flags)
    assert (drawn.kind, "also trained on" in drawn.notes[0]) == ("vessel", True)


def test_ships_are_drawn_where_a_class_has_one_scene(tmp_path):
    write_manifest(tmp_path, "scene", [index // 6 if index % 2 else "all of A" for index in range(24)])
    split = split_of(tmp_path)
    assert (split.kind, set(split.targets[split.parts == "test"])) == ("vessel", {0, 1})
    assert "Too few scenes" in split.notes[0]


@pytest.mark.parametrize("seed", range(4))
def test_no_claim_of_new_scenes_where_some_chips_have_none(tmp_path, seed):
    write_manifest(tmp_path, "scene", [index // 6 for index in range(24)] + [""] * 20)
    assert split_of(tmp_path, seed=seed).kind in ("partly_scene", "vessel")


@pytest.mark.parametrize(
    ("seen_scenes", "kind"),
    [
        (["S0", "S1", "S2"], "scene"),
        (["s0", "s1", "s2", "s3"], "pretrained_scene"),
        ([""], "pretrained_scene"),
    ],
)
def test_new_scenes_are_new_to_the_starting_weights_too(tmp_path, seen_scenes, kind):
    write_manifest(tmp_path, "scene", [f"s{index // 6}" for index in range(24)])
    survey = replace(survey_dataset(tmp_path, Recipe()), earlier=replace(NOTHING_SEEN, scenes=seen_scenes))
    split = split_survey(survey, Recipe())
    assert split.kind == kind
    assert kind != "scene" or split.indices("test").tolist() == list(range(18, 24))


def test_group_numbers_and_numbered_files_match_only_within_their_own_dataset(tmp_path):
    def survey_of(folder, name, seeds, seen=NOTHING_SEEN, prefix=""):
        rows = []
        for number, seed in enumerate(seeds):
            file = save(folder / f"{number}_{'VV' if name == 'first' else 'VH'}.tif", ship(seed))
            rows.append(f"{file.name},A,{prefix}{number}")
        (table := folder / f"{name}.csv").write_text("\n".join(["path,label,group", *rows]))
        return survey_listing(table, list_dataset(table, Recipe()), Recipe(), seen)

    seen = survey_of(tmp_path / "a", "first", range(10)).as_seen(range(10))
    other = survey_of(tmp_path / "b", "other", range(10, 20), seen)
    assert (other.seen().sum(), "group numbers" in other.notes[-1]) == (0, True)
    assert survey_of(tmp_path / "a", "more", range(20, 30), seen).seen().all()
    named = survey_of(tmp_path / "c", "first", range(10), prefix="alder ").as_seen(range(10))
    assert survey_of(tmp_path / "d", "other", range(10, 20), named, "Alder ").seen().all()


def test_fusars_scenes_are_told_by_their_geometry(tmp_path):
    class_folders(tmp_path, {"A/a": 8, "B/b": 8})
    rows = [f"{index:03d},,{20 + index % 4},1.7,1.1" for index in range(16)]
    (tmp_path / "meta.csv").write_text("\n".join(["id,mmsi,centerLookAngle,heightspace,widthspace", *rows]))
    assert len(set(split_of(tmp_path).indices("test") % 4)) == 1


def test_a_vessel_seen_in_every_scene_stays_out_of_training(tmp_path):
    write_manifest(tmp_path, "scene,mmsi", [f"{i // 5},{412000001 if i % 5 == 0 else ''}" for i in range(30)])
    parts = list(parts_of(tmp_path, group_by="scene").values())
    assert set(parts[::5]) == {"test", LEFT_OUT}
    assert all(len(set(parts[start + 1 : start + 5])) == 1 for start in range(0, 30, 5))


def test_given_parts_are_respected_but_for_leaks(tmp_path):
    class_folders(tmp_path, {f"{part}/{label}": 3 for part in ("train", "val", "test") for label in "AB"})
    shutil.copy(next((tmp_path / "test/A").iterdir()), tmp_path / "train/A/leak.tif")
    parts = parts_of(tmp_path)
    assert parts.pop("train/A/leak.tif") == LEFT_OUT
    assert all(part.startswith(name.split("/")[0]) for name, part in parts.items())


@pytest.mark.parametrize(
    ("counts", "flags", "message"),
    [
        ({"A": 5}, {}, r"only one class \(A\)"),
        ({"A": 5, "Tug": 1}, {}, r"Tug \(1 chip.*--min_class_size=2"),
        ({"A": 5, "B": 5}, {"group_by": "scene"}, "needs each chip's scene"),
    ],
)
def test_what_cannot_be_split(tmp_path, counts, flags, message):
    with pytest.raises(InputError, match=message):
        parts_of(class_folders(tmp_path, counts), **flags)


def test_real_scenes_are_held_out_whole(real_data):
    parts = parts_of(real_data / "opensarship", group_by="scene", min_class_size=10)
    sides = {(name.split("/")[1], part) for name, part in parts.items()}
    assert len(sides) == len({scene for scene, _ in sides})
    assert {part for _, part in sides} == {"train", "validation", "test"}


def test_a_draw_is_seeded_and_then_split_by_class(tmp_path):
    class_folders(tmp_path, {"A": 30, "B": 12, "C": 5})
    flags = {"draw": "A:10, B:5", "test_fraction": 0.4, "validation_fraction": 0}
    parts = parts_of(tmp_path, **flags)
    assert Counter(f"{name[0]} {part}" for name, part in parts.items() if part != NOT_DRAWN) == {
        **{"A test": 4, "A train": 6, "B test": 2, "B train": 3, "C test": 2, "C train": 3}
    }
    undrawn = [
        {name for name, part in parts_of(tmp_path, seed=seed, **flags).items() if part == NOT_DRAWN}
        for seed in (0, 0, 1)
    ]
    assert undrawn[0] == undrawn[1] != undrawn[2]
    assert Counter(parts_of(tmp_path, draw="5,A:6").values())[NOT_DRAWN] == 24 + 7
    for draw, message in (("6", "has 5 C chips, not 6"), ("D:2", "no class D")):
        with pytest.raises(InputError, match=message):
            parts_of(tmp_path, draw=draw)


def test_folds_test_each_chip_once_and_keep_groups_whole(tmp_path):
    write_manifest(tmp_path, "group", [f"g{index // 4}" for index in range(40)])
    folds = [parts_of(tmp_path, folds=5, fold=fold) for fold in range(1, 6)]
    tested = [[name for name, part in parts.items() if part == "test"] for parts in folds]
    assert sorted(name for names in tested for name in names) == sorted(folds[0])
    assert [len({int(name[-7:-4]) // 4 for name in names}) for names in tested] == [2] * 5


def test_folds_refuse_a_dataset_with_its_own_test_chips(tmp_path):
    write_manifest(tmp_path, "split", ["train"] * 8 + ["test"] * 2)
    with pytest.raises(InputError, match="--folds=0"):
        parts_of(tmp_path, folds=2)
