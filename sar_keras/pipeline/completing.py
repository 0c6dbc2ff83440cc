"""Takes a run from prepared chips to its last file, for `train` and for studies.

Each stage is skipped if its files exist, so the same call starts, resumes and repairs a run.
"""

import shutil
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import keras

from sar_keras.datasets.splits import SEEN
from sar_keras.ensemble.calibration import fit_temperature
from sar_keras.ensemble.fitting import fit_ensemble
from sar_keras.ensemble.postprocessing import with_temperature
from sar_keras.ensemble.voting import LabelledChips
from sar_keras.inference.engine import Engine, load_classifier
from sar_keras.inference.trained_model import TrainedModel
from sar_keras.pipeline.assembly import build_voters
from sar_keras.pipeline.inputs import RunInputs
from sar_keras.pipeline.label_check import write_starting_features
from sar_keras.pipeline.saving import export_model, save_model
from sar_keras.pipeline.scoring import write_scores
from sar_keras.preparation.speckle_model import SpeckleModel
from sar_keras.runs.description import RunDescription
from sar_keras.runs.earlier import seen_by_weights
from sar_keras.runs.folder import RunFolder
from sar_keras.training.augmentation import Augmentation
from sar_keras.training.history import History, describe_epoch, read_history, write_history
from sar_keras.utils.backend import device_kind, plain_errors, uses_tensorflow
from sar_keras.utils.console import say
from sar_keras.utils.storage import remove, written_whole
from sar_keras.voters import Voter

if TYPE_CHECKING:
    from sar_keras.training.tensorboard_log import TensorBoardLog


def complete_run(
    folder: RunFolder, run: RunDescription, inputs: RunInputs, devices: int = 1, export: bool = True
) -> None:
    """Writes whatever `folder` lacks. The caller holds its lock."""
    with plain_errors(folder.path):
        if folder.model.exists():
            _repair(folder, run, inputs, export)
        else:
            _train(folder, run, inputs, devices, export)


def fit_in_memory(run: RunDescription, inputs: RunInputs) -> tuple[RunDescription, keras.Model, History]:
    """The same training, with no folder and so no checkpoint."""
    voters = build_voters(run, inputs.working_dir, is_resumed=False, devices=1)
    return _with_speckle_model(run, inputs), *_fit(voters, run, inputs)


def release_models() -> None:
    """Frees a finished run's memory, for a process that trains another."""
    keras.backend.clear_session(free_memory=True)


def _train(folder: RunFolder, run: RunDescription, inputs: RunInputs, devices: int, export: bool) -> None:
    is_restarted = folder.has_earlier_checkpoint
    is_resumed = folder.checkpoint.exists() and not is_restarted
    # The weights come first: if they cannot be had, the folder stays free for the corrected command.
    voters = build_voters(run, inputs.working_dir, is_resumed, devices)
    if is_restarted:
        say("An earlier release left this run unfinished, so its training starts again, on the same split.")
        remove(folder.checkpoint)
    if not folder.is_started:
        run = _with_speckle_model(run, inputs)
    _write_inputs(folder, run, inputs)
    for outdated in (folder.metrics, folder.saved_model, folder.onnx_cache):
        remove(outdated)
    out_of_fold = inputs.cross_validate() if inputs.cross_validate else None
    if not (is_resumed or out_of_fold):
        write_starting_features(voters[0], run, inputs.seen.images, folder)

    with _tensorboard_log(folder, run, inputs) as log:

        def record(history: History) -> None:
            write_history(folder.history, history)
            if log:
                log.write_history(history)

        classifier, history = _fit(voters, run, inputs, folder.checkpoint, record)
        if out_of_fold:
            temperature = fit_temperature(run.targets_of(out_of_fold.records), out_of_fold.uncalibrated())
            classifier = with_temperature(classifier, temperature)
        # A run that resumed after its last epoch has not recorded that one yet.
        write_history(folder.history, history)
        save_model(classifier, folder)
        if export:
            export_model(classifier, run, folder)
        model = TrainedModel(run, folder.path, Engine(folder, classifier))
        write_scores(model, folder, inputs, history, log, out_of_fold)


def _repair(folder: RunFolder, run: RunDescription, inputs: RunInputs, export: bool) -> None:
    classifier = load_classifier(folder)
    _write_inputs(folder, run, inputs)
    has_report = inputs.audit is not None
    needs_scores = bool(folder.missing_scores(run, with_report=has_report))
    # It cannot be restored, so `train` reports that it is missing even if nothing else needs it.
    history = read_history(folder.history) if needs_scores or has_report else []
    if export and folder.missing_exports():
        export_model(classifier, run, folder)
    if needs_scores:
        out_of_fold = inputs.cross_validate() if inputs.cross_validate else None
        with _tensorboard_log(folder, run, inputs) as log:
            model = TrainedModel(run, folder.path, Engine(folder, classifier))
            write_scores(model, folder, inputs, history, log, out_of_fold)


def _with_speckle_model(run: RunDescription, inputs: RunInputs) -> RunDescription:
    if not run.measured:
        return run
    speckle_model = SpeckleModel.fit(inputs.seen.speckle, run.groups(*SEEN), run.spec.speckle_side)
    return replace(run, speckle_model=speckle_model)


def _fit(
    voters: list[Voter],
    run: RunDescription,
    inputs: RunInputs,
    checkpoint: Path | None = None,
    record: Callable[[History], None] | None = None,
) -> tuple[keras.Model, History]:
    def on_epoch(history: History) -> None:
        if record:
            record(history)
        say(describe_epoch(history, run.recipe.epochs or 0))

    for line in run.describe_plan():
        say(line)
    say(f"Training on the {device_kind()}.")
    return fit_ensemble(
        voters,
        LabelledChips(inputs.seen.images, run.targets(*SEEN), run.groups(*SEEN)),
        run.held_out,
        run.recipe,
        flip_views=run.recipe.used_flip_views,
        is_suppressed=run.spec.suppression != "none",
        checkpoint=checkpoint,
        on_epoch=on_epoch,
    )


def _write_inputs(folder: RunFolder, run: RunDescription, inputs: RunInputs) -> None:
    folder.write_description(run, inputs.data_dir)
    if run.recipe.simulate and not folder.simulated_chips.exists():
        with written_whole(folder.simulated_chips) as scratch:
            shutil.copytree(inputs.data_dir, scratch)
    if not folder.seen_chips.exists():
        (inputs.identities + seen_by_weights([run.recipe], inputs.working_dir)).save(folder.seen_chips)


@contextmanager
def _tensorboard_log(
    folder: RunFolder, run: RunDescription, inputs: RunInputs
) -> Iterator["TensorBoardLog | None"]:
    if not uses_tensorflow():
        yield None
        return
    from sar_keras.training.tensorboard_log import TensorBoardLog

    with closing(TensorBoardLog(folder.tensorboard, inputs.tags | run.recipe.to_dict())) as log:
        log.write_inputs(run.spec.panels[0].cut(inputs.seen.images), Augmentation.of(run.recipe))
        yield log
