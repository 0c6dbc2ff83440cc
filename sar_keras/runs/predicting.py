"""Labels a file or a tree of files."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sar_keras.chips.decoding import CHIP_SUFFIXES
from sar_keras.chips.layouts import list_inputs
from sar_keras.console import progress, say
from sar_keras.errors import ChipError, InputError
from sar_keras.recipe import ReadOptions
from sar_keras.runs.folder import RunFolder
from sar_keras.runs.prediction_table import write_predictions
from sar_keras.runs.trained_model import load_model, read_finished


@dataclass(frozen=True)
class PredictionSummary:
    chips: int
    failures: list[str]  # a line for each file that got no label


def predict(run_dir: Path | str, source: Path | str, output: Path | str, **reading: Any) -> PredictionSummary:
    """Writes a row a chip to `output`. `reading` overrides the `ReadOptions` of the run."""
    description, output = read_finished(run_dir), Path(output)
    options = description.options_with(ReadOptions, reading)
    if output.is_dir() or output.suffix.lower() in CHIP_SUFFIXES or RunFolder(run_dir).owns(output):
        raise InputError(f"{output}: is a folder, a chip or part of the run; give --output a new .csv name")
    records = list_inputs(Path(source), options)
    model = load_model(run_dir)
    failures = []

    def rows() -> Iterator[tuple[str, Sequence[float] | None, str]]:
        outcomes = model.classify_records(records, options)
        for record, outcome in zip(progress(records, "Predicting"), outcomes, strict=True):
            if isinstance(outcome, ChipError):
                failures.append(str(outcome))
                yield str(record.path), None, outcome.reason
            else:
                yield str(record.path), list(outcome.probabilities.values()), ""

    write_predictions(output, description.classes, "error", rows())
    if description.recipe.simulate:
        say("This model was trained on SIMULATED chips; its answers mean nothing for real ships.")
    say(f"Labelled {len(records) - len(failures)} of {len(records)} chip(s): {output}")
    return PredictionSummary(len(records), failures)
