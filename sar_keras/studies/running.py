"""Starts or resumes a study: checks, prepares, hands out the unfinished runs and follows them."""

import json
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from sar_keras.commands.train import check_devices
from sar_keras.config.study_plan import Execution, PlannedRun, Study
from sar_keras.config.weights import weights_file, weights_run
from sar_keras.errors import InputError, first_line, require_path
from sar_keras.reports.tables import as_plain_text
from sar_keras.runs.earlier import survey_for
from sar_keras.studies.dask_executor import require_dask, run_on_dask
from sar_keras.studies.earlier_defaults import with_defaults_kept
from sar_keras.studies.job import Job, folder_of
from sar_keras.studies.local_executor import run_locally
from sar_keras.studies.prepared import PreparedChips, write_prepared
from sar_keras.studies.preparing import already_prepared, describe_runs
from sar_keras.studies.report import write_results
from sar_keras.studies.results import Results, RunResult, read_result
from sar_keras.utils.backend import LEFT_OUT_UNDER_JAX, uses_tensorflow
from sar_keras.utils.console import progress, say
from sar_keras.utils.storage import holds_anything, locked_folder, write_json

STUDY_FORMAT = 1
ANOTHER_FOLDER = "use a new --study_dir"


def run_study(
    study: Study,
    study_dir: Path | str,
    data_dir: Path | str | None = None,
    prepared: Path | str | None = None,
    execution: Execution | None = None,
) -> Results:
    """Trains what is unfinished, and writes the tables. Safe to call again, with more repeats or variants.

    Args:
        study: the variants, and how often to repeat them.
        study_dir: the folder that gets the runs and the tables.
        data_dir: the labelled chips.
        prepared: in place of `data_dir`, the prepared.npz that this study wrote on another machine.
        execution: where the runs train.

    Example:
        variants = [Variant("raw", Recipe()), Variant("suppressed", Recipe(suppression="maxmedian"))]
        run_study(Study(variants=variants), "studies/mine", "chips")
    """
    study_dir = Path(study_dir).absolute()
    execution = execution or Execution()
    if bool(data_dir) == bool(prepared):
        raise InputError("pass either --data_dir=FOLDER with your chips, or --prepared=FILE")
    for variant in study.variants:
        variant.recipe.require_known_voters()
    marker = study_dir / "study.json"
    _refuse_other_folder(marker)
    with locked_folder(study_dir / ".lock", ANOTHER_FOLDER, keep_file=marker.exists):
        study = with_defaults_kept(study, study_dir, Path(prepared).absolute() if prepared else None)
        runs = [run for run in study.runs() if study.selects(run) or folder_of(run, study_dir).is_finished]
        for run in runs:
            folder_of(run, study_dir).refuse_other_recipe(run.recipe)
        selected = [run for run in runs if study.selects(run)]
        if not execution.prepare_only:
            _check_execution(selected, study_dir, execution)
        chips = (
            _prepare(runs, marker, Path(data_dir)) if data_dir else _open(runs, marker, Path(prepared or ""))
        )
        for line in chips.notes + chips.findings:
            say(line)
        finished = {run: read_result(run, study_dir) for run in runs}
        results = Results(study, finished)
        if execution.prepare_only:
            say(f"Carry {chips.path} to the other machine, and give it there as --prepared.")
            return results

        def on_ending(job: Job, failure: str) -> RunResult:
            finished[job.run] = read_result(job.run, study_dir, failure)
            write_results(study_dir, results, chips)
            return finished[job.run]

        jobs = [Job(run, study_dir, chips.path, Path.cwd(), execution) for run in selected]
        _carry_out(jobs, execution, on_ending)
        for table in write_results(study_dir, results, chips):
            say(f"\n{as_plain_text(table)}")
    say(f"\nResults: {study_dir / 'results.html'}")
    return results


def _refuse_other_folder(marker: Path) -> None:
    if not marker.exists():
        if holds_anything(marker.parent):
            raise InputError(
                f"{marker.parent}: already holds something that is not a study; {ANOTHER_FOLDER}"
            )
        return
    try:
        is_newer = json.loads(marker.read_bytes())["format_version"] > STUDY_FORMAT
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{marker}: is damaged ({first_line(error)}); restore it") from None
    if is_newer:
        raise InputError(f"{marker.parent}: has a newer format; upgrade sar_keras")


def _check_execution(runs: list[PlannedRun], study_dir: Path, execution: Execution) -> None:
    """What would fail every run is refused at once."""
    if execution.scheduler:
        require_dask()
    for run in runs:
        check_devices(run.recipe, execution.devices)
    files = {weights_file(run.recipe.weights) for run in runs if not folder_of(run, study_dir).is_started}
    if not execution.scheduler and len({run.recipe.weights for run in runs}) == 1:
        for file in filter(None, files):
            require_path(file, "weights")


def _prepare(runs: list[PlannedRun], marker: Path, data_dir: Path) -> PreparedChips:
    # All of a study's runs read its chips as the first did.
    started = [folder for run in runs if (folder := folder_of(run, marker.parent)).is_started]
    if started and not started[0].read_description().recipe.infers_scale:
        runs = [replace(run, recipe=replace(run.recipe, infers_scale=False)) for run in runs]
    survey = survey_for(data_dir, [run.recipe for run in runs])
    descriptions, notes = describe_runs(survey, runs, marker.parent)
    _mark(marker)
    path = marker.with_name("prepared.npz")
    return already_prepared(path, descriptions) or write_prepared(path, survey, descriptions, notes)


def _open(runs: list[PlannedRun], marker: Path, prepared: Path) -> PreparedChips:
    if any(weights_run(weights) for run in runs for weights in run.recipe.all_weights):
        raise InputError("--weights=RUN needs --data_dir, to keep that run's chips out of the test parts")
    chips = PreparedChips.open(prepared.absolute())
    for run in runs:
        folder_of(run, marker.parent).refuse_other_data(chips.chips_of(run.recipe))
        if not folder_of(run, marker.parent).is_started:
            chips.describe(run.recipe)
    _mark(marker)
    return chips


def _mark(marker: Path) -> None:
    if not marker.exists():
        write_json(marker, {"format_version": STUDY_FORMAT})


def _carry_out(jobs: list[Job], execution: Execution, on_ending: Callable[[Job, str], RunResult]) -> None:
    if not uses_tensorflow():
        say(LEFT_OUT_UNDER_JAX)
    finished = sum(job.folder.is_finished for job in jobs)
    pending = [job for job in jobs if not job.is_done]
    say(f"{len(jobs)} run(s): {finished} already finished, {len(jobs) - finished} to train.")
    if restarted := sum(job.folder.has_earlier_checkpoint for job in pending):
        say(f"An earlier release left {restarted} run(s) unfinished, so their training starts again.")
    if not pending:
        return
    endings = (
        run_on_dask(pending, execution.scheduler)
        if execution.scheduler
        else run_locally(pending, execution.workers)
    )
    with closing(endings):
        for count, (job, failure) in enumerate(progress(endings, "Study", "run", total=len(pending)), 1):
            say(f"[{count}/{len(pending)}] {_describe_ending(on_ending(job, failure))}")


def _describe_ending(result: RunResult) -> str:
    name = f"{result.run.variant} on {result.run.split}"
    metrics = result.metrics
    if result.failure:
        return f"{name} FAILED: {result.failure}"
    return f"{name}: {metrics['accuracy']:.1%}, after {metrics['training_seconds']:.0f} s of training."
