import subprocess
import sys

import pytest

from sar_keras.commands.suppress import suppress_files
from sar_keras.datasets.layouts.walking import walk
from sar_keras.errors import InputError
from sar_keras.runs import audit, detect
from sar_keras.scenes.simulator import write_simulated_scene
from sar_keras.utils.ledger import LEDGER, Ledger
from sar_keras.utils.outputs import claim_file
from sar_keras.utils.storage import clear_leftovers, written_whole
from tests.helpers import class_folders, save, ship, snapshot
from tests.scenes.generated import SHIPS, scene_with

KILLED = """
import os, pathlib, sys
from sar_keras.utils.storage import written_whole
with written_whole(pathlib.Path(sys.argv[1])) as scratch:
    scratch.write_text("half")
    os._exit(1)
"""


def write(folder, name, text, command="detect"):
    with Ledger(folder, command).writing(name) as scratch:
        scratch.write_text(text)


def test_a_file_is_ours_until_it_changes_even_after_its_folder_moves(tmp_path):
    write(tmp_path / "a", "ships.csv", "one")
    path = (tmp_path / "a").rename(tmp_path / "b") / "ships.csv"
    claim_file(path, "detect", "output")
    with pytest.raises(InputError, match="did not write it; move"):
        claim_file(path, "predict", "output")
    path.write_text("two")
    with pytest.raises(InputError, match="did not write it as it now is"):
        claim_file(path, "detect", "output")


def test_an_edit_made_while_a_command_works_is_kept(tmp_path):
    write(tmp_path, "a.csv", "first")
    for number in (1, 2):
        with claim_file(tmp_path / "a.csv", "detect", "output").writing("a.csv") as scratch:
            (tmp_path / "a.csv").write_text(f"edit {number}")
            scratch.write_text("new")
    texts = {path.name: path.read_text() for path in tmp_path.glob("*.csv")}
    assert texts == {"a.csv": "new", "a.kept1.csv": "edit 1", "a.kept2.csv": "edit 2"}


def test_a_ledger_cut_short_loses_only_its_last_line_and_repeats_add_none(tmp_path):
    for name in ("a", "b"):
        write(tmp_path, name, name)
    (tmp_path / LEDGER).write_bytes((tmp_path / LEDGER).read_bytes()[:-9])
    write(tmp_path, "c", "c")
    assert [Ledger(tmp_path).is_untouched(name) for name in "abc"] == [True, False, True]
    size = (tmp_path / LEDGER).stat().st_size
    write(tmp_path, "c", "c")
    assert (tmp_path / LEDGER).stat().st_size == size


@pytest.mark.parametrize("name", ["ships.csv", "ships.html"])
def test_an_addition_at_the_end_of_detects_output_survives(tmp_path, name):
    scene = save(tmp_path / "a.tif", scene_with(SHIPS))
    detect(scene, tmp_path / "ships.csv")
    (tmp_path / name).write_text((tmp_path / name).read_text() + "checked")
    before = snapshot(tmp_path)
    with pytest.raises(InputError, match=name):
        detect(scene, tmp_path / "ships.csv")
    assert snapshot(tmp_path) == before


def test_simulate_replaces_its_own_table_and_not_the_users(tmp_path):
    write_simulated_scene(tmp_path, cells=1)
    table = write_simulated_scene(tmp_path, seed=1, cells=1)[1]
    table.write_text("mine")
    with pytest.raises(InputError, match=r"ais\.csv"):
        write_simulated_scene(tmp_path, cells=1)
    assert table.read_text() == "mine"


def test_what_a_killed_command_left_is_cleared_and_what_a_live_one_writes_is_not(tmp_path):
    scene = save(tmp_path / "a.tif", scene_with([]))
    subprocess.run([sys.executable, "-c", KILLED, tmp_path / "ships.csv"])
    (tmp_path / ".partial-12-34.csv").write_text("of 0.3.0")
    assert len(list(tmp_path.glob(".partial-*"))) == 2
    detect(scene, tmp_path / "ships.csv")
    assert not list(tmp_path.glob(".partial-*"))
    with written_whole(tmp_path / "live.txt") as scratch:
        scratch.write_text("whole")
        clear_leftovers(tmp_path)
    assert (tmp_path / "live.txt").read_text() == "whole"


def test_output_is_not_data_whichever_release_wrote_it(tmp_path):
    data = class_folders(tmp_path / "data", {"A": 2, "B": 2})
    audit(data, data)
    suppress_files(data / "A", data / "now")
    for name in ("listed/suppressed/a.tif", "unlisted/suppressed/a.tif", "set/chips/s/r1_c1_0.tif"):
        save(data / name, ship())
    (data / "listed" / ".written.json").write_text('["suppressed/a.tif"]')
    (data / "unlisted" / "quality.csv").write_text("path,UR,DR,C,kept_share,")
    (data / "set" / ".written.json").write_text('["chips/s/r1_c1_0.tif"]')
    (data / "copied.csv").write_bytes("path;label;confidence;p_A\nA/000.tif;B;1;0".encode("utf-16"))
    contents = walk(data)
    assert ([chip.parent.name for chip in contents.chips], contents.tables) == (list("AABB"), [])
    assert audit(data, tmp_path / "out")["classes"] == {"A": 2, "B": 2}
