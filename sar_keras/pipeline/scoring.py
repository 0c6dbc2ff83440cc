"""Scores a trained run on its test chips, and writes the files that say so."""

from typing import TYPE_CHECKING, Any

import numpy as np

from sar_keras.datasets.splits import SEEN
from sar_keras.inference.out_of_fold import OutOfFold
from sar_keras.inference.prediction import Prediction, score_predictions
from sar_keras.inference.prediction_table import write_scored
from sar_keras.inference.reporting import write_run_report
from sar_keras.inference.trained_model import TrainedModel
from sar_keras.models import count_multiply_adds, flips_of
from sar_keras.pipeline.inputs import RunInputs
from sar_keras.pipeline.label_check import check_labels
from sar_keras.reports.plots import plot_confusion
from sar_keras.runs.earlier import compare_runs
from sar_keras.runs.folder import RunFolder
from sar_keras.training.history import History, kept_epoch
from sar_keras.utils.ledger import Ledger
from sar_keras.utils.storage import write_json

if TYPE_CHECKING:
    from sar_keras.training.tensorboard_log import TensorBoardLog


def write_scores(
    model: TrainedModel,
    folder: RunFolder,
    inputs: RunInputs,
    history: History,
    log: "TensorBoardLog | None",
    out_of_fold: OutOfFold | None = None,
) -> None:
    """A cross-validated run has no test chips of its own, and is scored by its folds'."""
    run = model.description
    if out_of_fold:
        tested, predictions = out_of_fold.records, out_of_fold.predictions
    else:
        tested, predictions = run.records("test"), model.classify_prepared(inputs.test)
    metrics = score_predictions(run, tested, predictions) | _describe_training(model, history)
    if run.recipe.split_from:
        labels = [prediction.label for prediction in predictions]
        metrics["comparison"] = compare_runs(run, labels, inputs.data_dir)
    if out_of_fold:
        metrics |= out_of_fold.metrics()
    elif run.recipe.folds:
        metrics |= {"fold": run.recipe.fold, "folds": run.recipe.folds}
    if log:
        log.write_history(history)
        _log_scores(log, model, inputs, predictions, metrics)

    ledger = Ledger(folder.path, "train")
    if inputs.audit:
        files = {chip.record.name: chip.record for chip in inputs.audit.survey.chips}
        learnt = [files[record.name] for record in run.learnt]
        suspects = check_labels(model, learnt, folder, ledger, out_of_fold)
        with ledger.writing(folder.report.name) as scratch:
            write_run_report(
                scratch,
                title=f"Run {folder.path.absolute().name}",
                model=model,
                reading=run.recipe,
                audit=inputs.audit,
                notes=inputs.notes,
                records=[files[record.name] for record in tested],
                predictions=predictions,
                metrics=metrics,
                history=history,
                suspects=suspects,
                predicted_by=out_of_fold.models if out_of_fold else None,
            )
    with ledger.writing(folder.predictions.name) as scratch:
        write_scored(scratch, run.classes, tested, predictions)
    write_json(folder.metrics, metrics)


def _log_scores(
    log: "TensorBoardLog",
    model: TrainedModel,
    inputs: RunInputs,
    predictions: list[Prediction],
    metrics: dict[str, Any],
) -> None:
    run = model.description
    if predictions:
        log.write_scores(metrics, plot_confusion(np.array(metrics["confusion"]), run.classes))
    if run.indices("test"):
        embeddings = np.stack([prediction.embedding for prediction in predictions])
        log.write_embeddings(embeddings, inputs.test.images, run.records("test"))
    else:
        embeddings = model.run(inputs.seen.images)["embedding"]
        log.write_embeddings(embeddings, inputs.seen.images, run.records(*SEEN))


def _describe_training(model: TrainedModel, history: History) -> dict[str, Any]:
    run = model.description
    kept = kept_epoch(history, run.recipe.keep)
    validated = [logs["validation_accuracy"] for logs in history[:kept] if "validation_accuracy" in logs]
    weights = [weight for voter in run.voters for weight in model.network_of(voter).weights]
    parameters = [weight for weight in weights if "moving_" not in weight.name]  # not batch norm's statistics
    return {
        "epochs": len(history),
        "kept_epoch": kept,
        "training_accuracy": history[kept - 1]["accuracy"],
        "validation_accuracy": validated[-1] if validated else None,
        "training_seconds": sum(logs["seconds"] for logs in history),
        "parameters": sum(int(np.prod(weight.shape)) for weight in parameters),
        "multiply_adds": count_multiply_adds(model.classifier),
        "flip_views": flips_of(model.classifier),
        "temperature": model.postprocessing.temperature if model.postprocessing else 1.0,
    }
