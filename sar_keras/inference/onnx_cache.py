"""onnx_cache.npz: a run's model as ONNX, which opens in a tenth of a second without TensorFlow."""

import contextlib
import hashlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from sar_keras.runs.folder import RunFolder
from sar_keras.utils.storage import opened_arrays, written_whole


@dataclass(frozen=True)
class References:
    """The training chips' features, and the distance from them that counts as unfamiliar."""

    features: np.ndarray
    limit: float


@dataclass(frozen=True)
class OnnxCache:
    session: Any
    references: References | None


def write_cache(folder: RunFolder, onnx_model: bytes, references: References | None) -> None:
    """The archive's checksum reveals damage, and `source` reveals that model.keras has since changed."""
    arrays: dict[str, Any] = {
        "model": np.frombuffer(onnx_model, np.uint8),
        "source": _digest_of_model(folder),
    }
    if references:
        arrays |= {"features": references.features, "limit": references.limit}
    with written_whole(folder.onnx_cache) as scratch:
        np.savez(scratch, **arrays)


def open_cache(folder: RunFolder) -> OnnxCache | None:
    """None if it is missing, damaged or made from another model.keras."""
    with contextlib.suppress(Exception), opened_arrays(folder.onnx_cache, "") as stored:
        if stored["source"] == _digest_of_model(folder):
            references = References(stored["features"], float(stored["limit"])) if "limit" in stored else None
            return OnnxCache(_open_session(stored["model"].tobytes()), references)
    return None


def _open_session(onnx_model: bytes) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    # One thread for each batch. Several batches run side by side, while other chips are read.
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(onnx_model, options, ["CPUExecutionProvider"])


def _digest_of_model(folder: RunFolder) -> str:
    with folder.model.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
