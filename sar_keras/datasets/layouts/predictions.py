"""Recognises a table of a model's predictions by its columns, so that it is never read as labels."""

import re
from collections.abc import Sequence
from pathlib import Path

from sar_keras.errors import InputError

HEADER_BYTES = 65536


def are_prediction_columns(header: Sequence[str]) -> bool:
    return {"label", "confidence"} <= set(header) and any(name.startswith("p_") for name in header)


def holds_predictions(table: Path) -> bool:
    """Whatever separator and encoding a spreadsheet has since given it."""
    if not table.is_file():
        return False
    with table.open("rb") as stream:
        start = stream.read(HEADER_BYTES).replace(b"\0", b"")
    lines = start.decode("ascii", "ignore").splitlines()
    return any(are_prediction_columns(re.split(r'[,;\t|"]+', line)) for line in lines[:30])


def refuse_predictions(table: Path) -> None:
    if holds_predictions(table):
        raise InputError(
            f"{table}: holds a model's predictions, not true labels; once you have checked them, delete its "
            "confidence column"
        )
