"""Starts or resumes a run: everything that can be checked and written before TensorFlow loads."""

import json
import shutil
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from sar_keras.backend import start_tensorflow
from sar_keras.chips.audit import audit_survey
from sar_keras.chips.simulator import write_simulated_dataset
from sar_keras.chips.splits import LEFT_OUT, Split, split_survey
from sar_keras.chips.survey import Survey, survey_dataset
from sar_keras.console import say
from sar_keras.errors import InputError
from sar_keras.evaluation.metrics import summarise
from sar_keras.preparation import choose_spec
from sar_keras.recipe import Recipe
from sar_keras.runs.description import RunDescription
from sar_keras.runs.folder import RunFolder
from sar_keras.runs.seen_chips import save_seen_chips
from sar_keras.storage import write_csv, write_json, write_text, written_whole

SPLIT_COLUMNS = ("path", "label", "group", "split")


def train(data_dir: Path | str | None, run_dir: Path | str, recipe: Recipe | None = None) -> dict[str, Any]:
    """Trains, scores and exports into `run_dir`, and returns its metrics. Safe to call again at any time."""
    recipe, folder = recipe or Recipe(), RunFolder(run_dir)
    if bool(data_dir) == recipe.simulate:
        raise InputError("pass either --data_dir=FOLDER with your chips, or --simulate for a demo")
    folder.refuse_other_recipe(recipe)
    if data_dir:
        return _train_on(Path(data_dir), folder, recipe)
    say("These chips are SIMULATED: the figures show that the tool works, not how well it knows ships.")
    with tempfile.TemporaryDirectory() as scratch:
        return _train_on(write_simulated_dataset(Path(scratch), seed=recipe.seed), folder, recipe)


def _train_on(data_dir: Path, folder: RunFolder, recipe: Recipe) -> dict[str, Any]:
    survey = survey_dataset(data_dir, recipe)
    survey.require_readable(recipe.skip_unreadable)
    split = split_survey(survey, recipe)
    chips = _list_chips(survey, split)
    if folder.is_finished and not folder.checkpoint.exists():
        # No lock is taken, so that nothing in the folder changes.
        folder.refuse_other_data(chips)
        say(f"{folder.path} is already finished.")
    else:
        with folder.locked():
            folder.refuse_other_recipe(recipe)
            folder.refuse_other_data(chips)
            if not folder.is_finished:
                _run(folder, recipe, survey, split, chips)
    metrics = json.loads(folder.metrics.read_bytes())
    say(summarise(metrics))
    say(f"Report: {folder.report}")
    return metrics


def _run(
    folder: RunFolder, recipe: Recipe, survey: Survey, split: Split, chips: list[dict[str, Any]]
) -> None:
    audit = audit_survey(survey)
    sizes = ", ".join(f"{len(split.indices(part))} {part}" for part in ("train", "validation", "test"))
    notes = [
        f"{len(split.classes)} classes, laid out as {survey.layout}: {sizes}.",
        *survey.notes,
        *split.notes,
    ]
    for line in notes + audit.findings():
        say(line)
    if folder.is_started:
        description = folder.read_description()
    else:
        training = split.indices("train")
        largest = split.classes[np.bincount(split.targets[training]).argmax()]
        spec = choose_spec([survey.chips[index] for index in training], recipe)
        description = RunDescription(recipe, split.classes, largest, spec, chips)

    device = start_tensorflow()
    from sar_keras.runs import model_fitting

    # The weights come first: if they cannot be had, the folder stays free for the corrected command.
    classifier = model_fitting.new_classifier(description, pretrained=not folder.checkpoint.exists())
    is_resumed = folder.is_started
    _write_inputs(folder, description, survey, split)
    rows, columns = description.spec.window
    say(f"Training on the {device}: the central {rows} x {columns} pixels, at {recipe.image_size} a side.")
    if is_resumed:
        say(f"Resuming at epoch {model_fitting.next_epoch(folder)}")
    model_fitting.fit_and_finish(classifier, folder, description, audit, split, notes)


def _list_chips(survey: Survey, split: Split) -> list[dict[str, Any]]:
    return [
        {
            "path": chip.record.name,
            "label": chip.record.label,
            "group": int(group),
            "split": part,
            "checksum": chip.checksum,
            "spacing": list(chip.spacing or []),
        }
        for chip, group, part in zip(survey.chips, split.groups, split.parts, strict=True)
    ]


def _write_inputs(folder: RunFolder, description: RunDescription, survey: Survey, split: Split) -> None:
    write_json(folder.description, description.to_json())
    flags = description.recipe.to_flags()
    if description.recipe.simulate:
        with written_whole(folder.simulated_chips) as scratch:
            shutil.copytree(survey.data_dir, scratch)
    else:
        flags.insert(0, f"--data_dir={survey.data_dir.absolute()}")
    write_text(folder.flags, "\n".join(flags) + "\n")
    used = (chip for chip in description.chips if chip["split"] != LEFT_OUT)
    write_csv(folder.split, SPLIT_COLUMNS, ([chip[column] for column in SPLIT_COLUMNS] for chip in used))
    seen = np.concatenate([split.indices("train"), split.indices("validation")])
    save_seen_chips(folder.seen_chips, [survey.chips[index] for index in seen])
