"""Sidelobe suppression methods and their quality indicators."""

from sar_keras.sidelobe.methods import METHODS, Suppression, suppress
from sar_keras.sidelobe.quality import Quality, measure_quality

__all__ = ["METHODS", "Quality", "Suppression", "measure_quality", "suppress"]
