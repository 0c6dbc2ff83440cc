"""Ship-type classifiers for SAR chips. `sar_keras.runs` has each command as a function."""

import os

__version__ = "0.3.0"

# ONNX Runtime would otherwise report each model that it loads to its makers. It reads this once, on import.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
