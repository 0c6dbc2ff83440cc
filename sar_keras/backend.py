"""Starts TensorFlow without its start-up chatter."""

import functools
import logging
import os
import sys


@functools.cache
def start_tensorflow() -> str:
    """Imports TensorFlow and returns the name of the device that it will compute on."""
    os.environ.setdefault("KERAS_BACKEND", "tensorflow")
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    # TensorFlow turns oneDNN on by itself only for some processors.
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
    # Its first lines come from C++ before any log level applies, so only the descriptor stops them.
    sys.stderr.flush()
    original = os.dup(2)
    sink = os.open(os.devnull, os.O_WRONLY)
    try:
        os.dup2(sink, 2)
        import tensorflow as tf

        gpus = tf.config.list_physical_devices("GPU")
    finally:
        os.dup2(original, 2)
        os.close(original)
        os.close(sink)
    for name in ("tensorflow", "absl"):
        logging.getLogger(name).setLevel(logging.ERROR)
    return "GPU" if gpus else "CPU"
