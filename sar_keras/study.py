"""Trains variants of a recipe on the same splits, and compares them. Repeat the command to resume it.

python -m sar_keras.study --flagfile=NAME --data_dir=DIR --study_dir=OUT

--variant=NAME
    The flags after it, up to the next --variant or the end of its file, are that variant's.
    All other flags apply to every variant. With no --variant, the study has one, named default.
    Exits with 1 if some runs failed.
"""

from sar_keras.config.command_line import Given, report_failures, run_command
from sar_keras.config.recipe import Recipe
from sar_keras.config.study_plan import Execution, Study, StudyOptions, VariantOptions
from sar_keras.errors import require_path

PATHS = {
    "data_dir": "The labelled chips: a folder in a known layout, or a CSV manifest.",
    "prepared": "In place of --data_dir: the prepared.npz that this study wrote on another machine.",
    "study_dir": "The folder that gets the runs and the tables.",
}


def main(given: Given) -> int:
    study = Study.from_flags(given)
    execution = Execution.pick(given)
    source = {flag: require_path(given[flag], flag) for flag in ("data_dir", "prepared") if given.get(flag)}
    from sar_keras.studies import run_study

    return report_failures(run_study(study, given["study_dir"], execution=execution, **source).failures)


if __name__ == "__main__":
    settings = (StudyOptions, VariantOptions, Execution, Recipe)
    run_command(main, __doc__, PATHS, *settings, optional_paths=("data_dir", "prepared"), has_variants=True)
