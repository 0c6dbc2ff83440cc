"""The run folder, what it stores, and the migration of older ones.

The commands' Python functions are also imported from here. Each is loaded when it is first asked for, since
they in turn import this package.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sar_keras.commands.audit import audit as audit
    from sar_keras.commands.cut import cut as cut
    from sar_keras.commands.detect import detect as detect
    from sar_keras.commands.enroll import enroll as enroll
    from sar_keras.commands.evaluate import evaluate as evaluate
    from sar_keras.commands.export import export as export
    from sar_keras.commands.predict import predict as predict
    from sar_keras.commands.train import train as train
    from sar_keras.config.recipe import Recipe as Recipe
    from sar_keras.inference.loading import load_model as load_model
    from sar_keras.inference.loading import read_for_serving as read_for_serving
    from sar_keras.inference.prediction import Prediction as Prediction
    from sar_keras.inference.trained_model import TrainedModel as TrainedModel

_MODULE_OF = {
    "audit": "commands.audit",
    "cut": "commands.cut",
    "detect": "commands.detect",
    "enroll": "commands.enroll",
    "evaluate": "commands.evaluate",
    "export": "commands.export",
    "predict": "commands.predict",
    "train": "commands.train",
    "Recipe": "config.recipe",
    "load_model": "inference.loading",
    "read_for_serving": "inference.loading",
    "Prediction": "inference.prediction",
    "TrainedModel": "inference.trained_model",
}
__all__ = list(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"sar_keras.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__
