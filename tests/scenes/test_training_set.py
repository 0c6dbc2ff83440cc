"""A set as an analyst uses it over several days."""

import shutil

import numpy as np
import pytest

from sar_keras.chips import read_chip
from sar_keras.config.options import DataOptions, SplitOptions
from sar_keras.datasets.layouts import list_dataset
from sar_keras.datasets.splits import LEFT_OUT, split_survey
from sar_keras.datasets.survey import survey_dataset
from sar_keras.errors import InputError
from sar_keras.runs import cut
from tests.helpers import ROOT, geotiff, read_csv, snapshot
from tests.scenes.generated import SHIPS, UTM, amplitudes_of, scene_with, sea


def write_pass(folder, name, seed=0, column="mmsi", values=range(1, 6), ships=SHIPS):
    scene = geotiff(folder / f"{name}.tif", scene_with(SHIPS, seed), **UTM)
    rows = [
        f"{s[0]},{s[1]},{'AB'[at % 2]},{value}"
        for at, (s, value) in enumerate(zip(ships, values, strict=False))
    ]
    (folder / f"{name}.csv").write_text("\n".join([f"row,column,label,{column}", *rows]))
    return scene, folder / f"{name}.csv"


def listed(folder):
    rows = list_dataset(folder, DataOptions()).records
    assert sorted(one.path for one in rows) == sorted(folder.rglob("r*.tif"))
    return sorted((one.scene, one.mmsis[0], one.label) for one in rows)


def test_scenes_are_added_and_a_repeat_replaces_only_its_own(tmp_path):
    out, first, second = tmp_path / "set", write_pass(tmp_path, "a"), write_pass(tmp_path, "b", 1)
    assert cut(*first, out) == cut(*second, out) == {"A": 3, "B": 2}
    before = snapshot(out / "chips" / "b")
    cut(*write_pass(tmp_path, "a", values=[7, 8], ships=SHIPS[1:]), out)
    assert [one[:2] for one in listed(out)] == [("a", "7"), ("a", "8"), *(("b", str(n)) for n in range(1, 6))]
    assert snapshot(out / "chips" / "b") == before


def test_another_scene_of_the_same_name_is_another_scene_and_a_renamed_one_is_not(tmp_path):
    out = tmp_path / "set"
    for day in (0, 1, 1):
        scene, table = write_pass(tmp_path / str(day), "scene", day)
        cut(scene, table, out)
    cut(scene.rename(scene.with_name("renamed.tif")), table, out)
    assert (len(listed(out)), len({one[0] for one in listed(out)})) == (10, 2)


def test_edits_survive_any_number_of_repeats_as_a_spreadsheet_saves_them(tmp_path):
    out, inputs = tmp_path / "set", write_pass(tmp_path, "a")
    cut(*inputs, out)
    rows = [[*row.values(), ""] for row in read_csv(out / "manifest.csv")]
    rows[0][1], rows[1][4] = "Côtier", "seen in port"
    del rows[2]
    lines = ["My ships", "Path;Class;MMSI;Scene;Note", *map(";".join, rows)]
    (out / "manifest.csv").write_bytes("\r\n".join(lines).encode("cp1252"))
    cut(*write_pass(tmp_path, "b", 1), out)
    # The table's rows are now in another order, which renames the chips.
    header, *points = inputs[1].read_text().splitlines()
    inputs[1].write_text("\n".join([header, *points[::-1]]))
    for _ in range(2):
        assert cut(*inputs, out) == {"A": 1, "B": 1}
        records = [one for one in list_dataset(out, DataOptions()).records if one.scene == "a"]
        assert {one.mmsis[0]: one.label for one in records} == {"1": "Côtier", "2": "B", "4": "B", "5": "A"}
        text = (out / "manifest.csv").read_text()
        assert text.startswith("My ships\nPath;Class;MMSI;Scene;Note\n")
        assert ";2;a;seen in port" in text
    shutil.rmtree(out / "chips" / "a")
    assert cut(*inputs, out) == {"A": 2, "B": 1}
    assert len(listed(out)) == 10


def test_a_ship_deleted_with_its_chip_stays_out(tmp_path):
    out, inputs = tmp_path / "set", write_pass(tmp_path, "a")
    cut(*inputs, out)
    *lines, last = (out / "manifest.csv").read_text().splitlines()
    (out / "manifest.csv").write_text("\n".join(lines))
    (out / last.split(",")[0]).unlink()
    for _ in range(3):
        cut(*inputs, out)
        assert len(listed(out)) == 4


def test_a_chip_that_the_user_changed_stays(tmp_path):
    out, inputs = tmp_path / "set", write_pass(tmp_path, "a")
    cut(*inputs, out)
    chip = geotiff(out / read_csv(out / "manifest.csv")[0]["path"], scene_with(SHIPS)[:99, :99])
    cut(*inputs, out)
    assert (read_chip(chip).shape, len(listed(out))) == ((99, 99), 5)


def test_a_table_that_gives_no_chip_is_refused_and_deletes_none(tmp_path):
    out, (scene, table) = tmp_path / "set", write_pass(tmp_path, "a")
    cut(scene, table, out)
    table.write_text("row,column,label\n500,200,A")
    with pytest.raises(InputError, match=r"gives no chip \(1: no ship was detected"):
        cut(scene, table, out)
    assert len(listed(out)) == 5


def test_a_manifest_of_the_users_own_is_no_set(tmp_path):
    (tmp_path / "manifest.csv").write_text("path,label,mmsi,scene\r\n")
    with pytest.raises(InputError, match=r"manifest\.csv: exists"):
        cut(*write_pass(tmp_path / "in", "a"), tmp_path)


def test_a_folder_of_sets_is_joined_and_they_are_no_scenes(tmp_path):
    for seed, name in enumerate("ab"):
        cut(*write_pass(tmp_path / "in", name, seed), tmp_path / "in" / "sets" / name)
    assert len(listed(tmp_path / "in" / "sets")) == 10
    (tmp_path / "all.csv").write_text("scene,row,column,label\na,60,500,A\nb,60,500,B")
    assert cut(tmp_path / "in", tmp_path / "all.csv", tmp_path / "out") == {"A": 1, "B": 1}


def test_a_set_of_0_3_0_grows_and_is_read_as_amplitudes(tmp_path):
    out = shutil.copytree(ROOT / "tests" / "stored_runs" / "cut_1", tmp_path / "set")
    chip = out / "chips" / "pass_a" / "r60_c500_0.tif"
    np.testing.assert_array_equal(read_chip(chip, input_scale="db"), read_chip(chip))
    (out / "manifest.csv").write_text((out / "manifest.csv").read_text().replace("Tanker", "Tug"))
    for _ in range(2):
        cut(*write_pass(tmp_path, "pass_a"), out)
        assert [one[1:] for one in listed(out)] == [
            ("1", "Cargo"),
            ("2", "Tug"),
            ("3", "Cargo"),
            ("4", "B"),
            ("5", "A"),
        ]


@pytest.mark.parametrize("column", ["imo", "vessel_id", "Ship ID", "group"])
def test_a_vessel_under_any_header_stays_on_one_side(tmp_path, column):
    for seed in range(4):
        cut(*write_pass(tmp_path, f"p{seed}", seed, column, range(9000001, 9000006)), tmp_path / "set")
    survey = survey_dataset(tmp_path / "set", DataOptions())
    parts = split_survey(survey, SplitOptions(group_by="vessel", validation_fraction=0)).parts
    assert len({(chip.record.group, part) for chip, part in zip(survey.chips, parts, strict=True)}) == 5


def test_the_split_is_kept_and_an_unknown_imo_number_is_no_vessel(tmp_path):
    cells = ["IMO0000000,Test", "Unknown,val", "0,", "IMO9321483,train", "9 321 483,train"]
    cut(*write_pass(tmp_path, "a", 0, "IMO,subset", cells), tmp_path / "set")
    assert [(row["group"], row["split"]) for row in read_csv(tmp_path / "set" / "manifest.csv")] == [
        *(("", "test"), ("", "validation"), ("", "")),
        *[("9321483", "train")] * 2,
    ]
    with pytest.raises(InputError, match="line 3: split must be"):
        cut(*write_pass(tmp_path, "a", 0, "split", ["test", "tset"]), tmp_path / "set")


@pytest.mark.parametrize("pitch", [40, 80])
def test_a_crowded_anchorage_can_be_split(tmp_path, pitch):
    ships = [
        (100 + pitch * row, 100 + pitch * column, 12 + 8 * (column % 2), 4, 22)
        for row, column in np.ndindex(10, 10)
    ]
    speckle = sea((1000, 1000), 1)
    scene = geotiff(
        tmp_path / "a.tif", (amplitudes_of(np.ones((1000, 1000)), ships) * np.sqrt(speckle)), **UTM
    )
    (tmp_path / "a.csv").write_text(
        "\n".join(["row,column,label", *(f"{s[0]},{s[1]},L{s[2]}" for s in ships)])
    )
    assert cut(scene, tmp_path / "a.csv", tmp_path / "set") == {"L12": 50, "L20": 50}
    parts = split_survey(survey_dataset(tmp_path / "set", DataOptions()), SplitOptions()).parts.tolist()
    assert (parts.count("test"), parts.count(LEFT_OUT)) == (26, 0)


@pytest.mark.parametrize(
    ("flags", "stored"),
    [
        ({"input_scale": "db"}, lambda a: 20 * np.log10(a)),
        ({"input_scale": "intensity"}, np.square),
        ({"band": "2,1"}, lambda a: a[..., ::-1]),
    ],
)
def test_nothing_is_converted_twice(tmp_path, flags, stored):
    amplitudes = np.dstack([scene_with(SHIPS), scene_with(SHIPS, 1)]).astype("f")[
        ..., : 1 + ("band" in flags)
    ]
    scene, table = write_pass(tmp_path, "a")
    cut(geotiff(scene, stored(amplitudes), **UTM), table, tmp_path / "set", snap=0, **flags)
    chip = tmp_path / "set" / "chips" / "a" / "r128_c128_1.tif"
    for reading in (flags, {}):
        np.testing.assert_allclose(
            read_chip(chip, **reading), amplitudes[79:179, 79:179].squeeze(), rtol=1e-4
        )


def test_a_point_on_no_data_gets_no_chip(tmp_path):
    scene, table = write_pass(tmp_path, "a")
    pixels = scene_with(SHIPS)
    pixels[:90] = 0
    assert cut(geotiff(scene, pixels, **UTM), table, tmp_path / "set", snap=0) == {"A": 2, "B": 2}
    assert [row["reason"] for row in read_csv(tmp_path / "set" / "unmatched.csv")] == ["no data there"]
