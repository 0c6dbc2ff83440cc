"""From a survey and a split to a run's plan and its prepared chips."""

from dataclasses import replace
from typing import TYPE_CHECKING

from sar_keras.config.recipe import Recipe
from sar_keras.datasets.audit import audit_survey
from sar_keras.datasets.splits import PARTS, SEEN, Split
from sar_keras.datasets.survey import Survey
from sar_keras.preparation import Prepared
from sar_keras.preparation.measuring import measure_chips
from sar_keras.runs.description import RunDescription, list_chips
from sar_keras.training.feed import prepare_all
from sar_keras.utils.backend import share_cores, uses_tensorflow
from sar_keras.utils.console import say
from sar_keras.utils.parallel import OWN_PROCESS, count_cores

if TYPE_CHECKING:
    from sar_keras.pipeline.inputs import RunInputs


def plan_from(survey: Survey, split: Split, recipe: Recipe) -> RunDescription:
    measured = measure_chips([survey.chips[index] for index in split.indices("train")], recipe)
    run = RunDescription.planned(recipe, list_chips(survey, split), split.kind, measured)
    return replace(run, corrections=survey.corrections)


def audited_inputs(run: RunDescription, survey: Survey, split: Split) -> "RunInputs":
    """Also says what the audit found, before the back end loads."""
    audit = audit_survey(survey)
    sizes = ", ".join(f"{len(run.indices(part))} {part}" for part in PARTS)
    if run.recipe.is_cross_validated:
        sizes = f"{len(run.indices(*SEEN))} chips in {run.recipe.folds} folds"
    notes = [
        f"{len(run.classes)} classes, laid out as {survey.layout}: {sizes}.",
        *survey.notes,
        *split.notes,
    ]
    for line in notes + audit.findings():
        say(line)
    return replace(prepared_inputs(run, survey), audit=audit, notes=notes)


def prepared_inputs(run: RunDescription, survey: Survey) -> "RunInputs":
    if OWN_PROCESS.is_set():
        share_cores(run.trained_networks, count_cores())
    from sar_keras.pipeline.inputs import RunInputs

    def prepare(*parts: str) -> Prepared:
        records = [survey.chips[index].record for index in run.indices(*parts)]
        return prepare_all(records, run.recipe, run.spec, with_tf_data=uses_tensorflow())

    return RunInputs(
        data_dir=survey.data_dir.absolute(),
        seen=prepare(*SEEN),
        test=prepare("test"),
        identities=survey.as_seen(run.indices(*SEEN)),
    )
