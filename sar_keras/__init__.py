"""Ship-type classifiers for SAR chips. `sar_keras.runs` has each command as a function."""

import os

__version__ = "0.4.0"

# ONNX Runtime would otherwise report each model that it loads to its makers. It reads this once, on import.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
# glibc returns a freed block to the system unless it has seen a larger one freed. Without this one, each
# chip's arrays would be new pages, which doubles the time a chip.
bytes(30_000_000)
