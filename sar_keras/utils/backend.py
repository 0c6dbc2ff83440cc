"""Starts Keras's back end without its start-up chatter: TensorFlow, or JAX with KERAS_BACKEND=jax."""

import errno
import functools
import importlib.util
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sar_keras.errors import InputError
from sar_keras.utils.parallel import count_cores

LEFT_OUT_UNDER_JAX = "Under JAX, the SavedModel export and TensorBoard are left out."


def uses_tensorflow() -> bool:
    """Also checks, without importing it, that the back end is there."""
    name = os.environ.setdefault("KERAS_BACKEND", "tensorflow")
    if name not in ("tensorflow", "jax"):
        raise InputError(f"KERAS_BACKEND must be tensorflow or jax; got {name!r}")
    if not importlib.util.find_spec(name):
        raise InputError(f"{name} is not installed; install it, or set KERAS_BACKEND to tensorflow or jax")
    return name == "tensorflow"


@functools.cache
def start_backend() -> None:
    """Imports the back end. It must come before the first import of Keras."""
    if not uses_tensorflow():
        return
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    # TensorFlow turns oneDNN on by itself only for some processors.
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
    with without_library_logs():
        device_kind()  # the search for devices is where most of the chatter comes from
    for name in ("tensorflow", "absl"):
        logging.getLogger(name).setLevel(logging.ERROR)


def share_cores(networks: int, cores: int) -> None:
    """Gives each network that will train its own share of the cores. Call it before TensorFlow starts.

    A small network's operations are too short to split over cores, so networks side by side finish sooner.
    The setting lasts as long as the process, so only a process of our own should make it.
    """
    os.environ.setdefault("TF_NUM_INTEROP_THREADS", str(cores))
    os.environ.setdefault("TF_NUM_INTRAOP_THREADS", str(max(1, cores // networks)))


def networks_at_once() -> int:
    """How many can run side by side on their own cores."""
    if not uses_tensorflow() or device_kind() != "CPU":
        return 1
    cores = int(os.environ.get("TF_NUM_INTEROP_THREADS", 0)) or count_cores()
    cores_each = int(os.environ.get("TF_NUM_INTRAOP_THREADS", 0)) or cores
    return max(1, cores // cores_each)


def device_kind() -> str:
    """What the back end computes on, such as CPU or GPU."""
    if uses_tensorflow():
        import tensorflow as tf

        return "GPU" if tf.config.list_physical_devices("GPU") else "CPU"
    import jax

    return jax.default_backend().upper()


@contextmanager
def without_library_logs() -> Iterator[None]:
    """Some of TensorFlow's lines come from C++ at any log level, so only the descriptor stops them."""
    sys.stderr.flush()
    original = os.dup(2)
    sink = os.open(os.devnull, os.O_WRONLY)
    try:
        os.dup2(sink, 2)
        yield
    finally:
        os.dup2(original, 2)
        os.close(original)
        os.close(sink)


@contextmanager
def plain_errors(run_dir: Path) -> Iterator[None]:
    """The back ends report a full disk or full memory in their own types."""
    try:
        yield
    except (InputError, OSError):
        raise
    except Exception as error:
        for code, text in (
            (errno.ENOSPC, "No space left"),
            (errno.EDQUOT, "quota"),
            (errno.EFBIG, "File too large"),
        ):
            if text in str(error):
                raise OSError(code, "the disk is full", str(run_dir)) from error
        if type(error).__name__ == "ResourceExhaustedError" or "RESOURCE_EXHAUSTED" in str(error):
            raise MemoryError from error
        raise
