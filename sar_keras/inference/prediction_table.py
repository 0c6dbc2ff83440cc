"""The columns of a prediction, as train, evaluate, predict and detect all write them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sar_keras.chips.records import ChipRecord
from sar_keras.inference.prediction import Prediction
from sar_keras.sidelobe.hull_size import HullSize
from sar_keras.utils.storage import write_csv

SIZE_COLUMNS = ("length_m", "width_m", "axis_deg")


def prediction_cells(
    classes: list[str], outcome: Prediction | str | None, nearest: int = 0
) -> dict[str, Any]:
    """`outcome` is a prediction, or the reason why there is none. A cell that is not known is None."""
    columns = [
        "label",
        "confidence",
        *(f"p_{name}" for name in classes),
        "error",
        "unfamiliar",
        "unfamiliarity",
    ]
    for rank in range(1, nearest + 1):
        columns += [f"nearest_{rank}", f"nearest_{rank}_label", f"nearest_{rank}_distance"]
    cells: dict[str, Any] = dict.fromkeys(columns)
    if not isinstance(outcome, Prediction):
        return cells | {"error": outcome}

    cells["label"] = outcome.label
    cells["confidence"] = round(outcome.confidence, 7)
    for name, probability in outcome.probabilities.items():
        cells[f"p_{name}"] = round(probability, 7)
    if outcome.unfamiliarity is not None:
        cells["unfamiliar"] = outcome.unfamiliar
        cells["unfamiliarity"] = round(outcome.unfamiliarity, 4)
    for rank, neighbour in enumerate(outcome.nearest, 1):
        cells[f"nearest_{rank}"] = neighbour.path
        cells[f"nearest_{rank}_label"] = neighbour.label
        cells[f"nearest_{rank}_distance"] = round(neighbour.distance, 4)
    return cells


def size_cells(size: HullSize | None) -> dict[str, float | None]:
    return {name: round(getattr(size, name), 1) if size else None for name in SIZE_COLUMNS}


def write_scored(
    path: Path, classes: list[str], records: list[ChipRecord], predictions: Sequence[Prediction]
) -> None:
    """With `true_label` in the place of `error`."""
    header = ["true_label" if name == "error" else name for name in prediction_cells(classes, None)]
    rows = (
        [record.name, *(prediction_cells(classes, prediction) | {"error": record.label}).values()]
        for record, prediction in zip(records, predictions, strict=True)
    )
    write_csv(path, ["path", *header], rows)
