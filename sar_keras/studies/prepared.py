"""prepared.npz: a study's splits and prepared chips. Its runs need nothing else of the dataset."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from sar_keras.chips.records import ChipRecord
from sar_keras.config.options import SplitOptions
from sar_keras.config.recipe import Recipe
from sar_keras.config.settings import as_text
from sar_keras.datasets.audit import audit_survey
from sar_keras.datasets.seen import SeenChips, pack_fingerprints, unpack_fingerprints
from sar_keras.datasets.splits import PARTS
from sar_keras.datasets.survey import Survey
from sar_keras.errors import InputError
from sar_keras.preparation import PreparationSpec, Prepared
from sar_keras.preparation.measuring import Measurements
from sar_keras.preparation.voter_planning import plan_voters
from sar_keras.runs import migrations
from sar_keras.runs.description import RunDescription
from sar_keras.training.feed import prepare_all
from sar_keras.utils.storage import opened_arrays, written_whole

REMEDY = "write it again with --data_dir and --prepare_only"


@dataclass(frozen=True)
class Entry:
    """What the runs on one split share."""

    options: dict[str, Any]  # its `SplitOptions`
    specs: list[int]  # spec i has the arrays rows_i, images_i and speckle_i
    parts: list[str]
    groups: list[int]
    split_kind: str
    measured: dict[str, Any] | None


@dataclass(frozen=True)
class PreparedChips:
    """The file's index. Arrays are read when a run asks for them."""

    path: Path
    data_dir: str
    classes: list[str]
    chips: list[dict[str, Any]]  # as in run.json, without `split` and `group`
    identities: list[dict[str, Any]]  # each chip's `mmsis`, `group` and `scene`
    findings: list[str]  # the audit's
    notes: list[str]
    specs: list[PreparationSpec]
    entries: list[Entry]
    infers_scale: bool  # as in `ReadOptions`
    allowances: migrations.Allowances

    @classmethod
    def open(cls, path: Path) -> Self:
        with opened_arrays(path, REMEDY) as stored:
            index = json.loads(stored["index"].tobytes())
            if index["format_version"] > migrations.PREPARED_FORMAT:
                raise InputError(f"{path}: has a newer format; upgrade sar_keras")
            index, allowances = migrations.upgrade_prepared_index(index)
            index["specs"] = [PreparationSpec.from_json(spec) for spec in index["specs"]]
            index["entries"] = [Entry(**entry) for entry in index["entries"]]
            return cls(path=path, allowances=allowances, **index)

    def describe(self, asked: Recipe) -> RunDescription:
        entry = self._entry(asked)
        chips = self.chips_of(asked)
        asked = replace(asked, infers_scale=self.infers_scale)
        if entry.measured:
            run = RunDescription.planned(
                asked, chips, entry.split_kind, Measurements.from_json(entry.measured)
            )
            self.require(run)
            return run
        if asked.used_voters:
            raise InputError(f"{self.path}: has no measurements by which to plan --voters; {REMEDY}")
        stored_spec = self.specs[entry.specs[0]]
        recipe, spec, voters = plan_voters(
            asked, lambda recipe: migrations.plan_without_measurements(recipe, stored_spec)
        )
        return RunDescription(
            asked=asked,
            recipe=recipe,
            classes=self.classes,
            spec=spec,
            voters=voters,
            chips=chips,
            split_kind=entry.split_kind,
        )

    def chips_of(self, recipe: Recipe) -> list[dict[str, Any]]:
        entry = self._entry(recipe)
        sides = zip(self.chips, entry.groups, entry.parts, strict=True)
        return [chip | {"group": group, "split": part} for chip, group, part in sides]

    def require(self, run: RunDescription) -> None:
        if run.spec not in [self.specs[number] for number in self._entry(run.asked).specs]:
            raise InputError(f"{self.path}: has no chips prepared as {run.spec.describe()}; {REMEDY}")

    def _entry(self, recipe: Recipe) -> Entry:
        changes = [self.allowances.changed_flags(entry.options, recipe) for entry in self.entries]
        if all(changes):
            lacking = " ".join(f"--{name}={as_text(getattr(recipe, name))}" for name in min(changes, key=len))
            raise InputError(f"{self.path}: has no chips prepared for {lacking}; {REMEDY}")
        return self.entries[changes.index([])]

    def read(self, run: RunDescription, *parts: Sequence[str]) -> list[Prepared]:
        """The chips of each set of parts."""
        if run.spec not in self.specs:
            raise InputError(f"{self.path}: has no chips prepared as this run's are; {REMEDY}")
        number = self.specs.index(run.spec)
        with opened_arrays(self.path, REMEDY) as stored:
            rows = stored[f"rows_{number}"]
            chips = Prepared(stored[f"images_{number}"], migrations.prepared_speckle(stored, number))
        return [chips.take(np.searchsorted(rows, run.indices(*wanted))) for wanted in parts]

    def as_seen(self, indices: list[int]) -> SeenChips:
        with opened_arrays(self.path, REMEDY) as stored:
            fingerprints = unpack_fingerprints(migrations.upgrade_fingerprints(stored))
        records = [
            ChipRecord(Path(), self.chips[i]["path"], self.chips[i]["label"], **self.identities[i])
            for i in indices
        ]
        return SeenChips.of(records, [fingerprints[index] for index in indices])


def write_prepared(
    path: Path, survey: Survey, runs: Sequence[RunDescription], notes: list[str]
) -> PreparedChips:
    entries: dict[SplitOptions, Entry] = {}
    rows_of: dict[PreparationSpec, set[int]] = defaultdict(set)
    for run in runs:
        rows_of[run.spec].update(run.indices(*PARTS))
        options = SplitOptions.pick(run.asked.to_dict())
        if options not in entries:
            entries[options] = Entry(
                options=options.to_dict(),
                specs=[],
                parts=[chip["split"] for chip in run.chips],
                groups=[chip["group"] for chip in run.chips],
                split_kind=run.split_kind,
                measured=asdict(run.measured) if run.measured else None,
            )
        entries[options].specs.append(list(rows_of).index(run.spec))
    arrays = pack_fingerprints([chip.fingerprint for chip in survey.chips])
    for number, (spec, rows) in enumerate(rows_of.items()):
        # A study's variants share how chips are read.
        prepared = prepare_all([survey.chips[row].record for row in sorted(rows)], runs[0].recipe, spec)
        arrays[f"images_{number}"] = prepared.images
        arrays[f"speckle_{number}"] = prepared.speckle
        arrays[f"rows_{number}"] = np.array(sorted(rows))
    index = {
        "format_version": migrations.PREPARED_FORMAT,
        "data_dir": str(survey.data_dir.absolute()),
        "classes": runs[0].classes,
        "infers_scale": runs[0].recipe.infers_scale,
        "chips": [
            {key: chip[key] for key in chip if key not in ("split", "group")} for chip in runs[0].chips
        ],
        "identities": [
            {name: getattr(chip.record, name) for name in ("mmsis", "group", "scene")}
            for chip in survey.chips
        ],
        "findings": audit_survey(survey).findings(),
        "notes": notes,
        "specs": [asdict(spec) for spec in rows_of],
        "entries": [asdict(entry) for entry in entries.values()],
    }
    arrays["index"] = np.frombuffer(json.dumps(index).encode(), np.uint8)
    with written_whole(path) as scratch:
        np.savez_compressed(scratch, allow_pickle=False, **arrays)
    return PreparedChips.open(path)
