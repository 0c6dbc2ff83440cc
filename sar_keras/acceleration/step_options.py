"""The fast settings for the device at hand."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import keras
import numpy as np

from sar_keras.models.graph import backbone_of
from sar_keras.models.network import count_multiply_adds
from sar_keras.utils.backend import uses_tensorflow

GPU_STEPS_PER_CALL = 16
CPU_STEPS_PER_CALL = 10
# Of one chip, summed over a call's steps. It keeps a CPU's calls short, since Ctrl-C waits for them.
CPU_MULTIPLY_ADDS_PER_CALL = 2e9
# NVIDIA's first with bfloat16. float16 would need loss scaling, and can overflow under VGG.
FIRST_BFLOAT16_GENERATION = 8


@dataclass(frozen=True)
class StepOptions:
    compiled: bool = False  # by XLA, as JAX always is
    fused: bool = False  # by the kernels of `fused_training`
    half_precision: bool = False
    steps_per_call: int = 1


def choose_step_options(network: keras.Model) -> StepOptions:
    generation = _gpu_generation()
    if generation is None:
        steps = int(np.clip(CPU_MULTIPLY_ADDS_PER_CALL / count_multiply_adds(network), 1, CPU_STEPS_PER_CALL))
        # On a CPU, XLA's convolutions are slower than oneDNN's.
        if not uses_tensorflow():
            return StepOptions()
        return StepOptions(fused=True, half_precision=cpu_has_bfloat16(), steps_per_call=steps)
    half_precision = generation >= FIRST_BFLOAT16_GENERATION
    return StepOptions(
        compiled=generation > 0, half_precision=half_precision, steps_per_call=GPU_STEPS_PER_CALL
    )


@contextmanager
def in_half_precision(network: keras.Model) -> Iterator[None]:
    """While a step is traced, its backbone computes in bfloat16. Weights, head and losses stay float32."""
    policies = {layer: layer.dtype_policy for layer in backbone_of(network).layers}
    try:
        for layer in policies:
            layer.dtype_policy = "mixed_bfloat16"
        yield
    finally:
        for layer, policy in policies.items():
            layer.dtype_policy = policy


def cpu_has_bfloat16() -> bool:
    """Without these instructions, bfloat16 is emulated, and far slower than float32. Only Linux tells."""
    features = Path("/proc/cpuinfo")
    return features.exists() and "avx512_bf16" in features.read_text()


def _gpu_generation() -> int | None:
    """The major compute capability: 0 for a GPU that is not NVIDIA's, and None without a GPU."""
    if not uses_tensorflow():
        import jax

        device = jax.devices()[0]
        if device.platform == "cpu":
            return None
        major = str(getattr(device, "compute_capability", "")).split(".")[0]
        return int(major) if major.isdigit() else 0
    import tensorflow as tf

    if not (gpus := tf.config.get_visible_devices("GPU")):
        return None
    return tf.config.experimental.get_device_details(gpus[0]).get("compute_capability", [0])[0]
