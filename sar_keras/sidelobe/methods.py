"""One interface to the suppression methods."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sar_keras.sidelobe.hull import hull_outline
from sar_keras.sidelobe.maxmedian import maxmedian_outline
from sar_keras.sidelobe.outline import Outline, central_third, is_flooded
from sar_keras.sidelobe.radon import radon_outline

METHODS: dict[str, Callable[[np.ndarray], Outline]] = {
    "maxmedian": maxmedian_outline,
    "radon": radon_outline,
    "hull": hull_outline,
}


@dataclass(frozen=True)
class Suppression:
    image: np.ndarray  # the chip inside the mask and 0 outside, in the chip's own type
    mask: np.ndarray
    stages: dict[str, np.ndarray]
    adaptations: tuple[str, ...]


def suppress(chip: np.ndarray, method: str = "hull") -> Suppression:
    """Keeps the ship in a 2-D amplitude array. NaN counts as no data, and overall gain does not matter."""
    if method not in METHODS:
        raise ValueError(f"method must be one of {', '.join(METHODS)}; got {method!r}")
    chip = np.asarray(chip)
    if chip.ndim != 2 or chip.dtype.kind not in "buif" or not chip.size:
        raise ValueError(f"chip must be a 2-D array of amplitudes; got {chip.dtype} of shape {chip.shape}")
    if chip.dtype.kind == "f" and not np.isfinite(chip).all():
        chip = np.nan_to_num(chip, posinf=0, neginf=0)
    if chip.min() < 0:
        raise ValueError("chip must hold amplitudes, which are never negative; see read_chip's input_scale")

    amplitudes = np.ascontiguousarray(chip, np.float32)
    peak = amplitudes.max()
    outline = METHODS[method](amplitudes / peak) if peak > 0 else Outline(np.zeros(chip.shape, bool))
    mask, adaptations = outline.mask, outline.adaptations
    if is_flooded(mask) or not amplitudes[mask].any():
        mask, adaptations = central_third(chip.shape), (*adaptations, "no ship stands out: centre kept")
    return Suppression(chip * mask, mask, outline.stages, adaptations)
