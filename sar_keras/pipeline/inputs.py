"""What a run is given besides its description."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from sar_keras.datasets.audit import Audit
from sar_keras.datasets.seen import SeenChips
from sar_keras.inference.out_of_fold import OutOfFold
from sar_keras.preparation import Prepared


@dataclass(frozen=True)
class RunInputs:
    data_dir: Path
    seen: Prepared  # the training and validation chips, in the run's order
    test: Prepared
    identities: SeenChips
    # Without this, the chips' files are not at hand, and the run gets no report or label check.
    audit: Audit | None = None
    notes: list[str] = field(default_factory=list)
    working_dir: Path = Path()  # where a relative --weights starts
    tags: dict[str, str] = field(default_factory=dict)  # for TensorBoard's hyperparameters
    # For a cross-validated run: trains its folds, or opens them.
    cross_validate: Callable[[], OutOfFold] | None = None
