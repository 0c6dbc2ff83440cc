"""Ship-type classifiers for SAR chips. `sar_keras.runs` has each command as a function."""

import os
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sar_keras.commands.chip_classifier import ChipClassifier as ChipClassifier

__version__ = "0.4.0"

# ONNX Runtime would otherwise report each model that it loads to its makers. It reads this once, on import.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
# glibc returns a freed block to the system unless it has seen a larger one freed. Without this one, each
# chip's arrays would be new pages, which doubles the time a chip.
bytes(30_000_000)


def __getattr__(name: str) -> Any:
    """Loads scikit-learn only for those who ask for the estimator."""
    if name != "ChipClassifier":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from sar_keras.commands.chip_classifier import ChipClassifier

    return ChipClassifier
