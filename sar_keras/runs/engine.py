"""What answers for a run: its ONNX cache, which opens in a tenth of a second, or else model.keras."""

import contextlib
import hashlib
import threading
from typing import Any, NamedTuple

import numpy as np

from sar_keras.acceleration import optimize_for_inference
from sar_keras.errors import InputError, first_line
from sar_keras.runs.folder import RunFolder
from sar_keras.utils.backend import start_backend
from sar_keras.utils.storage import opened_arrays, written_whole


class References(NamedTuple):
    """The training chips' features, and the distance from them that counts as unfamiliar."""

    features: np.ndarray
    limit: float


class Engine:
    """Several threads may share one. Pass `classifier` if the folder's model.keras is loaded already."""

    def __init__(self, folder: RunFolder, classifier: Any = None) -> None:
        self._folder, self._lock = RunFolder(folder.path.absolute()), threading.RLock()
        self._session, self.cached_references = _open_cache(folder)
        self._classifier = classifier or (None if self._session else load_classifier(folder))
        self._optimized: Any = None

    @property
    def classifier(self) -> Any:
        with self._lock:
            self._classifier = self._classifier or load_classifier(self._folder)
        return self._classifier

    def run(self, images: np.ndarray) -> dict[str, np.ndarray]:
        if session := self._session:
            names = [output.name for output in session.get_outputs()]
            return dict(
                zip(names, session.run(names, {"images": np.asarray(images, np.float32)}), strict=True)
            )
        from sar_keras.models.inference import run_classifier

        with self._lock:
            self._optimized = self._optimized or optimize_for_inference(self.classifier)
            return run_classifier(self._optimized, images)


def load_classifier(folder: RunFolder) -> Any:
    start_backend()
    import keras

    import sar_keras.models  # noqa: F401 (registers our layers)

    try:
        # Safe mode refuses layers that carry code. The absolute path cannot be taken for a web address.
        return keras.saving.load_model(folder.model.absolute(), compile=False, safe_mode=True)
    except Exception as error:  # Keras, zipfile and h5py each raise their own kinds
        raise InputError(
            f"{folder.model}: is damaged or holds code ({first_line(error)}); restore it, or delete it and "
            "repeat the command that made it"
        ) from error


def write_cache(folder: RunFolder, onnx_model: bytes, references: References | None) -> None:
    """In an archive, whose checksum tells of damage, with the digest of the model that it stands for."""
    with written_whole(folder.onnx_cache) as scratch:
        model, source = np.frombuffer(onnx_model, np.uint8), _digest_of_model(folder)
        np.savez(scratch, model=model, source=source, **references._asdict() if references else {})


def _open_cache(folder: RunFolder) -> tuple[Any, References | None]:
    """A session and the references. None where it is missing, damaged or made from another model.keras."""
    with contextlib.suppress(Exception), opened_arrays(folder.onnx_cache, "") as stored:
        if stored["source"] == _digest_of_model(folder):
            import onnxruntime

            options = onnxruntime.SessionOptions()
            options.log_severity_level = 3
            # Whole batches run side by side instead, while other chips are read.
            options.intra_op_num_threads = 1
            session = onnxruntime.InferenceSession(
                stored["model"].tobytes(), options, ["CPUExecutionProvider"]
            )
            return session, References(
                stored["features"], float(stored["limit"])
            ) if "limit" in stored else None
    return None, None


def _digest_of_model(folder: RunFolder) -> str:
    with folder.model.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
