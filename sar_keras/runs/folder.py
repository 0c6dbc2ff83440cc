"""A run's folder: its files, its lock, and the checks that keep one run from overwriting another."""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sar_keras.config.recipe import Recipe
from sar_keras.config.settings import as_text
from sar_keras.datasets.seen import SeenChips
from sar_keras.datasets.splits import PARTS
from sar_keras.errors import InputError, first_line, name_some, require_path
from sar_keras.evaluation.metrics import summarise
from sar_keras.runs.description import RunDescription
from sar_keras.runs.migrations import RUN_FORMAT, is_earlier_checkpoint, upgrade_seen_chips
from sar_keras.utils.backend import uses_tensorflow
from sar_keras.utils.storage import (
    holds_anything,
    locked_folder,
    opened_arrays,
    remove,
    write_csv,
    write_json,
    write_text,
)

SPLIT_COLUMNS = ("path", "label", "group", "split")
# A heavier model gains more from a GPU, or from all cores on one chip, than from a quick start.
MAX_CACHED_MULTIPLY_ADDS = 5e9


class RunFolder:
    def __init__(self, path: Path | str, remedy: str = "use a new --run_dir") -> None:
        self.path = Path(path)
        self.remedy = remedy  # for a folder that holds something else
        # Written first: it marks the folder as a run's.
        self.description = self.path / "run.json"
        self.flags = self.path / "flags.cfg"
        self.split = self.path / "split.csv"
        self.seen_chips = self.path / "seen_chips.npz"
        self.simulated_chips = self.path / "simulated_chips"
        self.starting_features = self.path / "starting_features.npz"
        self.folds = self.path / "folds"  # a cross-validated run's own runs
        self.checkpoint = self.path / "checkpoint.npz"
        self.tensorboard = self.path / "tensorboard"
        self.model = self.path / "model.keras"
        self.saved_model = self.path / "saved_model"
        self.onnx_cache = self.path / "onnx_cache.npz"
        self.history = self.path / "history.csv"
        self.predictions = self.path / "predictions.csv"
        self.suspect_labels = self.path / "suspect_labels.csv"
        self.review = self.path / "review.html"
        self.report = self.path / "report.html"
        # Written last: it marks the run as finished.
        self.metrics = self.path / "metrics.json"
        self.lock = self.path / ".lock"

    @property
    def is_started(self) -> bool:
        return self.description.exists()

    @property
    def is_finished(self) -> bool:
        return self.is_started and self.metrics.exists()

    @property
    def has_earlier_checkpoint(self) -> bool:
        return not self.model.exists() and is_earlier_checkpoint(self.checkpoint)

    def owns(self, path: Path) -> bool:
        return path.resolve() in {part.resolve() for part in vars(self).values() if isinstance(part, Path)}

    def read_description(self) -> RunDescription:
        require_path(self.path, "run_dir")
        if not self.is_started:
            raise InputError(f"{self.path}: has no run.json, so it is not a run; check --run_dir")
        try:
            stored = json.loads(self.description.read_bytes())
            if stored["format_version"] <= RUN_FORMAT:
                return RunDescription.from_json(stored)
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{self.description}: is damaged ({first_line(error)}); restore it") from None
        raise InputError(f"{self.path}: has the newer format {stored['format_version']}; upgrade sar_keras")

    def read_finished(self) -> RunDescription:
        """Refuses a run that has no model yet."""
        description = self.read_description()
        if not self.model.exists():
            raise InputError(
                f"{self.path}: has no model.keras; repeat the command that made it, to write one"
            )
        return description

    def read_seen_chips(self) -> SeenChips:
        with opened_arrays(self.seen_chips, "repeat the command that made the run, to restore it") as stored:
            return SeenChips.from_arrays(upgrade_seen_chips(stored))

    def read_data_dir(self) -> Path:
        lines = self.flags.read_text(encoding="utf-8").splitlines() if self.flags.exists() else []
        given = [line.removeprefix("--data_dir=") for line in lines if line.startswith("--data_dir=")]
        if not (path := Path(given[0]) if given else self.simulated_chips).exists():
            raise InputError(f"{self.path}: its chips are not where it was trained from; give --data_dir")
        return path

    def read_metrics(self) -> dict[str, Any] | None:
        """None where the file is missing or damaged."""
        with contextlib.suppress(FileNotFoundError, ValueError, TypeError, KeyError):
            metrics = json.loads(self.metrics.read_bytes())
            summarise(metrics)  # raises if a figure is missing
            return metrics
        return None

    def missing_scores(self, run: RunDescription, with_report: bool) -> list[Path]:
        wanted = [self.predictions]
        if uses_tensorflow():
            wanted.append(self.tensorboard)
        if with_report:
            wanted += [self.report, self.suspect_labels, self.review]
        missing = [
            path for path in wanted if not (path.exists() or path.name in run.allowances.unwritten_files)
        ]
        if not self.read_metrics():
            missing.append(self.metrics)
        return missing

    def missing_exports(self) -> list[Path]:
        if not uses_tensorflow():
            return []
        is_cached = (self.read_metrics() or {}).get("multiply_adds", 0) <= MAX_CACHED_MULTIPLY_ADDS
        wanted = [self.saved_model, self.onnx_cache] if is_cached else [self.saved_model]
        return [path for path in wanted if not path.exists()]

    def missing_parts(self, run: RunDescription) -> list[Path]:
        wanted = [self.flags, self.split, self.seen_chips, self.model, self.history]
        if run.recipe.simulate:
            wanted.append(self.simulated_chips)
        missing = [path for path in wanted if not path.exists()]
        return missing + self.missing_exports() + self.missing_scores(run, with_report=True)

    def write_description(self, run: RunDescription, data_dir: Path | str | None) -> None:
        """Only the files that are missing: a started run's stay in the format that they have.

        Without a `data_dir`, no command can repeat the run, so it gets no flags.cfg.
        """
        if not self.is_started:
            write_json(self.description, run.to_json())
        if data_dir and not self.flags.exists():
            source = [] if run.recipe.simulate else [f"--data_dir={data_dir}"]
            write_text(self.flags, "\n".join(source + run.asked.to_flags()) + "\n")
        if not self.split.exists():
            used = (chip for chip in run.chips if chip["split"] in PARTS)
            write_csv(
                self.split, SPLIT_COLUMNS, ([chip[column] for column in SPLIT_COLUMNS] for chip in used)
            )

    def refuse_other_recipe(self, recipe: Recipe) -> None:
        if self.is_started:
            if (run := self.read_description()).enrolled:
                raise InputError(f"{self.path}: holds a run that enroll made; {self.remedy}")
            stored = run.asked.to_dict()
            if changed := run.allowances.changed_flags(stored, recipe):
                changes = (
                    f"--{name} was {as_text(stored[name])!r}, now {as_text(getattr(recipe, name))!r}"
                    for name in changed
                )
                raise InputError(
                    f"{self.path}: holds a run with other flags ({name_some(changes)}); {self.remedy}"
                )
        elif holds_anything(self.path):
            raise InputError(f"{self.path}: already holds something that is not a run; {self.remedy}")

    def refuse_other_data(self, chips: list[dict[str, Any]]) -> None:
        if not self.is_started:
            return
        run = self.read_description()
        before, now = ({chip["path"]: chip for chip in side} for side in (run.chips, chips))
        changes = [f"{name} is gone" for name in before if name not in now]
        changes += [f"{name} is new" for name in now if name not in before]
        # Any change also moves other chips' groups and parts, so those are compared last.
        keys = ["checksum", "label"]
        if not run.allowances.had_other_split_rules:
            keys += ["spacing", "group", "split"]
        for key in keys:
            what = "other pixels" if key == "checksum" else f"another {key}"
            changes = changes or [f"{name} has {what}" for name in now if before[name][key] != now[name][key]]
        if changes:
            raise InputError(
                f"{self.path}: holds a run on other data ({name_some(changes, 3)}); {self.remedy}"
            )

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        with locked_folder(
            self.lock, self.remedy, keep_file=lambda: self.is_started and not self.is_finished
        ):
            try:
                yield
            finally:
                if self.is_finished:
                    remove(self.checkpoint)
