"""Study files, and the runs that they stand for."""

import sys

import pytest

from sar_keras.config.command_line import run_command
from sar_keras.config.recipe import Recipe
from sar_keras.config.study_plan import Execution, Study, StudyOptions, VariantOptions
from tests.helpers import ROOT, assert_one_line_error, run


@pytest.fixture
def plan(monkeypatch, tmp_path):
    def planned(*flags):
        studies, settings = [], (StudyOptions, VariantOptions, Execution, Recipe)
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", ["study", *flags])
        with pytest.raises(SystemExit, match="0"):
            run_command(
                lambda given: studies.append(Study.from_flags(given)), "", {}, *settings, has_variants=True
            )
        return studies[0]

    return planned


def test_a_variant_ends_with_its_file_and_later_flags_win(plan, tmp_path):
    (tmp_path / "s.cfg").write_text(
        "--epochs=1\n--variant=a\n--epochs=2\n--shift=0.1\n--variant=b\n--dropout=0"
    )
    study = plan("--flagfile=s.cfg", "--shift=0.2", "--variant=b", "--epochs=3", "--repeats=2")
    assert [variant.recipe for variant in study.variants] == [
        Recipe(epochs=2, shift=0.2),
        Recipe(epochs=3, shift=0.2, dropout=0),
    ]
    assert [f"{one.variant} {one.split}" for one in study.runs()] == [
        "a seed0",
        "b seed0",
        "a seed1",
        "b seed1",
    ]


@pytest.mark.parametrize(
    ("name", "runs"),
    [
        *(("ablation", 80), ("lambda_sweep", 100), ("baselines", 60), ("units", 25), ("transfer", 10)),
        *(("backbones", 20), ("cross_validation", 15), ("smoke", 4), ("search", 25), ("recipes", 25)),
    ],
)
def test_each_study_file_from_any_folder(plan, name, runs):
    study = plan(f"--flagfile={ROOT}/configs/studies/{name}.cfg")
    assert len({one.recipe for one in study.runs()}) == len({one.path for one in study.runs()}) == runs


def test_without_a_variant_the_flags_are_the_only_one(plan):
    (only,) = plan("--epochs=3").variants
    assert (only.name, only.recipe.epochs) == ("default", 3)


def test_the_ablation_is_table_4(plan):
    table = {
        (
            one.recipe.suppression == "maxmedian",
            one.recipe.simam,
            "circle" in one.recipe.loss,
        ): one.paper_accuracy
        for one in plan(f"--flagfile={ROOT}/configs/studies/ablation.cfg").variants
    }
    assert [table[key] for key in sorted(table)] == [75.11, 75.97, 75.47, 76.10, 81.17, 82.91, 82.28, 84.18]


@pytest.mark.parametrize(
    ("flags", "fragments"),
    [
        (["--variant=../a"], ["../a", "letters"]),
        (["--variant=a", "--variant=a"], ["name of its own"]),
        (["--variant=a", "--variant=A"], ["two variants"]),
        (["--variant=a", "--epochs=0", "--variant=b"], ["variant a", "--epochs"]),
        (["--variant=a", "--variant=b", "--seed=3"], ["--seed", "same splits"]),
        (["--variant=a", "--compare=a:c"], ["--compare", "'c'"]),
        (["--variant=a", "--repeats=1000000"], ["limited"]),
    ],
)
def test_a_mistake_gets_one_line(tmp_path, flags, fragments):
    result = run("study", f"--data_dir={tmp_path}", f"--study_dir={tmp_path}/study", *flags)
    assert_one_line_error(result, *fragments)
    assert not (tmp_path / "study").exists()
