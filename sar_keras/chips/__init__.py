"""Image files to arrays of amplitudes."""

from sar_keras.chips.reading import read_chip

__all__ = ["read_chip"]
