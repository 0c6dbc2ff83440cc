"""Whether a dataset is the one that a run was trained on. File names alone do not show that."""

import itertools
from collections.abc import Mapping
from pathlib import Path

from sar_keras.chips.reading import load_chip
from sar_keras.config.options import ReadOptions
from sar_keras.datasets.fingerprint import Fingerprint, fingerprint
from sar_keras.datasets.layouts import list_inputs
from sar_keras.datasets.near_duplicates import find_near_duplicates
from sar_keras.errors import InputError

FILES_SAMPLED = 8


def holds_chips(data_dir: Path, fingerprints: Mapping[str, Fingerprint], options: ReadOptions) -> bool:
    """Whether files of these names exist, and most of a sample still match their fingerprints."""
    root = data_dir if data_dir.is_dir() else data_dir.parent
    present = (name for name in fingerprints if (root / name).is_file())
    alike = [
        _shows(root / name, fingerprints[name], options) for name in itertools.islice(present, FILES_SAMPLED)
    ]
    return sum(alike) > len(alike) / 2


def _shows(path: Path, earlier: Fingerprint, options: ReadOptions) -> bool:
    try:
        chip = load_chip(list_inputs(path, options).records[0], options)
    except InputError:
        return False
    return bool(find_near_duplicates([earlier, fingerprint(chip.amplitudes)], ["", ""], ["", ""]))
