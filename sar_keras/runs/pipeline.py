"""A run from prepared chips to its last file, for `train` and for studies.

Each stage is skipped where its files exist, so the same call starts, resumes and repairs a run.
"""

import shutil
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from sar_keras.chips.audit import Audit
from sar_keras.chips.seen import SeenChips
from sar_keras.models import count_multiply_adds, flips_of, networks_of
from sar_keras.preparation import Prepared
from sar_keras.preparation.grain import GrainModel
from sar_keras.reports.plots import plot_confusion
from sar_keras.runs.assembly import starting_classifier
from sar_keras.runs.description import SEEN, RunDescription
from sar_keras.runs.earlier import compare_runs, seen_by_weights
from sar_keras.runs.engine import Engine, load_classifier
from sar_keras.runs.folder import RunFolder
from sar_keras.runs.learning import learn
from sar_keras.runs.prediction import score_predictions
from sar_keras.runs.prediction_table import write_scored
from sar_keras.runs.reporting import check_labels, write_run_report
from sar_keras.runs.saving import export_model, save_model
from sar_keras.runs.trained_model import TrainedModel
from sar_keras.training.augmentation import Augmentation
from sar_keras.training.history import History, kept_epoch, read_history
from sar_keras.trust.assembly import trust_of
from sar_keras.utils.backend import plain_errors, uses_tensorflow
from sar_keras.utils.ledger import Ledger
from sar_keras.utils.storage import remove, write_json, written_whole

if TYPE_CHECKING:
    from sar_keras.training.tensorboard_log import TensorBoardLog


@dataclass(frozen=True)
class RunInputs:
    data_dir: Path
    seen: Prepared  # the training and validation chips, in the run's order
    test: Prepared
    identities: SeenChips
    # Only where the chips' files are at hand does a run get a report and a label check.
    audit: Audit | None = None
    notes: list[str] = field(default_factory=list)
    working_dir: Path = Path()  # where a relative --weights starts
    tags: dict[str, str] = field(default_factory=dict)  # for TensorBoard's hyperparameters


def complete_run(
    folder: RunFolder, run: RunDescription, inputs: RunInputs, devices: int = 1, export: bool = True
) -> None:
    """Writes whatever `folder` lacks. The caller holds its lock."""
    with plain_errors(folder.path), ExitStack() as stack:
        is_trained = folder.model.exists()
        # The weights come first: if they cannot be had, the folder stays free for the corrected command.
        classifier = (
            load_classifier(folder)
            if is_trained
            else starting_classifier(run, inputs.working_dir, folder.checkpoint.exists())
        )
        if not folder.is_started and run.spec.version >= 3:
            run = replace(
                run, grain=GrainModel.fit(inputs.seen.grains, run.groups(*SEEN), run.spec.grain_side)
            )
        _write_inputs(folder, run, inputs)
        if is_trained:
            needs_scores = bool(folder.missing_scores(run, with_report=inputs.audit is not None))
            history = read_history(folder.history) if needs_scores or inputs.audit else []
        else:
            needs_scores = True
            remove(folder.metrics)
            remove(folder.saved_model)
            remove(folder.onnx_cache)

        log = None
        if needs_scores and uses_tensorflow():
            from sar_keras.training.tensorboard_log import TensorBoardLog

            log = stack.enter_context(
                closing(TensorBoardLog(folder.tensorboard, inputs.tags | run.recipe.to_dict()))
            )
            log.write_inputs(inputs.seen.images, Augmentation.of(run.recipe))
        if not is_trained:
            classifier, history = learn(classifier, folder, run, inputs.seen.images, devices, log)
            save_model(classifier, folder)

        if export and (folder.missing_exports() or not uses_tensorflow()):
            export_model(classifier, run, folder)
        if needs_scores:
            _score(TrainedModel(run, folder.path, Engine(folder, classifier)), folder, inputs, history, log)


def _write_inputs(folder: RunFolder, run: RunDescription, inputs: RunInputs) -> None:
    folder.write_description(run, inputs.data_dir)
    if run.recipe.simulate and not folder.simulated_chips.exists():
        with written_whole(folder.simulated_chips) as scratch:
            shutil.copytree(inputs.data_dir, scratch)
    if not folder.seen_chips.exists():
        (inputs.identities + seen_by_weights([run.recipe], inputs.working_dir)).save(folder.seen_chips)


def _score(
    model: TrainedModel, folder: RunFolder, inputs: RunInputs, history: History, log: "TensorBoardLog | None"
) -> None:
    run, tested = model.description, model.description.records("test")
    predictions = model.classify_prepared(inputs.test)
    metrics = score_predictions(run, tested, predictions) | _describe_training(model, history)
    if run.recipe.split_from:
        metrics["comparison"] = compare_runs(run, predictions, inputs.data_dir)
    if run.recipe.folds:
        metrics |= {"fold": run.recipe.fold, "folds": run.recipe.folds}
    if log:
        log.write_history(history)
        if tested:
            log.write_scores(metrics, plot_confusion(np.array(metrics["confusion"]), run.classes))
            log.write_embeddings(np.stack([one.embedding for one in predictions]), inputs.test.images, tested)
        else:
            log.write_embeddings(
                model.run(inputs.seen.images)["embedding"], inputs.seen.images, run.records(*SEEN)
            )
    ledger = Ledger(folder.path, "train")
    if audit := inputs.audit:
        files = {chip.record.name: chip.record for chip in audit.survey.chips}
        suspects = check_labels(model, [files[record.name] for record in run.learnt], folder, ledger)
        with ledger.writing(folder.report.name) as scratch:
            write_run_report(
                scratch,
                f"Run {folder.path.absolute().name}",
                model,
                run.recipe,
                audit,
                inputs.notes,
                [files[record.name] for record in tested],
                predictions,
                metrics,
                history,
                suspects,
            )
    with ledger.writing(folder.predictions.name) as scratch:
        write_scored(scratch, run.classes, tested, predictions)
    write_json(folder.metrics, metrics)


def _describe_training(model: TrainedModel, history: History) -> dict[str, Any]:
    kept, networks = kept_epoch(history, model.description.recipe.keep), networks_of(model.classifier)
    weights = [weight for network in networks for weight in network.weights if "moving_" not in weight.name]
    validated = [logs["validation_accuracy"] for logs in history[:kept] if "validation_accuracy" in logs]
    trust = trust_of(model.classifier)
    return {
        "epochs": len(history),
        "kept_epoch": kept,
        "training_accuracy": history[kept - 1]["accuracy"],
        "validation_accuracy": validated[-1] if validated else None,
        "training_seconds": sum(logs["seconds"] for logs in history),
        "parameters": sum(int(np.prod(weight.shape)) for weight in weights),
        "multiply_adds": count_multiply_adds(model.classifier),
        "flip_views": flips_of(model.classifier),
        "temperature": trust.temperature if trust else 1.0,
    }
