"""Starts, resumes or repairs a run. Everything that can be checked is checked before the back end loads."""

import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

from sar_keras.commands.cross_validation import cross_validate, split_for_all_folds
from sar_keras.commands.run_inputs import audited_inputs, plan_from
from sar_keras.config.recipe import Recipe
from sar_keras.datasets.simulator import write_simulated_dataset
from sar_keras.errors import InputError, name_some
from sar_keras.evaluation.metrics import NOT_CALIBRATED, summarise
from sar_keras.runs.description import list_chips
from sar_keras.runs.earlier import choose_split, survey_for
from sar_keras.runs.folder import RunFolder
from sar_keras.utils.backend import uses_tensorflow
from sar_keras.utils.console import say


def train(
    data_dir: Path | str | None,
    run_dir: Path | str,
    recipe: Recipe | None = None,
    devices: int = 1,
    *,
    flagfile: Path | str | None = None,
    **settings: Any,
) -> dict[str, Any]:
    """Trains, scores and exports, and returns the metrics. Safe to call again at any time.

    Args:
        data_dir: the labelled chips, or None with `Recipe(simulate=True)`.
        run_dir: the folder that gets everything about the run.
        recipe: the settings. By default, those of `Recipe()`.
        devices: how many GPUs share each batch.
        flagfile: a file or a shipped name, such as best. It overrides `recipe`.
        settings: any of `Recipe`'s, which override both.

    Example:
        print(train("chips", "runs/mine", epochs=30)["accuracy"])
    """
    recipe = (recipe or Recipe()).with_keywords(flagfile, settings)
    folder = RunFolder(run_dir)
    if bool(data_dir) == recipe.simulate:
        raise InputError("pass either --data_dir=FOLDER with your chips, or --simulate for a demo")
    recipe.require_known_voters()
    check_devices(recipe, devices)
    folder.refuse_other_recipe(recipe)
    with tempfile.TemporaryDirectory() as scratch:
        if not data_dir:
            say("These chips are SIMULATED: the figures show that the tool works, not that it knows ships.")
            data_dir = write_simulated_dataset(Path(scratch), seed=recipe.seed)
        _train_on(Path(data_dir), folder, recipe, devices)
    metrics = folder.read_metrics() or {}
    say(summarise(metrics))
    say(f"Report: {folder.report}")
    return metrics


def check_devices(recipe: Recipe, devices: int) -> None:
    if not uses_tensorflow() and devices > 1:
        raise InputError("several --devices need TensorFlow; under JAX a run has one")
    if recipe.batch_size % devices:
        raise InputError(f"--batch_size={recipe.batch_size} must be a multiple of --devices={devices}")


def _train_on(data_dir: Path, folder: RunFolder, recipe: Recipe, devices: int) -> None:
    stored = folder.read_description() if folder.is_started else None
    recipe = stored.asked if stored else recipe
    survey = survey_for(data_dir, [recipe])
    split = split_for_all_folds(survey, recipe) if recipe.is_cross_validated else choose_split(survey, recipe)
    chips = list_chips(survey, split)
    folder.refuse_other_data(chips)
    if stored and folder.is_finished and not folder.checkpoint.exists():
        if not (missing := folder.missing_parts(stored)):
            # No lock is taken, so that nothing in the folder changes.
            say(f"{folder.path} is already finished.")
            return
        again = ", which takes training again" if folder.model in missing else ""
        say(f"Restoring {name_some(path.name for path in missing)}{again}.")
    with folder.locked():
        # Another process may have started a run here meanwhile.
        folder.refuse_other_recipe(recipe)
        folder.refuse_other_data(chips)
        run = folder.read_description() if folder.is_started else plan_from(survey, split, recipe)
        inputs = audited_inputs(run, survey, split)
        if recipe.is_cross_validated:
            inputs = replace(inputs, cross_validate=lambda: cross_validate(survey, recipe, folder, devices))
        from sar_keras.pipeline.completing import complete_run

        complete_run(folder, run, inputs, devices)
    if not run.is_calibrated:
        say(NOT_CALIBRATED)
