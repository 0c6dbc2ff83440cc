import inspect
import subprocess
import sys
import typing
from dataclasses import replace

import pytest

import sar_keras
from sar_keras import runs
from sar_keras.chips import read_chip
from sar_keras.commands.suppress import suppress_files
from sar_keras.config.command_line import run_command
from sar_keras.config.options import (
    CutOptions,
    DataOptions,
    EnrolOptions,
    EvidenceOptions,
    ExportOptions,
    ReadOptions,
    SearchOptions,
    SuppressOptions,
    TimeOptions,
)
from sar_keras.config.recipe import Recipe
from sar_keras.config.settings import UNSET
from sar_keras.errors import InputError
from sar_keras.sidelobe import METHODS
from tests.helpers import ROOT, assert_one_line_error, class_folders, run


@pytest.fixture
def parse(monkeypatch):
    def parsed(*flags):
        recipes = []
        monkeypatch.setattr(sys, "argv", ["train", *flags])
        with pytest.raises(SystemExit, match="0"):
            run_command(lambda given: recipes.append(Recipe.pick(given)), "", {}, Recipe)
        return recipes[0]

    return parsed


def test_default_cfg_equals_no_flagfile(parse):
    assert parse(f"--flagfile={ROOT}/configs/default.cfg") == parse() == Recipe()


@pytest.mark.parametrize("config", sorted((ROOT / "configs").glob("*.cfg")), ids=lambda path: path.stem)
def test_a_config_survives_being_written_out(parse, config):
    recipe = parse(f"--flagfile={config}", "--classes=A b,C", "--pixel_spacing=1,2")
    assert parse(*recipe.to_flags()) == recipe


def test_a_flagfile_saved_on_windows_and_later_flags(parse, tmp_path):
    (tmp_path / "a.cfg").write_bytes(b"\xef\xbb\xbf# mine\r\n--epochs=3\r\n--seed=1\r\n")
    assert parse(f"--flagfile={tmp_path}/a.cfg", "--seed=2") == Recipe(epochs=3, seed=2)


def test_a_nested_flagfile_is_found_beside_its_parent_and_a_loop_is_refused(parse, tmp_path):
    (tmp_path / "a.cfg").write_text("--flagfile=b.cfg\n--seed=1\n")
    (tmp_path / "b.cfg").write_text("  // mine\n--epochs=3 \n\n--seed=2")
    assert parse("--flagfile", f"{tmp_path}/a.cfg") == Recipe(epochs=3, seed=1)
    (tmp_path / "b.cfg").write_text("--flagfile=a.cfg")
    assert_one_line_error(run("train", f"--flagfile={tmp_path}/a.cfg"), "a.cfg", "includes itself")


def test_derived_defaults_follow_a_change():
    assert replace(Recipe(), image_size=256) == Recipe(image_size=256)
    assert Recipe(epochs=3).filled({"epochs": 9, "shift": 0.1}) == Recipe(epochs=3, shift=0.1)


def test_a_shipped_config_is_found_by_name_from_any_folder(parse, tmp_path, monkeypatch):
    wanted = parse(f"--flagfile={ROOT}/configs/paper_dml.cfg")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "paper_dml").mkdir()
    assert parse("--flagfile=paper_dml") == parse("--flagfile=configs/paper_dml.cfg") == wanted != Recipe()


def test_one_command_has_every_verb():
    def printed(*words):
        return subprocess.run(
            [sys.executable, "-m", "sar_keras", *words], capture_output=True, text=True, cwd=ROOT
        )

    verbs = {path.stem for path in (ROOT / "sar_keras").glob("[a-z]*.py")} - {"errors"} | {"export"}
    assert verbs == {line.split()[0] for line in printed().stdout.splitlines() if line.startswith("  ")}
    assert printed("--version").stdout.split() == ["sar-keras", sar_keras.__version__]
    text = printed("train", "--help").stdout
    assert (
        text.index("Most used:")
        < text.index("\n--epochs")
        < text.index("The loss:")
        < text.index("--proxies")
    )
    assert_one_line_error(printed("trian"), "trian", "train")


def test_every_choice_has_its_table_entry():
    def choices(settings, name):
        return set(typing.get_args(typing.get_type_hints(settings)[name]))

    assert choices(Recipe, "suppression") - {"none"} == choices(SuppressOptions, "method") == set(METHODS)


@pytest.mark.parametrize(
    ("function", "groups"),
    [
        (read_chip, [ReadOptions]),
        (runs.audit, [DataOptions]),
        (runs.cut, [CutOptions]),
        (runs.detect, [ReadOptions, SearchOptions, TimeOptions, EvidenceOptions]),
        (runs.enroll, [EnrolOptions]),
        (runs.evaluate, [DataOptions]),
        (runs.export, [ExportOptions]),
        (runs.load_model, [ReadOptions]),
        (runs.predict, [ReadOptions, EvidenceOptions]),
        (runs.read_for_serving, [ReadOptions]),
        (suppress_files, [SuppressOptions]),
    ],
)
def test_each_flag_is_a_keyword_with_the_same_default(function, groups):
    parameters = inspect.signature(function).parameters
    for group in groups:
        for name, default in group().to_dict().items():
            assert parameters[name].default in (default, UNSET), name


@pytest.mark.parametrize(
    ("flags", "is_planned", "probes", "dropped_stages"),
    [
        ({}, True, (), 1),
        ({"probes": "1"}, True, (1,), 1),
        ({"head": "pooled"}, False, (), 0),
        ({"head": "pooled", "planning": "on"}, True, (), 0),
        ({"head": "pooled", "probing": "on", "probes": "1,0.5"}, False, (1, 0.5), 0),
        ({"head": "pooled", "drop_stages": 1}, False, (), 1),
        ({"planning": "off", "probing": "off", "drop_stages": 0}, False, (), 0),
    ],
)
def test_the_head_only_gives_defaults_to_planning_probing_and_depth(
    flags, is_planned, probes, dropped_stages
):
    recipe = Recipe(**flags)
    assert (recipe.is_planned, recipe.used_probes, recipe.dropped_stages) == (
        is_planned,
        probes,
        dropped_stages,
    )


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"epochs": 0}, "at least 1"),
        ({"epochs": 2.5}, "whole number"),
        ({"learning_rate": "nan"}, "--learning_rate"),
        ({"loss": "hinge"}, "one of cross_entropy"),
        ({"backbone": "xception", "image_size": 64}, "--image_size=71"),
        ({"backbone": "vgg16", "simam": True}, "parts of resnet18"),
        ({"head": "pooled", "probes": "1,1"}, "--probes needs --head=ship"),
        ({"band": "1,1"}, "two such as 1,2"),
        ({"patience": 3}, "--keep"),
        ({"rename": "A"}, "OLD:NEW"),
    ],
)
def test_a_bad_setting_is_named(flags, message):
    with pytest.raises(InputError, match=message):
        Recipe(**flags)


@pytest.mark.parametrize(
    "name", ["train", "predict", "evaluate", "audit", "suppress", "study", "enroll", "detect", "cut"]
)
def test_help_comes_before_the_heavy_imports(name):
    command = [sys.executable, "-X", "importtime", "-m", f"sar_keras.{name}", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, cwd=ROOT, check=True)
    assert "--input_scale" in result.stdout
    assert "absl.flags" in result.stderr
    assert "numpy" not in result.stderr


@pytest.mark.parametrize(
    ("flags", "fragments"),
    [
        (["--epocs=3"], ["epocs", "epochs"]),
        (["--flagfile=nowhere.cfg"], ["nowhere.cfg"]),
        (["--data_dir=nowhere"], ["nowhere", "--data_dir"]),
        (["--simulate", "--weights=nowhere.safetensors"], ["nowhere", "--weights"]),
        (["stray"], ["stray"]),
        ([], ["--data_dir", "--simulate"]),
    ],
)
def test_a_mistyped_command_gets_one_line(tmp_path, flags, fragments):
    assert_one_line_error(run("train", f"--run_dir={tmp_path}/run", *flags), *fragments)
    assert not (tmp_path / "run").exists()


def test_an_unreadable_file_gets_one_line(tmp_path):
    data = class_folders(tmp_path / "data", {"A": 4, "B": 4})
    (data / "A" / "bad.tif").write_bytes(b"II*\0garbage")
    assert_one_line_error(
        run("train", f"--data_dir={data}", f"--run_dir={tmp_path}/run"), "bad.tif", "--skip_unreadable"
    )
    assert not (tmp_path / "run").exists()
