"""Each epoch's logs, and what follows from them."""

from pathlib import Path

import numpy as np

from sar_keras.errors import InputError
from sar_keras.utils.storage import write_csv
from sar_keras.utils.tables import plain_columns, read_table

History = list[dict[str, float]]


def log_loss(targets: np.ndarray, probabilities: np.ndarray) -> float:
    of_truth = probabilities[np.arange(len(targets)), targets].astype(np.float64)
    return float(-np.log(np.maximum(of_truth, 1e-12)).mean())


def validation_logs(targets: np.ndarray, probabilities: np.ndarray) -> dict[str, float]:
    """The loss is the log loss whatever was trained, so that recipes can be compared by it."""
    right = probabilities.argmax(axis=1) == targets
    return {
        "validation_loss": log_loss(targets, probabilities),
        "validation_accuracy": float(right.mean()),
        "validation_balanced_accuracy": float(
            np.mean([right[targets == k].mean() for k in np.unique(targets)])
        ),
    }


def kept_epoch(history: History, keep: str) -> int:
    """From 1. Without validation chips it is the last."""
    if keep == "last" or not history or "validation_loss" not in history[0]:
        return len(history)
    merits = [
        (logs["validation_accuracy"] * (keep == "best_accuracy"), -logs["validation_loss"])
        for logs in history
    ]
    return merits.index(max(merits)) + 1


def describe_epoch(history: History, epochs: int) -> str:
    line = f"Epoch {len(history)}/{epochs}: loss {{loss:.3f}}, accuracy {{accuracy:.1%}}"
    if "validation_loss" in history[-1]:
        line += "; validation loss {validation_loss:.3f}, accuracy {validation_accuracy:.1%}"
    return line.format(**history[-1])


def write_history(path: Path, history: History) -> None:
    rows = ([epoch, *map(logs.get, history[0])] for epoch, logs in enumerate(history, 1))
    write_csv(path, ["epoch", *history[0]], rows)


def read_history(path: Path) -> History:
    try:
        table = read_table(path, plain_columns("epoch", "loss", "accuracy", "seconds"))
        history = [
            {name: float(cell) for name, cell in zip(table.header[1:], cells[1:], strict=False) if cell}
            for _, cells in table.rows
        ]
    except (ValueError, FileNotFoundError):
        history = []
    if not history:
        raise InputError(
            f"{path}: is missing or damaged, and only training can write it; restore it, or delete "
            "model.keras to train again"
        )
    return history
