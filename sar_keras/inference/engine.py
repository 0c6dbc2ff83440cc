"""Runs a run's model: its ONNX cache if that is usable, and otherwise model.keras."""

import threading
from typing import Any

import numpy as np

from sar_keras.acceleration import optimize_for_inference
from sar_keras.errors import InputError, first_line
from sar_keras.inference.onnx_cache import open_cache
from sar_keras.runs.folder import RunFolder
from sar_keras.runs.migrations import upgrade_classifier
from sar_keras.utils.backend import start_backend


class Engine:
    """Several threads may share one. Pass `classifier` if it is loaded already, or has no folder."""

    def __init__(self, folder: RunFolder | None, classifier: Any = None) -> None:
        self._folder = folder and RunFolder(folder.path.absolute())
        self._lock = threading.RLock()
        self.cache = open_cache(folder) if folder else None
        if folder and classifier is None and self.cache is None:
            classifier = load_classifier(folder)
        self._classifier = classifier
        self._optimized: Any = None

    @property
    def classifier(self) -> Any:
        with self._lock:
            if self._classifier is None and self._folder:
                self._classifier = load_classifier(self._folder)
        return self._classifier

    def run(self, images: np.ndarray) -> dict[str, np.ndarray]:
        if self.cache:
            return self.cache.classifier(np.asarray(images, np.float32))
        from sar_keras.models.running import run_model

        with self._lock:
            self._optimized = self._optimized or optimize_for_inference(self.classifier)
            return run_model(self._optimized, images)


def load_classifier(folder: RunFolder) -> Any:
    start_backend()
    import keras

    import sar_keras.models  # noqa: F401 (registers our layers)

    try:
        # Safe mode refuses layers that carry code. The absolute path cannot be taken for a web address.
        classifier = keras.saving.load_model(folder.model.absolute(), compile=False, safe_mode=True)
    except Exception as error:  # Keras, zipfile and h5py each raise their own kinds
        raise InputError(
            f"{folder.model}: is damaged or holds code ({first_line(error)}); restore it, or delete it and "
            "repeat the command that made it"
        ) from error
    return upgrade_classifier(classifier)
