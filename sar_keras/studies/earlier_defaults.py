"""Keeps a variant that an earlier release began on that release's defaults, so that its runs stay alike."""

from dataclasses import replace
from pathlib import Path

from sar_keras.config.recipe import Recipe
from sar_keras.config.study_plan import PlannedRun, Study
from sar_keras.runs.migrations import ONE_VIEW_DEFAULTS, with_one_view_defaults
from sar_keras.studies.job import folder_of
from sar_keras.studies.prepared import PreparedChips
from sar_keras.utils.console import say


def with_defaults_kept(study: Study, study_dir: Path, prepared: Path | None) -> Study:
    """`prepared` is the file that stands in for the chips, if there is one."""
    is_prepared_earlier = bool(prepared and PreparedChips.open(prepared).allowances.had_one_view)
    variants = []
    for variant in study.variants:
        recipe = variant.recipe
        if begun := _earlier_recipe([run for run in study.runs() if run.variant == variant.name], study_dir):
            recipe = replace(recipe, **{name: getattr(begun, name) for name in ONE_VIEW_DEFAULTS})
        elif is_prepared_earlier:
            recipe = with_one_view_defaults(recipe)
        if recipe.used_voters != variant.recipe.used_voters:
            say(f"An earlier release began {variant.name}, so it keeps that release's voters.")
        variants.append(replace(variant, recipe=recipe))
    return replace(study, variants=variants)


def _earlier_recipe(runs: list[PlannedRun], study_dir: Path) -> Recipe | None:
    for run in runs:
        folder = folder_of(run, study_dir)
        if folder.is_started and (stored := folder.read_description()).allowances.had_one_view:
            folder.refuse_other_recipe(run.recipe)
            return stored.asked
    return None
