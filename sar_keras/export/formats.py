"""Which exported formats can prepare a chip themselves. This module does not load TensorFlow."""

from sar_keras.preparation import PreparationSpec

# hull and radon have no TensorFlow form. maxmedian has loops and sparse indices that the converters lack.
SUPPRESSIONS_INSIDE = {"saved_model": {"none", "maxmedian"}, "onnx": {"none"}, "litert": {"none"}}


def unsupported_suppression(spec: PreparationSpec, file_format: str) -> str:
    """The name of one that the run uses and the format cannot hold. Empty if the format takes raw chips."""
    used = {view.suppression for view in spec.views}
    return min(used - SUPPRESSIONS_INSIDE[file_format], default="")
