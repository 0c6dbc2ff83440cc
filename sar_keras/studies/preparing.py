"""Splits and prepares a dataset for a study's runs. Runs that have started keep their splits."""

import functools
from dataclasses import replace
from pathlib import Path
from typing import Any

from sar_keras.config.options import SplitOptions
from sar_keras.config.recipe import Recipe
from sar_keras.config.study_plan import PlannedRun
from sar_keras.datasets.splits import Split, split_survey
from sar_keras.datasets.survey import Survey
from sar_keras.errors import InputError
from sar_keras.evaluation.metrics import SPLIT_KINDS
from sar_keras.preparation.measuring import Measurements, measure_chips
from sar_keras.runs.description import RunDescription, list_chips
from sar_keras.studies.job import folder_of
from sar_keras.studies.prepared import PreparedChips


def describe_runs(
    survey: Survey, runs: list[PlannedRun], study_dir: Path
) -> tuple[list[RunDescription], list[str]]:
    """Each run's description, and the notes on the data and the splits."""
    notes = dict.fromkeys(survey.notes)

    @functools.cache
    def split_by(options: SplitOptions) -> Split:
        if not len((split := split_survey(survey, options)).indices("test")):
            raise InputError("a study needs test chips; raise --test_fraction, or pass --folds")
        notes.update(dict.fromkeys([*split.notes, SPLIT_KINDS[split.kind]]))
        return split

    started: dict[PlannedRun, RunDescription] = {}
    for run in runs:
        if (folder := folder_of(run, study_dir)).is_started:
            stored = folder.read_description()
            folder.refuse_other_data(list_chips(survey, split_by(_split_options(stored.asked))))
            started[run] = replace(stored, asked=run.recipe)
    # A new variant must be tested on the very chips that the others were, however the rules have changed.
    same_split = {_split_options(run.recipe): description for run, description in started.items()}

    @functools.cache
    def measured_split(options: SplitOptions) -> tuple[list[dict[str, Any]], str, Measurements]:
        if other := same_split.get(options):
            chips, kind = other.chips, other.split_kind
        else:
            chips = list_chips(survey, split_by(options))
            kind = split_by(options).kind
        if any(seen and chip["split"] == "test" for seen, chip in zip(survey.seen(), chips, strict=True)):
            raise InputError(
                f"{study_dir}: tests chips that a run in --weights has seen; use a new --study_dir"
            )
        training = [
            surveyed for surveyed, chip in zip(survey.chips, chips, strict=True) if chip["split"] == "train"
        ]
        return chips, kind, (other and other.measured) or measure_chips(training, options)

    def describe(run: PlannedRun) -> RunDescription:
        chips, kind, measured = measured_split(_split_options(run.recipe))
        if run in started:
            return replace(started[run], measured=measured)
        return RunDescription.planned(run.recipe, chips, kind, measured)

    return [describe(run) for run in runs], list(notes)


def already_prepared(path: Path, runs: list[RunDescription]) -> PreparedChips | None:
    """The file, if it holds all that `runs` need."""
    if not path.exists():
        return None
    held = PreparedChips.open(path)
    try:
        for run in runs:
            held.require(run)
    except InputError:
        return None
    return held if all(held.chips_of(run.asked) == run.chips for run in runs) else None


def _split_options(recipe: Recipe) -> SplitOptions:
    return SplitOptions.pick(vars(recipe))
