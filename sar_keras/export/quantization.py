"""8-bit convolutions for an ONNX file. Preparation and the heads stay in float32."""

import tempfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx.numpy_helper import from_array, to_array
from onnxruntime import quantization

from sar_keras.utils.backend import without_library_logs
from sar_keras.utils.batching import NamedArrays


class _Inputs(quantization.CalibrationDataReader):
    def __init__(self, batches: Iterable[NamedArrays]) -> None:
        self.feeds = map(dict, batches)

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self.feeds, None)


def quantize(model: bytes, batches: Iterable[NamedArrays]) -> bytes:
    """`batches` of the model's inputs set the range of each convolution's input and output."""
    graph = onnx.load_from_string(model)
    with tempfile.TemporaryDirectory() as scratch, without_library_logs():
        quantization.quantize_static(
            graph,
            path := Path(scratch, "model.onnx"),
            _Inputs(batches),
            op_types_to_quantize=["Conv", "Relu"],
            per_channel=True,
            # Seven-bit weights, since a processor without VNNI overflows on eight.
            reduce_range=True,
            activation_type=quantization.QuantType.QUInt8,
        )
        quantized = onnx.load(path)
    _diffuse_rounding_errors(quantized, onnx.load_from_string(model))
    quantized.producer_name = graph.producer_name
    return quantized.SerializeToString()


def _diffuse_rounding_errors(quantized: onnx.ModelProto, original: onnx.ModelProto) -> None:
    """Rounds each kernel again, carrying each weight's error on to the next.

    Most of a chip is flat sea, on which a filter gives the sum of its weights. This keeps that sum.
    """
    stored = {tensor.name: tensor for tensor in quantized.graph.initializer}
    for kernel in original.graph.initializer:
        rounded = stored.get(f"{kernel.name}_quantized")
        if rounded is None or len(kernel.dims) != 4:
            continue
        scales = to_array(stored[f"{kernel.name}_scale"]).reshape(-1, 1)
        running_sums = np.cumsum(to_array(kernel).reshape(len(scales), -1) / scales, axis=1, dtype=np.float64)
        largest = np.abs(to_array(rounded)).max()
        weights = np.diff(running_sums.round(), prepend=0).clip(-largest, largest)
        rounded.CopyFrom(from_array(weights.astype(np.int8).reshape(kernel.dims), rounded.name))


def changed_labels(before: bytes, after: bytes, batches: Iterable[NamedArrays]) -> np.ndarray:
    """For each chip, whether the two files give it different labels."""
    original, quantized = onnxruntime.InferenceSession(before), onnxruntime.InferenceSession(after)
    changed = []
    for batch in batches:
        (labels,) = original.run(["label"], batch)
        (new_labels,) = quantized.run(["label"], batch)
        changed.append(labels != new_labels)
    return np.concatenate(changed)
