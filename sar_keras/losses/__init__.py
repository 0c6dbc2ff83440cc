"""Losses, one a file. They compute in float32 whatever the network's compute type."""

from sar_keras.losses.circle import CircleLoss
from sar_keras.losses.soft_triple import SoftTripleLoss
from sar_keras.losses.terms import LOSSES, Term

__all__ = ["LOSSES", "CircleLoss", "SoftTripleLoss", "Term"]
