"""A run's folder: its files, its lock, and the checks that keep one run from overwriting another."""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import filelock

from sar_keras.errors import InputError, first_line, name_some, require_path
from sar_keras.recipe import Recipe
from sar_keras.runs.description import FORMAT_VERSION, RunDescription
from sar_keras.settings import as_text
from sar_keras.storage import PARTIAL_PREFIX, remove

ANOTHER_FOLDER = "use a new --run_dir"


class RunFolder:
    def __init__(self, path: Path | str) -> None:
        self.path = Path(path)
        # Written first: it marks the folder as a run's.
        self.description = self.path / "run.json"
        self.flags = self.path / "flags.cfg"
        self.split = self.path / "split.csv"
        self.seen_chips = self.path / "seen_chips.npz"
        self.simulated_chips = self.path / "simulated_chips"
        self.checkpoint = self.path / "checkpoint.npz"
        self.tensorboard = self.path / "tensorboard"
        self.model = self.path / "model.keras"
        self.saved_model = self.path / "saved_model"
        self.history = self.path / "history.csv"
        self.predictions = self.path / "predictions.csv"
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

    def owns(self, path: Path) -> bool:
        return path.resolve() in {part.resolve() for part in vars(self).values()}

    def read_description(self) -> RunDescription:
        require_path(self.path, "run_dir")
        if not self.is_started:
            raise InputError(f"{self.path}: has no run.json, so it is not a run; check --run_dir")
        try:
            stored = json.loads(self.description.read_bytes())
            if stored["format_version"] <= FORMAT_VERSION:
                return RunDescription.from_json(stored)
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{self.description}: is damaged ({first_line(error)}); restore it") from None
        raise InputError(f"{self.path}: has the newer format {stored['format_version']}; upgrade sar_keras")

    def refuse_other_recipe(self, recipe: Recipe) -> None:
        if self.is_started:
            stored = self.read_description().recipe.to_dict()
            changes = [
                f"--{name} was {as_text(stored[name])!r}, now {as_text(value)!r}"
                for name, value in recipe.to_dict().items()
                if stored[name] != value
            ]
            if changes:
                raise InputError(
                    f"{self.path}: holds a run with other flags ({name_some(changes)}); {ANOTHER_FOLDER}"
                )
        elif self.path.exists() and (
            self.path.is_file() or any(not child.name.startswith(".") for child in self.path.iterdir())
        ):
            raise InputError(f"{self.path}: already holds something that is not a run; {ANOTHER_FOLDER}")

    def refuse_other_data(self, chips: list[dict[str, Any]]) -> None:
        if not self.is_started:
            return
        before, now = (
            {chip["path"]: chip for chip in side} for side in (self.read_description().chips, chips)
        )
        changes = [f"{name} is gone" for name in before if name not in now]
        changes += [f"{name} is new" for name in now if name not in before]
        # Any change moves other chips' groups and sides, so those are named only when nothing else differs.
        for key in ("checksum", "label", "spacing", "group", "split"):
            what = "other pixels" if key == "checksum" else f"another {key}"
            changes = changes or [f"{name} has {what}" for name in now if before[name][key] != now[name][key]]
        if changes:
            raise InputError(
                f"{self.path}: holds a run on other data ({name_some(changes, 3)}); {ANOTHER_FOLDER}"
            )

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """The system drops the lock when its process dies, so a killed run leaves none that is stale."""
        is_new = not self.path.exists()
        self.path.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(self.lock)
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout:
            raise InputError(
                f"{self.path}: is in use by another process; wait for it, or {ANOTHER_FOLDER}"
            ) from None
        try:
            for leftover in self.path.glob(f"{PARTIAL_PREFIX}*"):
                remove(leftover)
            yield
        finally:
            lock.release()
            if self.is_finished:
                remove(self.checkpoint)
            if self.is_finished or not self.is_started:
                remove(self.lock)
            if is_new and not any(self.path.iterdir()):
                self.path.rmdir()


def refuse_run_folder(output_dir: Path) -> None:
    if RunFolder(output_dir).is_started:
        raise InputError(
            f"{output_dir}: is a run, whose files would be overwritten; choose another --output_dir"
        )
