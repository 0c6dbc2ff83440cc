"""A finished run, loaded for use."""

import functools
import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sar_keras.backend import start_backend
from sar_keras.chips.records import ChipRecord, Spacing
from sar_keras.errors import ChipError, InputError, first_line
from sar_keras.evaluation.inference import BATCH_SIZE, for_answers, run_classifier
from sar_keras.parallel import map_in_threads
from sar_keras.preparation import prepare_chip, prepare_record
from sar_keras.recipe import ReadOptions
from sar_keras.runs.description import RunDescription
from sar_keras.runs.folder import RunFolder


@dataclass(frozen=True)
class Prediction:
    label: str
    confidence: float
    probabilities: dict[str, float]
    embedding: np.ndarray


@dataclass(frozen=True)
class TrainedModel:
    description: RunDescription
    classifier: Any  # a keras.Model, from prepared chips

    def classify(self, amplitudes: np.ndarray, pixel_spacing: Spacing | None = None) -> Prediction:
        """For one 2-D array, such as `read_chip` returns."""
        chip = np.asarray(amplitudes)
        if chip.ndim != 2 or chip.dtype.kind not in "uif":
            raise InputError(f"a chip is a 2-D array of amplitudes; got {chip.dtype} of shape {chip.shape}")
        chip = np.nan_to_num(chip.astype(np.float32), posinf=0, neginf=0)
        if chip.min() < 0 or chip.min() == chip.max():
            raise InputError("the chip is blank or has negative values; pass amplitudes, not dB")
        return self._predict([prepare_chip(chip, self.description.spec, pixel_spacing)])[0]

    def classify_records(
        self, records: Iterable[ChipRecord], options: ReadOptions
    ) -> Iterator[Prediction | ChipError]:
        """An outcome for each record, in order. Only a batch or two is in memory at a time."""

        def prepare(record: ChipRecord) -> np.ndarray | ChipError:
            try:
                return prepare_record(record, options, self.description.spec)
            except ChipError as error:
                return error

        prepared = map_in_threads(prepare, records)
        while batch := list(itertools.islice(prepared, BATCH_SIZE)):
            images = [item for item in batch if isinstance(item, np.ndarray)]
            predictions = iter(self._predict(images) if images else [])
            yield from (item if isinstance(item, ChipError) else next(predictions) for item in batch)

    @functools.cached_property
    def _fast(self) -> Any:
        return for_answers(self.classifier)

    def _predict(self, images: list[np.ndarray]) -> list[Prediction]:
        outputs = run_classifier(self._fast, np.stack(images))
        classes = self.description.classes
        return [
            Prediction(
                classes[row.argmax()],
                float(row.max()),
                dict(zip(classes, row.tolist(), strict=True)),
                embedding,
            )
            for row, embedding in zip(outputs["probabilities"], outputs["embedding"], strict=True)
        ]


def read_finished(run_dir: Path | str) -> RunDescription:
    folder = RunFolder(run_dir)
    description = folder.read_description()
    if not folder.model.exists():
        raise InputError(f"{run_dir}: has no model.keras; repeat its train command to finish it")
    return description


def load_model(run_dir: Path | str) -> TrainedModel:
    description, path = read_finished(run_dir), RunFolder(run_dir).model
    start_backend()
    import keras

    import sar_keras.models  # noqa: F401 (registers our layers)

    try:
        # Safe mode refuses layers that carry code. The absolute path cannot be taken for a web address.
        classifier = keras.saving.load_model(path.absolute(), compile=False, safe_mode=True)
    except Exception as error:  # Keras, zipfile and h5py each raise their own kinds
        raise InputError(f"{path}: is damaged or holds code ({first_line(error)}); restore it") from error
    return TrainedModel(description, classifier)
