"""One of the exported functions, as an ONNX model or the bytes of a LiteRT file."""

import json
import tempfile
from pathlib import Path
from typing import Any

import onnx
import tensorflow as tf
from tf2onnx import convert, handler, optimizer, tf_loader, tfonnx

from sar_keras.errors import InputError, first_line
from sar_keras.export.saved_model import save_signatures
from sar_keras.utils.backend import without_library_logs

OPSET = 17


class ConversionError(InputError):
    """The model has an op that the format lacks."""


@handler.tf_op("SqrtGrad")
class _SquareRootGradient:
    """Grad-CAM needs this op, which tf2onnx lacks. It is the incoming gradient over twice the root."""

    @classmethod
    def version_1(cls, graph: Any, node: Any, **_: Any) -> None:
        root, gradient = node.input
        twice = graph.make_node("Add", [root, root])
        node.type = "Div"
        graph.replace_inputs(node, [gradient, twice.output[0]])


def to_onnx(function: Any, classes: list[str], simplify: bool = True) -> onnx.ModelProto:
    """`simplify` takes seconds. ONNX Runtime does not need it, but its quantizer and other runtimes do."""
    traced = function.get_concrete_function()
    # The other inputs are the variables that it captured.
    inputs = [tensor.name for tensor in traced.inputs[: len(function.input_signature)]]
    outputs = [tensor.name for tensor in traced.outputs]
    names = convert.tensor_names_from_structed(traced, inputs, outputs)
    try:
        with without_library_logs(), tf.device("/cpu:0"):
            frozen = tf_loader.from_function(traced, inputs, outputs)
            with tf.Graph().as_default() as source:
                tf.import_graph_def(frozen, name="")
                graph = tfonnx.process_tf_graph(
                    source, opset=OPSET, input_names=inputs, output_names=outputs, tensors_to_rename=names
                )
            if simplify:
                # In order to catch errors, the optimizer would copy the graph before each of its passes.
                graph = optimizer.optimize_graph(graph, catch_errors=False)
            model = graph.make_model("")
    except Exception as error:  # tf2onnx raises whatever its handler for the op does
        raise ConversionError(
            f"the model has no ONNX form ({first_line(error)}); use another --format"
        ) from error
    # tf2onnx only logs an op that it lacks, and leaves it in.
    if lacking := [node.op_type for node in model.graph.node if not onnx.defs.has(node.op_type, node.domain)]:
        raise ConversionError(f"the model has no ONNX form ({lacking[0]} has none); use another --format")
    model.producer_name = "sar_keras"
    model.metadata_props.add(key="classes", value=json.dumps(classes))
    return model


def to_litert(function: Any, classes: list[str]) -> bytes:
    # Only by way of a SavedModel do the inputs and outputs keep their names.
    with tempfile.TemporaryDirectory() as scratch, without_library_logs():
        save_signatures({"serving_default": function}, classes, Path(scratch))
        return tf.lite.TFLiteConverter.from_saved_model(scratch).convert()
