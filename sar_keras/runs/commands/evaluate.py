"""Scores a finished run on labelled chips that it has not seen."""

from pathlib import Path
from typing import Any

import numpy as np

from sar_keras.chips.audit import audit_survey
from sar_keras.chips.classes import select_classes
from sar_keras.chips.layouts import list_dataset
from sar_keras.chips.records import ChipRecord
from sar_keras.chips.seen import SeenChips
from sar_keras.chips.survey import Survey, survey_listing
from sar_keras.config.options import DataOptions
from sar_keras.errors import ChipError, InputError, name_some
from sar_keras.evaluation.metrics import summarise
from sar_keras.runs.description import RunDescription
from sar_keras.runs.folder import RunFolder
from sar_keras.runs.prediction import Prediction, score_predictions
from sar_keras.runs.prediction_table import write_scored
from sar_keras.runs.trained_model import TrainedModel, load_model, read_finished, spacing_notes
from sar_keras.utils.backend import start_backend
from sar_keras.utils.console import progress, say
from sar_keras.utils.outputs import claim_folder
from sar_keras.utils.storage import write_json


def evaluate(
    run_dir: Path | str, data_dir: Path | str, output_dir: Path | str, **options: Any
) -> dict[str, Any]:
    """Writes metrics.json, predictions.csv and report.html, and returns the first.

    Args:
        run_dir: a finished run.
        data_dir: the labelled chips. Those that the run has seen, and their twins, are left out.
        output_dir: the folder that gets the three files.
        options: overrides the `DataOptions` that the run was trained with.

    Example:
        print(evaluate("runs/mine", "other_chips", "scores")["accuracy"])
    """
    run, output_dir = read_finished(run_dir), Path(output_dir)
    ledger = claim_folder(output_dir, "evaluate", ["metrics.json", "predictions.csv", "report.html"])
    data_options = run.options_with(DataOptions, options)
    listing = select_classes(list_dataset(Path(data_dir), data_options), data_options, allow_absent=True)
    identities = SeenChips.load(RunFolder(run_dir).seen_chips)
    survey = survey_listing(Path(data_dir), listing, data_options, identities)
    survey.require_readable(data_options.skip_unreadable)
    known, notes = _known_classes(survey, run)
    seen = survey.seen() & known
    records = [chip.record for chip, counts in zip(survey.chips, known & ~seen, strict=True) if counts]
    if not records:
        raise InputError(
            f"{data_dir}: the run trained on all {seen.sum()} of these chips or ships; score others"
        )
    notes.append(f"Left out {seen.sum()} chip(s) that the run trained or validated on, or of the same ships.")

    model = load_model(run_dir, pixel_spacing=data_options.pixel_spacing)
    start_backend()
    from sar_keras.runs.reporting import write_run_report

    records, predictions, skipped = _classify(model, records, data_options)
    if skipped:
        notes.append(f"Left out {len(skipped)} chip(s) that the run cannot take: {name_some(skipped, 4)}.")
    notes += _what_may_flatter(records, identities) + spacing_notes(run, data_options)
    metrics = score_predictions(run, records, predictions) | {
        "left_out": int(seen.sum()),
        "split": "evaluated",
        "simulated": run.is_simulated or survey.is_simulated,
    }

    audit = audit_survey(survey)
    title = f"Run {Path(run_dir).absolute().name} on {survey.data_dir.absolute().name}"
    with ledger.writing("report.html") as scratch:
        write_run_report(scratch, title, model, data_options, audit, notes, records, predictions, metrics)
    with ledger.writing("predictions.csv") as scratch:
        write_scored(scratch, run.classes, records, predictions)
    with ledger.writing("metrics.json") as scratch:
        write_json(scratch, metrics)
    for line in (
        *audit.findings(),
        *notes,
        summarise(metrics),
        f"Report: {output_dir / 'report.html'}",
    ):
        say(line)
    return metrics


def _classify(
    model: TrainedModel, records: list[ChipRecord], options: DataOptions
) -> tuple[list[ChipRecord], list[Prediction], list[str]]:
    """The chips that got a prediction, those predictions, and why each other chip got none."""
    scored, predictions, errors = [], [], []
    outcomes = model.classify_records(records, options)
    for record, outcome in zip(progress(records, "Scoring"), outcomes, strict=True):
        if not isinstance(outcome, ChipError):
            scored.append(record)
            predictions.append(outcome)
        elif options.skip_unreadable:
            errors.append(outcome)
        else:
            raise InputError(f"{outcome} (--skip_unreadable goes on without)")
    if not scored:
        raise errors[0]
    return scored, predictions, list(map(str, errors))


def _what_may_flatter(records: list[ChipRecord], seen: SeenChips) -> list[str]:
    shared = sum(seen.has_scene(record.scene) for record in records)
    if not shared and not (seen.knows_every_scene and all(record.scene for record in records)):
        notes = ["It is not known whether these chips share scenes with the training chips."]
    else:
        notes = [f"{shared} of the {len(records)} scored chip(s) come from a scene that the run trained on."]
    if not seen.prints[0].signature.any():
        notes.append(
            "The run is of an earlier format, so turned or resized copies of its chips go unnoticed."
        )
    return notes


def _known_classes(survey: Survey, run: RunDescription) -> tuple[np.ndarray, list[str]]:
    """A mask of the chips whose class the run can answer, and the notes so far."""
    known, notes = np.isin(survey.labels, run.classes), list(survey.notes)
    if unknown := sorted(set(survey.labels) - set(run.classes)):
        if not (run.recipe.min_class_size and known.any()):
            raise InputError(
                f"{survey.data_dir}: has classes that the run does not know ({name_some(unknown)}); match "
                f"them to {name_some(run.classes)} with --rename=OLD:NEW, or leave them out with --classes"
            )
        notes.append(f"Left out classes that the run does not know: {name_some(unknown)}.")
    return known, notes
