"""`train --folds` without `--fold`: a run for each fold, whose predictions score a model of all the chips."""

from dataclasses import replace

from sar_keras.commands.run_inputs import plan_from, prepared_inputs
from sar_keras.config.options import VALIDATION_SHARE
from sar_keras.config.recipe import Recipe
from sar_keras.datasets.splits import Split, split_survey
from sar_keras.datasets.survey import Survey
from sar_keras.inference.loading import load_model
from sar_keras.inference.out_of_fold import OutOfFold, TestedFold
from sar_keras.runs.folder import RunFolder
from sar_keras.utils.console import say


def split_for_all_folds(survey: Survey, recipe: Recipe) -> Split:
    """The last model's, which tests no chip. Its kind and its notes are those of the folds."""
    folds = [split_survey(survey, own) for own in _fold_recipes(recipe)]
    whole = replace(recipe, folds=0, test_fraction=0)
    if recipe.keep != "last":  # it needs chips by which to choose its epoch
        whole = whole.filled({"validation_fraction": VALIDATION_SHARE})
    kinds = {fold.kind for fold in folds}
    notes = [
        note if all(note in other.notes for other in folds) else f"Fold {number}: {note}"
        for number, fold in enumerate(folds, 1)
        for note in fold.notes
    ]
    return replace(
        split_survey(survey, whole),
        kind=kinds.pop() if len(kinds) == 1 else "vessel",
        notes=list(dict.fromkeys(notes)),
    )


def cross_validate(survey: Survey, recipe: Recipe, folder: RunFolder, devices: int) -> OutOfFold:
    """Trains each fold's run, unless it is finished, in a folder within `folder`."""
    from sar_keras.pipeline.completing import complete_run

    tested = []
    for own in _fold_recipes(recipe):
        say(f"Fold {own.fold} of {own.folds}")
        own_folder = RunFolder(folder.folds / str(own.fold))
        own_folder.refuse_other_recipe(own)
        if own_folder.is_started:
            run = own_folder.read_description()
        else:
            run = plan_from(survey, split_survey(survey, own), own)
        inputs = prepared_inputs(run, survey)
        with own_folder.locked():
            complete_run(own_folder, run, inputs, devices, export=False)
        model = load_model(own_folder.path)
        tested.append(TestedFold(model, run.records("test"), model.classify_prepared(inputs.test)))
    say("The model of all the chips")
    return OutOfFold(tested)


def _fold_recipes(recipe: Recipe) -> list[Recipe]:
    return [replace(recipe, fold=fold) for fold in range(1, recipe.folds + 1)]
