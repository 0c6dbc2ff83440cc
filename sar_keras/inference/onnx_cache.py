"""onnx_cache.npz: a run's model as ONNX, which opens in a tenth of a second without TensorFlow."""

import contextlib
import functools
import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from sar_keras.runs.folder import RunFolder
from sar_keras.utils.storage import opened_arrays, written_whole

# The graphs share their kernels, so each large tensor is an array of its own, named by its checksum.
TENSOR_PREFIX = "tensor_"
MIN_SHARED_BYTES = 16_384


@dataclass(frozen=True)
class References:
    """The training chips' features, and the distance from them that counts as unfamiliar."""

    features: np.ndarray
    limit: float


class OnnxGraph:
    """Is called as the function that it was made from, on arrays."""

    def __init__(self, graph: bytes, tensors: Mapping[str, np.ndarray]) -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        # One thread for each batch. Several batches run side by side, while other chips are read.
        options.intra_op_num_threads = 1
        contents = list(tensors.values())
        options.add_external_initializers_from_files_in_memory(
            list(tensors), contents, list(map(len, contents))
        )
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        self._inputs = [tensor.name for tensor in self._session.get_inputs()]
        self._outputs = [tensor.name for tensor in self._session.get_outputs()]

    def __call__(self, *arrays: np.ndarray) -> dict[str, np.ndarray]:
        outputs = self._session.run(self._outputs, dict(zip(self._inputs, arrays, strict=True)))
        return dict(zip(self._outputs, outputs, strict=True))


class OnnxCache:
    def __init__(self, arrays: Mapping[str, np.ndarray]) -> None:
        self._tensors = {name: array for name, array in arrays.items() if name.startswith(TENSOR_PREFIX)}
        self._grad_cam = arrays.get("grad_cam")
        self.classifier = OnnxGraph(arrays["model"].tobytes(), self._tensors)
        self.references = (
            References(arrays["features"], float(arrays["limit"])) if "limit" in arrays else None
        )

    @functools.cached_property
    def grad_cam(self) -> OnnxGraph | None:
        """None where the cache was written without it."""
        return None if self._grad_cam is None else OnnxGraph(self._grad_cam.tobytes(), self._tensors)


def write_cache(folder: RunFolder, graphs: Mapping[str, Any], references: References | None) -> None:
    """`graphs` are ONNX models, which it empties: the classifier as `model`, and perhaps its `grad_cam`.

    The archive's checksum reveals damage, and `source` reveals that model.keras has since changed.
    """
    arrays: dict[str, Any] = {"source": _digest_of_model(folder)}
    for name, graph in graphs.items():
        arrays |= _take_large_tensors(graph)
        arrays[name] = np.frombuffer(graph.SerializeToString(), np.uint8)
    if references:
        arrays |= {"features": references.features, "limit": references.limit}
    with written_whole(folder.onnx_cache) as scratch:
        np.savez(scratch, **arrays)


def open_cache(folder: RunFolder) -> OnnxCache | None:
    """None if it is missing, damaged or made from another model.keras."""
    with contextlib.suppress(Exception), opened_arrays(folder.onnx_cache, "") as stored:
        if stored["source"] == _digest_of_model(folder):
            return OnnxCache(dict(stored))
    return None


def _take_large_tensors(model: Any) -> dict[str, np.ndarray]:
    from onnx.external_data_helper import set_external_data

    taken = {}
    for tensor in model.graph.initializer:
        if len(content := tensor.raw_data) >= MIN_SHARED_BYTES:
            name = TENSOR_PREFIX + hashlib.sha256(content).hexdigest()[:32]
            taken[name] = np.frombuffer(content, np.uint8)
            set_external_data(tensor, name, offset=0, length=len(content))
            tensor.ClearField("raw_data")
    return taken


def _digest_of_model(folder: RunFolder) -> str:
    with folder.model.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
