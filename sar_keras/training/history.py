"""Each epoch's logs, and what follows from them."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sar_keras.errors import InputError
from sar_keras.utils.storage import write_csv
from sar_keras.utils.tables import plain_columns, read_table

# Each epoch's losses, accuracies, learning rates and seconds.
History = list[dict[str, float]]


def require_finite(value: float, epoch: int) -> None:
    """`epoch` counts from 0."""
    if not math.isfinite(value):
        raise InputError(
            f"the loss is not finite in epoch {epoch + 1}; lower --learning_rate and start in a new folder"
        )


def mean_logs(many: Sequence[dict[str, float]]) -> dict[str, float]:
    """Each name's mean, over the logs that have it."""
    names = dict.fromkeys(name for logs in many for name in logs)
    return {name: float(np.mean([logs[name] for logs in many if name in logs])) for name in names}


def kept_epoch(history: History, keep: str) -> int:
    """From 1. Without validation chips it is the last."""
    if keep == "last" or not history or "validation_loss" not in history[0]:
        return len(history)
    if keep == "best_accuracy":
        # The loss breaks ties.
        best = max(history, key=lambda logs: (logs["validation_accuracy"], -logs["validation_loss"]))
    else:
        best = min(history, key=lambda logs: logs["validation_loss"])
    return history.index(best) + 1


def describe_epoch(history: History, epochs: int) -> str:
    logs = history[-1]
    line = f"Epoch {len(history)}/{epochs}: loss {logs['loss']:.3f}, accuracy {logs['accuracy']:.1%}"
    if "validation_loss" in logs:
        line += f"; validation loss {logs['validation_loss']:.3f}, accuracy {logs['validation_accuracy']:.1%}"
    return line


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
