"""Adds classes to a finished run without retraining, into a new run."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from sar_keras.config.options import (
    EnrolOptions,
    InputScale,
    LabelLevel,
    PixelSpacing,
    Polarisation,
)
from sar_keras.config.settings import UNSET, Unset
from sar_keras.datasets.classes import select_classes
from sar_keras.datasets.layouts import list_dataset, list_inputs
from sar_keras.datasets.listing import Listing
from sar_keras.datasets.splits import Split
from sar_keras.datasets.survey import Survey, survey_listing
from sar_keras.errors import InputError, UnlabelledError, name_some
from sar_keras.inference.loading import spacing_notes
from sar_keras.runs.description import RunDescription, list_chips
from sar_keras.runs.folder import RunFolder
from sar_keras.utils.console import say
from sar_keras.utils.storage import holds_anything


def enroll(
    run_dir: Path | str,
    data_dir: Path | str,
    output_dir: Path | str,
    *,
    label: str = "",
    input_scale: InputScale | Unset = UNSET,
    band: int | str | Unset = UNSET,
    polarisation: Polarisation | Unset = UNSET,
    nodata: float | Unset | None = UNSET,
    pixel_spacing: PixelSpacing | Unset = UNSET,
    labels: LabelLevel | Unset = UNSET,
    rename: Sequence[str] | Unset = UNSET,
    classes: Sequence[str] | Unset = UNSET,
    min_class_size: int | Unset = UNSET,
    corrections: Path | str | Unset = UNSET,
    skip_unreadable: bool | Unset = UNSET,
) -> list[str]:
    """Adds classes to a run without retraining, and returns their names.

    The keywords are the flags of the same names. Except for `classes`, those that are not given keep the
    run's values.

    Args:
        run_dir: a finished run, which is not changed.
        data_dir: a few chips of each new class.
        output_dir: the folder that gets the new run.
        label: the class of every chip, if `data_dir` is a plain folder of chips.

    Example:
        enroll("runs/mine", "five_tugs", "runs/with_tugs", label="Tug")
    """
    overrides = EnrolOptions.given_in(locals())
    source = RunFolder(run_dir)
    old = source.read_finished()
    folder = RunFolder(output_dir, "use a new --output_dir")
    if folder.path.resolve().is_relative_to(source.path.resolve()):
        raise InputError(f"{output_dir}: is within --run_dir, which must not change; use a new --output_dir")
    reading = old.options_with(EnrolOptions, {"classes": ()} | overrides)
    survey = survey_listing(
        Path(data_dir),
        _list_new(Path(data_dir), reading, old.classes),
        reading,
        source.read_seen_chips(),
    )
    survey.require_readable(reading.skip_unreadable)
    run = _extended(old.with_spacing(reading), survey)
    added = run.classes[len(old.classes) :]
    _refuse_other_folder(folder, run)
    if folder.read_metrics() and folder.model.exists() and not folder.missing_exports():
        say(f"{folder.path} is already finished.")
        return added
    for note in survey.notes + spacing_notes(old, reading):
        say(note)
    if survey.unreadable:
        say(f"Left out, as they cannot be read: {name_some(survey.unreadable)}.")
    if seen := survey.seen().sum():
        say(f"The run learnt {seen} of these chips or ships under another label, and will still favour it.")
    with folder.locked():
        _refuse_other_folder(folder, run)
        from sar_keras.pipeline.enrolling import write_enrolled_run

        write_enrolled_run(source, folder, run, survey, reading)
    counts = Counter(survey.labels)
    say(f"Enrolled {name_some(f'{name} ({counts[name]} chip(s))' for name in added)}: {folder.path}")
    say("It has no score yet; use sar_keras.evaluate on other chips.")
    return added


def _list_new(data_dir: Path, options: EnrolOptions, known: list[str]) -> Listing:
    if options.label.strip():
        found = list_inputs(data_dir, options)
        records = [replace(record, label=options.label) for record in found.records]
        listing = select_classes(Listing("one class", records, found.notes), EnrolOptions())
    else:
        try:
            listing = select_classes(list_dataset(data_dir, options), options, allow_absent=True)
        except UnlabelledError:
            raise InputError(
                f"{data_dir}: its chips are in no class folder; name their class with --label"
            ) from None
    labels = {record.label for record in listing.records}
    if not options.label and (absent := sorted(set(options.classes) - labels)):
        raise InputError(f"{data_dir}: has no chips of {name_some(absent)}; check --classes")
    taken = {name.casefold() for name in known}
    old = sorted(label for label in labels if label.casefold() in taken)
    if len(old) == len(labels):
        raise InputError(
            f"{data_dir}: the run already knows {name_some(old)}; name a new class with --label, or train "
            "again to add chips to a known one"
        )
    notes = [f"Left out classes that the run already knows: {name_some(old)}."] if old else []
    # A dataset's own test chips stay fit for a score.
    records = [record for record in listing.records if record.label not in old and record.part != "test"]
    if tests := sum(record.part == "test" and record.label not in old for record in listing.records):
        notes.append(f"Left out {tests} chip(s) that the dataset keeps for testing.")
    if not records:
        raise InputError(f"{data_dir}: the new classes have only test chips; add others to enrol")
    return Listing(listing.layout, records, listing.notes + notes)


def _extended(run: RunDescription, survey: Survey) -> RunDescription:
    names, targets = np.unique(survey.labels, return_inverse=True)
    added = names.tolist()
    first_new_group = 1 + max(chip["group"] for chip in run.chips)
    split = Split(
        added, targets, survey.groups() + first_new_group, np.full(len(targets), "train", object), []
    )
    # `evaluate` reads chips by the run's flags, which must not leave the new classes out.
    recipe = replace(run.recipe, classes=(*run.recipe.classes, *added) if run.recipe.classes else ())
    return replace(
        run,
        asked=recipe,
        recipe=recipe,
        classes=run.classes + added,
        chips=run.chips + list_chips(survey, split),
        enrolled=run.enrolled + added,
    )


def _refuse_other_folder(folder: RunFolder, run: RunDescription) -> None:
    is_taken = folder.read_description() != run if folder.is_started else holds_anything(folder.path)
    if is_taken:
        raise InputError(f"{folder.path}: already holds something else; {folder.remedy}")
