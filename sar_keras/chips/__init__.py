"""Files and dataset layouts to arrays and labels; splits; the audit; the simulator."""

from sar_keras.chips.reading import read_chip

__all__ = ["read_chip"]
