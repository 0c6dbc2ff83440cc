"""The CSV of predictions that train, evaluate and predict all write."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from sar_keras.chips.records import ChipRecord
from sar_keras.storage import write_csv


def write_predictions(
    path: Path, classes: list[str], last_column: str, rows: Iterable[tuple[str, Sequence[float] | None, str]]
) -> None:
    """A row is a chip's path, its probabilities if it has any, and the text for `last_column`."""

    def cells(probabilities: Sequence[float] | None) -> list[str]:
        if probabilities is None:
            return [""] * (2 + len(classes))
        best = int(np.argmax(probabilities))
        return [classes[best], *(f"{value:.7f}" for value in (probabilities[best], *probabilities))]

    header = ["path", "label", "confidence", *(f"p_{name}" for name in classes), last_column]
    write_csv(path, header, ([name, *cells(probabilities), last] for name, probabilities, last in rows))


def write_scored(
    path: Path, classes: list[str], records: list[ChipRecord], probabilities: np.ndarray
) -> None:
    rows = ((record.name, row, record.label) for record, row in zip(records, probabilities, strict=True))
    write_predictions(path, classes, "true_label", rows)
