"""A raw chip to a network input, by a versioned spec that each run stores."""

from sar_keras.preparation.prepare import prepare_chip, prepare_record
from sar_keras.preparation.spec import PreparationSpec, choose_spec

__all__ = ["PreparationSpec", "choose_spec", "prepare_chip", "prepare_record"]
