"""Layers, backbones, weight loading and heads. Importing this lets Keras load a run's model.keras."""

from sar_keras.models.flips import MeanOverFlips, StackFlips
from sar_keras.models.network import build_classifier, build_network, count_multiply_adds
from sar_keras.models.proxy_head import ProxyHead
from sar_keras.models.simam import SimAM

__all__ = [
    "MeanOverFlips",
    "ProxyHead",
    "SimAM",
    "StackFlips",
    "build_classifier",
    "build_network",
    "count_multiply_adds",
]
