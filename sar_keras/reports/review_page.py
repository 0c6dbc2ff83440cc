"""review.html: each suspect label beside its nearest chips, to keep, relabel or drop."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sar_keras.chips.reading import load_chip
from sar_keras.chips.records import ChipRecord
from sar_keras.config.options import ReadOptions
from sar_keras.preparation import PreparationSpec
from sar_keras.preparation.prepare import cut_window
from sar_keras.reports.rendering import picture, write_page
from sar_keras.utils.parallel import map_in_threads

PICTURE_SIDE = 384


@dataclass(frozen=True)
class Suspect:
    """A training chip, the probabilities of its label and of a likelier one, and the nearest of each."""

    record: ChipRecord
    of_label: float
    likelier: str
    of_likelier: float
    nearest: dict[str, list[ChipRecord]]


def window_picture(record: ChipRecord, reading: ReadOptions, spec: PreparationSpec, kind: str = "PNG") -> str:
    """The stretch of sea that the run looks at, so that ships keep their relative sizes."""
    chip = load_chip(record, reading)
    window = cut_window(chip.amplitudes, spec.window_at(chip.spacing if spec.spacing else None))
    if spec.strip_width:  # without the margin in which the hull's axis is searched for
        top, left = np.array(window.shape) // 6
        window = window[top : window.shape[0] - top, left : window.shape[1] - left]
    return picture(np.sqrt(window / (np.quantile(window, 0.9995) or 1)), PICTURE_SIDE, kind)


def write_review(
    path: Path,
    suspects: Sequence[Suspect],
    classes: list[str],
    corrections: list[dict[str, str]],
    reading: ReadOptions,
    spec: PreparationSpec,
    is_simulated: bool = False,
) -> None:
    """`corrections` are those that the run already has; the saved table keeps them."""
    shown = {
        record.name: record
        for suspect in suspects
        for near in suspect.nearest.values()
        for record in (suspect.record, *near)
    }
    pictures = map_in_threads(lambda record: window_picture(record, reading, spec, "JPEG"), shown.values())
    listed = [
        {
            "path": suspect.record.name,
            "label": suspect.record.label,
            "likelier": suspect.likelier,
            "shares": [suspect.of_label, suspect.of_likelier],
            "nearest": [
                [record.name for record in suspect.nearest[label]]
                for label in (suspect.record.label, suspect.likelier)
            ],
        }
        for suspect in suspects
    ]
    # A browser may give all local pages one store, so each run's choices get a key of their own.
    key = hashlib.sha256(json.dumps([listed, corrections]).encode()).hexdigest()[:16]
    content: dict[str, Any] = {"key": key, "suspects": listed, "classes": classes, "corrections": corrections}
    content["pictures"] = list(zip(shown, pictures, strict=True))
    write_page(path, "review.html", is_simulated, content=content)
