"""8-bit convolutions for an ONNX file. Preparation and the heads stay in float32."""

import tempfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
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
            op_types_to_quantize=["Conv"],
            per_channel=True,
            # Seven-bit weights, since a processor without VNNI overflows on eight.
            reduce_range=True,
            activation_type=quantization.QuantType.QUInt8,
        )
        quantized = onnx.load(path)
    quantized.producer_name = graph.producer_name
    return quantized.SerializeToString()


def changed_labels(before: bytes, after: bytes, batches: Iterable[NamedArrays]) -> np.ndarray:
    """For each chip, whether the two files give it different labels."""
    original, quantized = onnxruntime.InferenceSession(before), onnxruntime.InferenceSession(after)
    changed = []
    for batch in batches:
        (labels,) = original.run(["label"], batch)
        (new_labels,) = quantized.run(["label"], batch)
        changed.append(labels != new_labels)
    return np.concatenate(changed)
