import numpy as np
import onnx
from onnx.numpy_helper import from_array, to_array

from sar_keras.export.quantization import quantize

HEADER = '<ir_version: 9, opset_import: ["": 17]>'


def test_each_filter_keeps_the_sum_of_its_weights():
    random = np.random.default_rng(0)
    kernel = random.normal(size=(16, 8, 7, 7)).astype("f")
    model = onnx.parser.parse_model(
        HEADER
        + "filters (float[1, 8, 9, 9] images) => (float[1, 16, 3, 3] maps) {maps = Conv(images, kernel)}"
    )
    model.graph.initializer.append(from_array(kernel, "kernel"))
    quantized = quantize(model.SerializeToString(), [{"images": random.random((1, 8, 9, 9), "f")}])
    stored = {tensor.name: to_array(tensor) for tensor in onnx.load_from_string(quantized).graph.initializer}
    errors = stored["kernel_quantized"] - kernel / stored["kernel_scale"][:, None, None, None]
    assert np.abs(errors).max() <= 1
    # Rounding each weight by itself would leave about 6 steps.
    assert np.abs(errors.sum(axis=(1, 2, 3))).max() <= 1.5
