"""The tf.data pipeline that reads, suppresses and scales each chip once."""

from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from sar_keras.chips.records import ChipRecord
from sar_keras.console import progress
from sar_keras.errors import ChipError
from sar_keras.preparation import PreparationSpec, prepare_record
from sar_keras.recipe import ReadOptions


def prepare_all(records: Sequence[ChipRecord], options: ReadOptions, spec: PreparationSpec) -> np.ndarray:
    """The result is the cache: an array, since weighted sampling needs any chip at any step."""
    shape = (spec.image_size, spec.image_size, 1)
    failures: list[ChipError] = []

    def prepare(index: int) -> np.ndarray:
        try:
            return prepare_record(records[index], options, spec)
        except ChipError as error:
            # Raised here, it would come out of TensorFlow wrapped in a traceback.
            failures.append(error)
            return np.zeros(shape, np.float32)

    dataset = tf.data.Dataset.range(len(records)).map(
        lambda index: tf.ensure_shape(tf.numpy_function(prepare, [index], tf.float32, stateful=False), shape),
        num_parallel_calls=tf.data.AUTOTUNE,
    )
    cache = np.empty((len(records), *shape), np.float32)
    for index, image in enumerate(progress(dataset.as_numpy_iterator(), "Preparing", total=len(records))):
        if failures:
            raise failures[0]
        cache[index] = image
    return cache
