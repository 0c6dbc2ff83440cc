"""Labels a file or a tree of files."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sar_keras.chips.records import ChipRecord
from sar_keras.config.options import (
    EvidenceOptions,
    InputScale,
    PixelSpacing,
    Polarisation,
    ReadOptions,
)
from sar_keras.config.settings import UNSET, Unset
from sar_keras.datasets.layouts import list_inputs
from sar_keras.errors import ChipError, InputError
from sar_keras.evaluation.metrics import NOT_CALIBRATED
from sar_keras.inference.loading import load_model, spacing_notes
from sar_keras.inference.prediction import Prediction
from sar_keras.inference.prediction_table import SIZE_COLUMNS, prediction_cells, size_cells
from sar_keras.runs.folder import RunFolder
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
    *,
    input_scale: InputScale | Unset = UNSET,
    band: int | str | Unset = UNSET,
    polarisation: Polarisation | Unset = UNSET,
    nodata: float | Unset | None = UNSET,
    pixel_spacing: PixelSpacing | Unset = UNSET,
) -> PredictionSummary:
    """Writes a CSV file with a row for each chip.

    The last five keywords are the flags that say how files are read. By default they are the run's.

    Args:
        run_dir: a finished run.
        source: a chip, or a folder that is searched for chips.
        output: the CSV file.
        nearest: how many of the nearest training chips to list for each.
        evidence: an HTML file that gets each prediction's Grad-CAM.

    Example:
        failures = predict("runs/mine", "new_chips", "labels.csv").failures
    """
    reading = ReadOptions.given_in(locals())
    description = RunFolder(run_dir).read_finished()
    output = Path(output)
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
    to_explain: list[tuple[ChipRecord, Prediction]] = []

    def rows() -> Iterator[list[Any]]:
        outcomes = model.classify_records(records, options, nearest)
        for record, outcome in zip(progress(records, "Predicting"), outcomes, strict=True):
            if isinstance(outcome, ChipError):
                failures.append(str(outcome))
                cells = prediction_cells(description.classes, outcome.reason, nearest) | size_cells(None)
            else:
                marks.append(outcome.unfamiliar)
                if evidence and len(to_explain) < MAX_EXPLAINED:
                    to_explain.append((record, outcome))
                cells = prediction_cells(description.classes, outcome, nearest) | size_cells(outcome.size)
            yield [str(record.path), *cells.values()]

    with ledger.writing(output.name) as scratch:
        write_csv(
            scratch, ["path", *prediction_cells(description.classes, None, nearest), *SIZE_COLUMNS], rows()
        )
    if evidence:
        from sar_keras.inference.reporting import explain
        from sar_keras.reports.rendering import write_page

        explained = explain(model, options, to_explain)
        with page_ledger.writing(Path(evidence).name) as scratch:
            write_page(scratch, "evidence.html", description.is_simulated, chips=explained, total=len(marks))
        say(f"Evidence for {len(to_explain)} chip(s): {evidence}")
    if description.is_simulated:
        say("This model was trained on SIMULATED chips; its predictions mean nothing for real ships.")
    if None in marks:
        say("This run is of an earlier format: it is not calibrated, and marks no chip as unfamiliar.")
    elif not description.is_calibrated:
        say(NOT_CALIBRATED)
    unfamiliar = marks.count(True)
    say(f"Labelled {len(marks)} of {len(records)} chip(s): {output}")
    if unfamiliar:
        say(f"{unfamiliar} of them are unfamiliar: unlike the training chips, whatever their confidence.")
    return PredictionSummary(len(records), failures, unfamiliar)
