"""Adds classes to a finished run without retraining, into a new run."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from sar_keras.chips.classes import select_classes
from sar_keras.chips.layouts import list_dataset, list_inputs
from sar_keras.chips.records import Listing
from sar_keras.chips.seen import SeenChips
from sar_keras.chips.splits import Split
from sar_keras.chips.survey import Survey, survey_listing
from sar_keras.config.options import EnrolOptions
from sar_keras.errors import InputError, UnlabelledError, name_some
from sar_keras.runs.description import FORMAT_VERSION, RunDescription, list_chips
from sar_keras.runs.folder import RunFolder
from sar_keras.runs.prediction import score_predictions
from sar_keras.runs.saving import export_model, save_model
from sar_keras.runs.trained_model import load_model, read_finished, spacing_notes
from sar_keras.training.feed import prepare_all
from sar_keras.utils.backend import start_backend
from sar_keras.utils.console import say
from sar_keras.utils.storage import holds_anything, remove, write_json


def enroll(run_dir: Path | str, data_dir: Path | str, output_dir: Path | str, **options: Any) -> list[str]:
    """Adds classes to a run without retraining, and returns their names.

    Args:
        run_dir: a finished run, which is not changed.
        data_dir: a few chips of each new class.
        output_dir: the folder that gets the new run.
        options: overrides the run's `DataOptions`. `label` names the class of a plain folder of chips.

    Example:
        enroll("runs/mine", "five_tugs", "runs/with_tugs", label="Tug")
    """
    old, source = read_finished(run_dir), RunFolder(run_dir)
    folder = RunFolder(output_dir, "use a new --output_dir")
    if folder.path.resolve().is_relative_to(source.path.resolve()):
        raise InputError(f"{output_dir}: is within --run_dir, which must not change; use a new --output_dir")
    reading = old.options_with(EnrolOptions, {"classes": ()} | options)
    survey = survey_listing(
        Path(data_dir),
        _list_new(Path(data_dir), reading, old.classes),
        reading,
        SeenChips.load(source.seen_chips),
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
        say(
            f"The run learnt {seen} of these chips or ships under another label, and will still lean to that."
        )
    with folder.locked():
        _refuse_other_folder(folder, run)
        _write_run(source, folder, run, survey, reading)
    counts = Counter(survey.labels)
    say(f"Enrolled {name_some(f'{name} ({counts[name]} chip(s))' for name in added)}: {folder.path}")
    say("It has no score yet; use sar_keras.evaluate on other chips.")
    return added


def _list_new(data_dir: Path, options: EnrolOptions, known: list[str]) -> Listing:
    if options.label.strip():
        found = list_inputs(data_dir, options)
        records = [replace(one, label=options.label) for one in found.records]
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
    records = [one for one in listing.records if one.label not in old and one.part != "test"]
    if tests := sum(one.part == "test" and one.label not in old for one in listing.records):
        notes.append(f"Left out {tests} chip(s) that the dataset keeps for testing.")
    if not records:
        raise InputError(f"{data_dir}: the new classes have only test chips; add others to enrol")
    return Listing(listing.layout, records, listing.notes + notes)


def _extended(run: RunDescription, survey: Survey) -> RunDescription:
    names, targets = np.unique(survey.labels, return_inverse=True)
    added, groups = names.tolist(), survey.groups() + 1 + max(chip["group"] for chip in run.chips)
    chips = list_chips(survey, Split(added, targets, groups, np.full(len(targets), "train", object), []))
    # `evaluate` reads chips by the run's flags, which must not leave the new classes out.
    recipe = replace(run.recipe, classes=(*run.recipe.classes, *added) if run.recipe.classes else ())
    changes: dict[str, Any] = {
        "classes": run.classes + added,
        "chips": run.chips + chips,
        "enrolled": run.enrolled + added,
    }
    return replace(run, asked=recipe, recipe=recipe, format_version=FORMAT_VERSION, **changes)


def _refuse_other_folder(folder: RunFolder, run: RunDescription) -> None:
    is_taken = holds_anything(folder.path)
    if folder.is_started:
        is_taken = replace(folder.read_description(), format_version=FORMAT_VERSION) != run
    if is_taken:
        raise InputError(f"{folder.path}: already holds something else; {folder.remedy}")


def _write_run(
    source: RunFolder, folder: RunFolder, run: RunDescription, survey: Survey, reading: EnrolOptions
) -> None:
    model = load_model(source.path)
    start_backend()
    from sar_keras.models import count_multiply_adds, flips_of, join_networks, networks_of
    from sar_keras.trust.assembly import with_trust
    from sar_keras.trust.enrolment import with_enrolled

    trust, images = model.trust, prepare_all([chip.record for chip in survey.chips], reading, run.spec).images
    gate_targets = np.maximum(run.targets_of(run.learnt) + 1 - (len(run.classes) - len(run.enrolled)), 0)
    classifier = with_trust(
        join_networks(networks_of(model.classifier), flips_of(model.classifier)),
        with_enrolled(trust, model.run(images)["features"], gate_targets),
    )
    remove(folder.saved_model)
    folder.write_description(run, survey.data_dir)
    (SeenChips.load(source.seen_chips) + survey.as_seen(range(len(survey.chips)))).save(folder.seen_chips)
    save_model(classifier, folder)
    export_model(classifier, run, folder)
    metrics = score_predictions(run, [], []) | {"multiply_adds": count_multiply_adds(classifier)}
    write_json(folder.metrics, metrics)
