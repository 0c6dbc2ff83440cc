"""What a study's runs have scored, read back from their folders."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sar_keras.config.study_plan import PlannedRun, Study
from sar_keras.errors import InputError, first_line
from sar_keras.studies.job import folder_of
from sar_keras.utils.storage import write_csv
from sar_keras.utils.tables import plain_columns, read_table

METRICS = (
    *("accuracy", "balanced_accuracy", "macro_f1", "validation_accuracy", "training_accuracy"),
    *("chips", "epochs", "kept_epoch", "parameters", "multiply_adds", "training_seconds"),
)


@dataclass(frozen=True)
class RunResult:
    run: PlannedRun
    failure: str = ""
    metrics: dict[str, Any] = field(default_factory=dict)  # empty unless it finished
    right: dict[str, bool] = field(default_factory=dict)  # by test chip
    seen_chips: int = 0  # for training and validation

    @property
    def status(self) -> str:
        return "finished" if self.metrics else "failed" if self.failure else "not run"


def read_result(run: PlannedRun, study_dir: Path, failure: str = "") -> RunResult:
    folder = folder_of(run, study_dir)
    if not folder.is_finished:
        return RunResult(run, failure)
    description = folder.read_description()
    remedy = "restore it, or delete the run's folder to train again"
    try:
        stored = json.loads(folder.metrics.read_bytes())
        metrics = {name: stored[name] for name in (*METRICS, "confusion", "baseline_accuracy", "classes")}
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{folder.metrics}: is damaged ({first_line(error)}); {remedy}") from None
    rows = [row for _, row in read_table(folder.predictions, plain_columns("path", "label", "true_label"))]
    right = {row["path"]: row["label"] == row["true_label"] for row in rows}
    # As the CSV holds them, where a file's name is not valid text.
    tested = {
        record.name.strip().encode(errors="backslashreplace").decode()
        for record in description.records("test")
    }
    if right.keys() != tested or sum(right.values()) != round(metrics["accuracy"] * metrics["chips"]):
        raise InputError(f"{folder.predictions}: no longer matches metrics.json; {remedy}")
    return RunResult(run, failure, metrics, right, len(description.indices("train", "validation")))


@dataclass(frozen=True)
class Results:
    study: Study
    runs: Mapping[PlannedRun, RunResult]

    @property
    def failures(self) -> list[str]:
        return [f"{run.path}: {result.failure}" for run, result in self.runs.items() if result.failure]

    def finished(self, variant: str) -> dict[str, RunResult]:
        """By split."""
        return {
            run.split: result
            for run, result in self.runs.items()
            if run.variant == variant and result.metrics
        }

    def write(self, path: Path) -> None:
        metrics = ["test_chips" if name == "chips" else name for name in METRICS]
        rows = (
            [
                run.variant,
                run.recipe.seed,
                run.recipe.fold if run.recipe.folds else "",
                result.status,
                *(result.metrics.get(name) for name in METRICS),
                run.path.as_posix(),
                result.failure,
            ]
            for run, result in self.runs.items()
        )
        write_csv(path, ["variant", "seed", "fold", "status", *metrics, "run_dir", "error"], rows)
