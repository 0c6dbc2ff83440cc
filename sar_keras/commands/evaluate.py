"""Scores a finished run on labelled chips that it has not seen."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from sar_keras.chips.records import ChipRecord
from sar_keras.config.options import (
    DataOptions,
    InputScale,
    LabelLevel,
    PixelSpacing,
    Polarisation,
)
from sar_keras.config.settings import UNSET, Unset
from sar_keras.datasets.audit import audit_survey
from sar_keras.datasets.classes import select_classes
from sar_keras.datasets.layouts import list_dataset
from sar_keras.datasets.seen import SeenChips
from sar_keras.datasets.survey import Survey, survey_listing
from sar_keras.errors import ChipError, InputError, name_some
from sar_keras.evaluation.metrics import summarise
from sar_keras.inference.loading import load_model, spacing_notes
from sar_keras.inference.prediction import Prediction, score_predictions
from sar_keras.inference.prediction_table import write_scored
from sar_keras.inference.trained_model import TrainedModel
from sar_keras.runs.description import RunDescription
from sar_keras.runs.folder import RunFolder
from sar_keras.utils.console import progress, say
from sar_keras.utils.outputs import claim_folder
from sar_keras.utils.storage import write_json


def evaluate(
    run_dir: Path | str,
    data_dir: Path | str,
    output_dir: Path | str,
    *,
    input_scale: InputScale | Unset = UNSET,
    band: int | str | Unset = UNSET,
    polarisation: Polarisation | Unset = UNSET,
    nodata: float | Unset | None = UNSET,
    pixel_spacing: PixelSpacing | Unset = UNSET,
    labels: LabelLevel | Unset = UNSET,
    rename: Sequence[str] | Unset = UNSET,
    classes: Sequence[str] | Unset = UNSET,
    min_class_size: int | Unset = UNSET,
    corrections: Path | str | Unset = UNSET,
    skip_unreadable: bool | Unset = UNSET,
) -> dict[str, Any]:
    """Writes metrics.json, predictions.csv and report.html, and returns the first.

    The keywords are the flags of the same names. Those that are not given keep the run's values.

    Args:
        run_dir: a finished run.
        data_dir: the labelled chips. Those that the run has seen, and their near-duplicates, are left out.
        output_dir: the folder that gets the three files.

    Example:
        print(evaluate("runs/mine", "other_chips", "scores")["accuracy"])
    """
    overrides = DataOptions.given_in(locals())
    run = RunFolder(run_dir).read_finished()
    output_dir = Path(output_dir)
    ledger = claim_folder(output_dir, "evaluate", ["metrics.json", "predictions.csv", "report.html"])
    data_options = run.options_with(DataOptions, overrides)
    listing = select_classes(list_dataset(Path(data_dir), data_options), data_options, allow_absent=True)
    identities = RunFolder(run_dir).read_seen_chips()
    survey = survey_listing(Path(data_dir), listing, data_options, identities)
    survey.require_readable(data_options.skip_unreadable)
    known, notes = _known_classes(survey, run)
    seen = survey.seen() & known
    records = [survey.chips[index].record for index in np.flatnonzero(known & ~seen)]
    if not records:
        raise InputError(
            f"{data_dir}: the run trained on all {seen.sum()} of these chips or ships; score others"
        )
    notes.append(f"Left out {seen.sum()} chip(s) that the run trained or validated on, or of the same ships.")

    model = load_model(run_dir, pixel_spacing=data_options.pixel_spacing)
    from sar_keras.inference.reporting import write_run_report

    records, predictions, skipped = _classify(model, records, data_options)
    if skipped:
        notes.append(f"Left out {len(skipped)} chip(s) that the run cannot take: {name_some(skipped, 4)}.")
    notes += _leakage_notes(records, identities) + spacing_notes(run, data_options)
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
    scored = []
    predictions = []
    errors = []
    outcomes = model.classify_records(records, options)
    for record, outcome in zip(progress(records, "Scoring"), outcomes, strict=True):
        if not isinstance(outcome, ChipError):
            scored.append(record)
            predictions.append(outcome)
        elif options.skip_unreadable:
            errors.append(outcome)
        else:
            raise InputError(f"{outcome} (--skip_unreadable leaves it out)")
    if not scored:
        raise errors[0]
    return scored, predictions, list(map(str, errors))


def _leakage_notes(records: list[ChipRecord], seen: SeenChips) -> list[str]:
    shared = sum(seen.has_scene(record.scene) for record in records)
    if not shared and not (seen.knows_every_scene and all(record.scene for record in records)):
        notes = ["It is not known whether these chips share scenes with the training chips."]
    else:
        notes = [f"{shared} of the {len(records)} scored chip(s) come from a scene that the run trained on."]
    if not seen.fingerprints[0].signature.any():
        notes.append(
            "The run is of an earlier format, so turned or resized copies of its chips go unnoticed."
        )
    return notes


def _known_classes(survey: Survey, run: RunDescription) -> tuple[np.ndarray, list[str]]:
    """A mask of the chips whose class the run knows, and the notes so far."""
    known = np.isin(survey.labels, run.classes)
    notes = list(survey.notes)
    if unknown := sorted(set(survey.labels) - set(run.classes)):
        if not (run.recipe.min_class_size and known.any()):
            raise InputError(
                f"{survey.data_dir}: has classes that the run does not know ({name_some(unknown)}); match "
                f"them to {name_some(run.classes)} with --rename=OLD:NEW, or leave them out with --classes"
            )
        notes.append(f"Left out classes that the run does not know: {name_some(unknown)}.")
    return known, notes
