import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from sar_keras.errors import InputError
from sar_keras.runs import audit
from tests.helpers import class_folders, run, save, ship


def stems(sets):
    return sorted(sorted(Path(name).stem for name in members) for members in sets)


def test_a_clean_set_has_no_findings(tmp_path):
    found = audit(class_folders(tmp_path / "data", {"A": 30, "B": 30}), tmp_path / "out")
    assert found["chips"] == 60
    assert found["copies"] == found["overlapping_crops"] == found["label_conflicts"] == []
    assert found["shortcut_test"]["found"] is found["shortcut"] is False


def test_the_command_finds_what_was_planted_and_shows_names_as_text(tmp_path):
    data = class_folders(tmp_path / "data", {"A": 8, "<b>B": 8})
    save(data / "A" / "brighter.tif", ship(0).astype(np.float32) * 3.7)
    Image.fromarray(np.rot90(ship(1))).save(data / "A" / "turned.png")
    Image.fromarray(ship(2)).save(data / "A" / "lossy.jpg", quality=95)
    scene = ship(99, side=160)
    save(data / "A" / "left.tif", scene[10:138, 5:133])
    save(data / "<b>B" / "right.tif", scene[27:155, 22:150] // 3)
    (data / "A" / "broken.tif").write_bytes(b"II*")

    assert run("audit", f"--data_dir={data}", f"--output_dir={tmp_path}/out").returncode == 0
    found = json.loads((tmp_path / "out" / "audit.json").read_text())
    assert stems(found["copies"]) == [["000", "brighter"], ["001", "turned"], ["002", "lossy"]]
    assert stems(found["label_conflicts"]) == stems(found["overlapping_crops"]) == [["left", "right"]]
    assert [entry["path"] for entry in found["unreadable"]] == ["A/broken.tif"]
    page = (tmp_path / "out" / "audit.html").read_text()
    assert "&lt;b&gt;B" in page
    assert "<b>B" not in page
    assert "data:image/png" in page


@pytest.mark.parametrize("seed", range(8))
def test_two_crops_of_one_ship_are_found_at_any_offset(tmp_path, seed):
    scene, random = ship(seed, side=128, label="Carrier"), np.random.default_rng(seed)
    for label in "AB":
        top, left = random.integers(0, 33, 2)
        save(tmp_path / "data" / label / "crop.tif", scene[top : top + 96, left : left + 96])
    assert audit(tmp_path / "data", tmp_path / "out")["label_conflicts"] == [["A/crop.tif", "B/crop.tif"]]


def test_a_darker_class_is_a_shortcut(tmp_path):
    class_folders(tmp_path / "data", {"A": 12, "B": 12})
    for seed in range(100, 112):
        save(tmp_path / "data" / "Dark" / f"{seed}.tif", ship(seed) / np.float32(3))
    found = audit(tmp_path / "data", tmp_path / "out")
    assert found["shortcut"]
    assert found["shortcut_test"]["given_away"] == ["Dark"]


def test_a_class_that_was_cut_smaller_is_a_shortcut(tmp_path):
    for seed in range(24):
        margin = seed % 5 + 10 * (seed % 2)
        save(tmp_path / "data" / "AB"[seed % 2] / f"{seed}.tif", ship(seed, 96)[margin:, margin:])
    found = audit(tmp_path / "data", tmp_path / "out")
    assert (found["shortcut"], found["size_test"]["given_away"]) == (True, ["A", "B"])


def test_one_mmsi_under_two_labels(tmp_path):
    data = class_folders(tmp_path / "data", {"A/a": 2, "B/b": 2})
    (data / "meta.csv").write_text("id,mmsi\n000,412000001\n003,412000001\n")
    shutil.copy(data / "A/a/001.tif", data / "B/b/copy.tif")
    assert stems(audit(data, tmp_path / "out")["label_conflicts"]) == [["000", "003"], ["001", "copy"]]


def test_repeating_works_and_a_page_of_the_users_stays(tmp_path):
    data = class_folders(tmp_path, {"A": 2, "B": 2})
    assert audit(data, data)["classes"] == audit(data, data)["classes"] == {"A": 2, "B": 2}
    (data / "audit.html").write_text("<!DOCTYPE html> mine")
    with pytest.raises(InputError, match="did not write it"):
        audit(data, data)
    assert (data / "audit.html").read_text().endswith("mine")


def test_a_chip_too_large_for_memory_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr("sar_keras.datasets.survey.fingerprint", lambda _: np.empty(2**60, np.uint8))
    with pytest.raises(InputError, match=r"000\.tif: is too large for the free memory"):
        audit(class_folders(tmp_path / "data", {"A": 1}), tmp_path / "out")


def test_fusar_as_published(real_data, tmp_path):
    found = audit(real_data / "fusar-as-published", tmp_path)
    assert stems(found["copies"]) == [["Ship_C01S07N0945", "Ship_C01S07N1163"]]
    assert stems(found["label_conflicts"]) == [["Ship_C01S02N0205", "Ship_C04S02N0613"]]
    assert found["shortcut"]
    assert "Tanker" in found["shortcut_test"]["given_away"]


def test_fusar5_shows_some_ships_twice_and_none_more_often(real_data, tmp_path):
    found = audit(real_data / "fusar5", tmp_path)
    assert (found["chips"], found["shortcut"]) == (853, False)
    assert ["Ship_C01S07N1666", "Ship_C04S02N0753"] in stems(found["label_conflicts"])
    assert {len(members) for members in found["copies"]} == {2}
    assert len(found["copies"] + found["overlapping_crops"]) < 60
