"""Everything that training needs to go on after an epoch, in one file without pickles."""

import json
from dataclasses import dataclass, field
from pathlib import Path

import keras
import numpy as np

from sar_keras.training.history import History
from sar_keras.utils.storage import opened_arrays, written_whole


@dataclass
class Progress:
    history: History = field(default_factory=list)
    best_weights: list[np.ndarray] = field(default_factory=list)  # empty where the last epoch is kept
    calibration: list[float] = field(default_factory=list)  # fitted before the validation chips were merged
    flips: str = ""  # chosen then too


def save_checkpoint(path: Path, variables: list[keras.Variable], progress: Progress) -> None:
    arrays = {f"variable_{index}": variable.numpy() for index, variable in enumerate(variables)}
    arrays |= {f"best_{index}": weights for index, weights in enumerate(progress.best_weights)}
    arrays["progress"] = np.array(
        json.dumps(
            {"history": progress.history, "calibration": progress.calibration, "flips": progress.flips}
        )
    )
    with written_whole(path) as scratch:
        np.savez(scratch, allow_pickle=False, **arrays)


def restore_checkpoint(path: Path, variables: list[keras.Variable]) -> Progress:
    with opened_arrays(path, "delete it to train again from epoch 1") as stored:
        for index, variable in enumerate(variables):
            variable.assign(stored[f"variable_{index}"])
        best_count = sum(name.startswith("best_") for name in stored.files)
        logs = json.loads(stored["progress"].item())
        # Before format 4 this was a list that began with the history.
        logs = {"history": logs[0]} if isinstance(logs, list) else logs
        return Progress(**logs, best_weights=[stored[f"best_{index}"] for index in range(best_count)])
