"""Reads and prepares each chip once."""

from collections.abc import Sequence

import numpy as np

from sar_keras.chips.records import ChipRecord
from sar_keras.chips.speckle import LAGS
from sar_keras.config.options import ReadOptions
from sar_keras.errors import InputError
from sar_keras.preparation import PreparationSpec, Prepared, prepare_record
from sar_keras.utils.console import progress
from sar_keras.utils.parallel import count_cores, map_in_threads


def prepare_all(
    records: Sequence[ChipRecord], options: ReadOptions, spec: PreparationSpec, with_tf_data: bool = False
) -> Prepared:
    """The chips are kept as arrays, since weighted sampling needs any of them at any step."""
    count = len(records)
    images = np.zeros((count, *spec.shape), np.float32)
    speckle = np.zeros((count, len(LAGS)), np.float32)
    errors: dict[int, InputError] = {}

    def prepare(index: np.int64) -> np.int64:
        try:
            chip = prepare_record(records[int(index)], options, spec)
        except InputError as error:
            # If it were raised here, TensorFlow would wrap it in a traceback.
            errors[int(index)] = error
            return index
        images[index] = chip.images
        speckle[index] = chip.speckle
        return index

    if with_tf_data:
        import tensorflow as tf

        dataset = tf.data.Dataset.range(count).map(
            lambda index: tf.numpy_function(prepare, [index], tf.int64), count_cores()
        )
        finished = dataset.as_numpy_iterator()
    else:
        finished = map_in_threads(prepare, np.arange(count))
    for index in progress(finished, "Preparing", total=count):
        if index in errors:
            raise errors[index]
    return Prepared(images, speckle)
