"""Everything that training needs to resume after an epoch, in one file without pickles."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import numpy as np

from sar_keras.ensemble.calibration import Calibration
from sar_keras.training.history import History
from sar_keras.utils.storage import opened_arrays, written_whole
from sar_keras.voters import Voter


@dataclass(frozen=True)
class Checkpoint:
    """What the file holds besides the voters' own states."""

    history: History
    best_weights: list[list[np.ndarray]]  # by voter; empty where the last epoch is kept
    calibration: Calibration | None  # once the validation chips are being trained on

    def save(self, path: Path, voters: Sequence[Voter]) -> None:
        logs = {"history": self.history, "calibration": self.calibration and asdict(self.calibration)}
        arrays = {"logs": np.array(json.dumps(logs))}
        arrays |= _pack("state", [voter.get_state() for voter in voters])
        arrays |= _pack("best", self.best_weights)
        with written_whole(path) as scratch:
            np.savez(scratch, allow_pickle=False, **arrays)

    @classmethod
    def restore(cls, path: Path, voters: Sequence[Voter]) -> Self:
        """Also sets the voters' states."""
        with opened_arrays(path, "delete it to train again from epoch 1") as stored:
            for voter, state in zip(voters, _unpack("state", stored), strict=True):
                voter.set_state(state)
            logs = json.loads(stored["logs"].item())
            calibration = logs["calibration"] and Calibration(**logs["calibration"])
            return cls(logs["history"], _unpack("best", stored), calibration)


def _pack(name: str, by_voter: Sequence[Sequence[np.ndarray]]) -> dict[str, np.ndarray]:
    arrays = {f"{name}_counts": np.array([len(own) for own in by_voter], int)}
    for voter, own in enumerate(by_voter):
        arrays |= {f"{name}_{voter}_{index}": values for index, values in enumerate(own)}
    return arrays


def _unpack(name: str, stored: Mapping[str, np.ndarray]) -> list[list[np.ndarray]]:
    return [
        [stored[f"{name}_{voter}_{index}"] for index in range(count)]
        for voter, count in enumerate(stored[f"{name}_counts"])
    ]
