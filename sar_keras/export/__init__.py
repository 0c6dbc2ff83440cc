"""The SavedModel, with preparation as TensorFlow ops."""

from sar_keras.export.saved_model import export_saved_model, takes_raw_chips

__all__ = ["export_saved_model", "takes_raw_chips"]
