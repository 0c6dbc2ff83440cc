"""Layers, backbones, weight loading and heads. Importing this lets Keras load a run's model.keras."""

from sar_keras.models.classifier import build_classifier, join_networks, networks_of
from sar_keras.models.flips import MeanOverFlips, StackFlips
from sar_keras.models.judgement import Judgement, judgement_of, with_judgement
from sar_keras.models.network import build_network, count_multiply_adds
from sar_keras.models.proxy_head import ProxyHead
from sar_keras.models.ship_pooling import AppendEnergy, ShipPooling
from sar_keras.models.simam import SimAM

__all__ = [
    "AppendEnergy",
    "Judgement",
    "MeanOverFlips",
    "ProxyHead",
    "ShipPooling",
    "SimAM",
    "StackFlips",
    "build_classifier",
    "build_network",
    "count_multiply_adds",
    "join_networks",
    "judgement_of",
    "networks_of",
    "with_judgement",
]
