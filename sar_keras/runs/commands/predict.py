"""Labels a file or a tree of files."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sar_keras.chips.layouts import list_inputs
from sar_keras.chips.records import ChipRecord
from sar_keras.config.options import EvidenceOptions, ReadOptions
from sar_keras.errors import ChipError, InputError
from sar_keras.evaluation.metrics import NOT_CALIBRATED
from sar_keras.runs.folder import RunFolder
from sar_keras.runs.prediction import Prediction
from sar_keras.runs.prediction_table import SIZE_COLUMNS, prediction_cells, size_cells
from sar_keras.runs.trained_model import load_model, read_finished, spacing_notes
from sar_keras.utils.backend import start_backend
from sar_keras.utils.console import progress, say
from sar_keras.utils.outputs import claim_file
from sar_keras.utils.storage import write_csv

MAX_EXPLAINED = 500


@dataclass(frozen=True)
class PredictionSummary:
    chips: int
    failures: list[str]  # a line for each file that got no label
    unfamiliar: int = 0


def predict(
    run_dir: Path | str,
    source: Path | str,
    output: Path | str,
    nearest: int = 0,
    evidence: Path | str | None = None,
    **reading: Any,
) -> PredictionSummary:
    """Writes a row a chip to a CSV file.

    Args:
        run_dir: a finished run.
        source: a chip, or a folder that is searched for chips.
        output: the CSV file.
        nearest: how many of the nearest training chips to list for each.
        evidence: an HTML file that gets each answer's Grad-CAM.
        reading: overrides the `ReadOptions` that the run was trained with.

    Example:
        failures = predict("runs/mine", "new_chips", "labels.csv").failures
    """
    description, output = read_finished(run_dir), Path(output)
    options = description.options_with(ReadOptions, reading)
    nearest = min(EvidenceOptions(nearest=nearest).nearest, len(description.learnt))
    if output.suffix.lower() != ".csv":
        raise InputError(f"{output}: predictions are written as CSV; give --output a .csv name")
    if (beside := RunFolder(output.parent)).is_started and beside.owns(output):
        raise InputError(f"{output}: is part of the run; give --output another name")
    ledger = claim_file(output, "predict", "output")
    if evidence:
        if Path(evidence).suffix.lower() not in (".html", ".htm"):
            raise InputError(f"{evidence}: the evidence is a page; give --evidence an .html name")
        page_ledger = claim_file(Path(evidence), "predict", "evidence")
    listing = list_inputs(Path(source), options)
    records = listing.records
    for note in listing.notes + spacing_notes(description, options):
        say(note)
    model = load_model(run_dir, **reading)
    failures, marks = [], []
    answers: list[tuple[ChipRecord, Prediction]] = []

    def rows() -> Iterator[list[Any]]:
        outcomes = model.classify_records(records, options, nearest)
        for record, outcome in zip(progress(records, "Predicting"), outcomes, strict=True):
            if isinstance(outcome, ChipError):
                failures.append(str(outcome))
                cells = prediction_cells(description.classes, outcome.reason, nearest) | size_cells(None)
            else:
                marks.append(outcome.unfamiliar)
                if evidence and len(answers) < MAX_EXPLAINED:
                    answers.append((record, outcome))
                cells = prediction_cells(description.classes, outcome, nearest) | size_cells(outcome.size)
            yield [str(record.path), *cells.values()]

    with ledger.writing(output.name) as scratch:
        write_csv(
            scratch, ["path", *prediction_cells(description.classes, None, nearest), *SIZE_COLUMNS], rows()
        )
    if evidence:
        start_backend()
        from sar_keras.reports.rendering import write_page
        from sar_keras.runs.reporting import explain

        explained = explain(model, options, answers)
        with page_ledger.writing(Path(evidence).name) as scratch:
            write_page(scratch, "evidence.html", description.is_simulated, chips=explained, total=len(marks))
        say(f"Evidence for {len(answers)} chip(s): {evidence}")
    if description.is_simulated:
        say("This model was trained on SIMULATED chips; its answers mean nothing for real ships.")
    if None in marks:
        say("This run is of an earlier format: it is not calibrated, and marks no chip as unfamiliar.")
    elif not description.held_out.any():
        say(NOT_CALIBRATED)
    unfamiliar = marks.count(True)
    say(f"Labelled {len(marks)} of {len(records)} chip(s): {output}")
    if unfamiliar:
        say(f"{unfamiliar} of them are unfamiliar: unlike the training chips, whatever their confidence.")
    return PredictionSummary(len(records), failures, unfamiliar)
