"""What identifies the chips that shaped a model, so that they are recognised under any name."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from sar_keras.chips.records import ChipRecord
from sar_keras.datasets.fingerprint import Fingerprint
from sar_keras.utils.storage import written_whole


@dataclass(frozen=True)
class SeenChips:
    """The first three lists have an entry for each chip. The others hold the chips' distinct values."""

    fingerprints: list[Fingerprint]
    names: list[str]
    labels: list[str]
    mmsis: list[str]
    groups: list[str]
    scenes: list[str]  # with an empty one if any chip's is unknown

    @classmethod
    def of(cls, records: Sequence[ChipRecord], fingerprints: Sequence[Fingerprint]) -> Self:
        return cls(
            list(fingerprints),
            [record.name for record in records],
            [record.label for record in records],
            sorted({mmsi for record in records for mmsi in record.mmsis}),
            sorted({record.group for record in records} - {""}),
            sorted({record.scene for record in records}),
        )

    @property
    def knows_every_scene(self) -> bool:
        return "" not in self.scenes

    def has_scene(self, scene: str) -> bool:
        return bool(scene) and scene.casefold() in self._folded_scenes

    @cached_property
    def _folded_scenes(self) -> set[str]:
        return {scene.casefold() for scene in self.scenes}

    @classmethod
    def from_arrays(cls, stored: Mapping[str, np.ndarray]) -> Self:
        """From those that `save` wrote."""
        return cls(unpack_fingerprints(stored), **{name: stored[name].tolist() for name in TEXTS})

    def save(self, path: Path) -> None:
        texts = {name: np.array(getattr(self, name), str) for name in TEXTS}
        with written_whole(path) as scratch:
            np.savez_compressed(scratch, allow_pickle=False, **texts, **pack_fingerprints(self.fingerprints))

    def __add__(self, other: "SeenChips") -> "SeenChips":
        return SeenChips(*(getattr(self, field.name) + getattr(other, field.name) for field in fields(self)))


TEXTS = ("names", "labels", "mmsis", "groups", "scenes")
NOTHING_SEEN = SeenChips.of([], [])


def pack_fingerprints(fingerprints: Sequence[Fingerprint]) -> dict[str, np.ndarray]:
    signatures = np.stack([chip.signature for chip in fingerprints])
    return {
        "digests": np.array([chip.digest for chip in fingerprints]),
        "ships": np.stack([chip.ship for chip in fingerprints]),
        "ends": np.cumsum([len(chip.positions) for chip in fingerprints]),
        "positions": np.concatenate([chip.positions for chip in fingerprints]),
        "patterns": np.concatenate([chip.patterns for chip in fingerprints]),
        "signatures": np.packbits([signatures > 0, signatures < 0], axis=-1),
    }


def unpack_fingerprints(stored: Mapping[str, np.ndarray]) -> list[Fingerprint]:
    positions, patterns = (np.split(stored[name], stored["ends"][:-1]) for name in ("positions", "patterns"))
    is_positive, is_negative = np.unpackbits(stored["signatures"], axis=-1).view(np.int8)
    signatures = is_positive - is_negative
    return list(
        map(Fingerprint, stored["digests"].tolist(), stored["ships"], positions, patterns, signatures)
    )
