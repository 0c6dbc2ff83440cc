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
    """`outcome` may be why there is no prediction. What is not known is None."""
    header = [
        "label",
        "confidence",
        *(f"p_{name}" for name in classes),
        "error",
        "unfamiliar",
        "unfamiliarity",
    ]
    header += [f"nearest_{rank + 1}{part}" for rank in range(nearest) for part in ("", "_label", "_distance")]
    if not isinstance(outcome, Prediction):
        return dict.fromkeys(header) | {"error": outcome}
    cells = [
        outcome.label,
        *(round(share, 7) for share in (outcome.confidence, *outcome.probabilities.values())),
        None,
    ]
    cells += [outcome.unfamiliar, outcome.unfamiliarity and round(outcome.unfamiliarity, 4)]
    cells += [cell for near in outcome.nearest for cell in (near.path, near.label, round(near.distance, 4))]
    return dict.fromkeys(header) | dict(zip(header, cells, strict=False))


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
