"""Networks, built from plain arguments. Importing this lets Keras load a run's model.keras."""

from sar_keras.models.classifier import flips_of, join_networks
from sar_keras.models.heads import build_head
from sar_keras.models.layers.enrolment_gate import EnrolmentGate
from sar_keras.models.layers.flips import MeanOverFlips, StackFlips, StandardFlip
from sar_keras.models.layers.proxy_head import ProxyHead
from sar_keras.models.layers.ship_pooling import AppendEnergy, ShipPooling
from sar_keras.models.layers.simam import SimAM
from sar_keras.models.layers.temperature_scaling import TemperatureScaling
from sar_keras.models.layers.unfamiliarity import Unfamiliarity
from sar_keras.models.network import build_base, build_network, count_multiply_adds

__all__ = [
    "AppendEnergy",
    "EnrolmentGate",
    "MeanOverFlips",
    "ProxyHead",
    "ShipPooling",
    "SimAM",
    "StackFlips",
    "StandardFlip",
    "TemperatureScaling",
    "Unfamiliarity",
    "build_base",
    "build_head",
    "build_network",
    "count_multiply_adds",
    "flips_of",
    "join_networks",
]
