"""The part of a run that needs TensorFlow: fit, score, report and export."""

import errno
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from sar_keras.chips.audit import Audit
from sar_keras.chips.records import ChipRecord
from sar_keras.chips.splits import Split
from sar_keras.console import say
from sar_keras.evaluation.inference import run_classifier
from sar_keras.evaluation.metrics import confusion_matrix, no_score, score
from sar_keras.evaluation.report import Report, write_report
from sar_keras.export import export_saved_model, takes_raw_chips
from sar_keras.models import build_classifier, build_network, count_multiply_adds
from sar_keras.runs.description import RunDescription
from sar_keras.runs.folder import RunFolder
from sar_keras.runs.prediction_table import write_scored
from sar_keras.storage import write_csv, write_json, written_whole
from sar_keras.training.checkpoint import Progress, read_history
from sar_keras.training.feed import prepare_all
from sar_keras.training.fitting import Examples, fit
from sar_keras.training.tensorboard_log import TensorBoardLog

MOST_PROJECTED = 1000


def new_classifier(run: RunDescription, pretrained: bool) -> keras.Model:
    keras.utils.set_random_seed(run.recipe.seed)
    return build_classifier(
        build_network(run.recipe, len(run.classes), pretrained), run.recipe.flip_averaging
    )


def next_epoch(folder: RunFolder) -> int:
    return len(read_history(folder.checkpoint)) + 1 if folder.checkpoint.exists() else 1


def fit_and_finish(
    classifier: keras.Model,
    folder: RunFolder,
    run: RunDescription,
    audit: Audit,
    split: Split,
    notes: list[str],
) -> None:
    def records(part: str) -> list[ChipRecord]:
        return [audit.survey.chips[index].record for index in split.indices(part)]

    def examples(part: str) -> Examples:
        return Examples(prepare_all(records(part), run.recipe, run.spec), split.targets[split.indices(part)])

    with plain_errors(folder.path), closing(TensorBoardLog(folder.tensorboard, run.recipe)) as log:
        training = examples("train")
        log.write_inputs(training.images)
        progress = fit(
            classifier, run.recipe, training, examples("validation"), folder.checkpoint, log.write_history
        )
        log.write_history(progress.history)

        test = examples("test")
        probabilities, metrics = _score(classifier, run, test)
        metrics |= _describe_training(classifier, run, progress)
        if metrics["chips"]:
            log.write_scores(metrics)
        shown_part, shown = ("test", test) if metrics["chips"] else ("train", training)
        every = slice(None, None, 1 + len(shown.targets) // MOST_PROJECTED)
        embeddings = run_classifier(classifier, shown.images[every])["embedding"]
        log.write_embeddings(embeddings, shown.images[every], records(shown_part)[every])
        _save_models(classifier, folder, run)

    report = Report(
        title=f"Run {folder.path.absolute().name}",
        metrics=metrics,
        audit=audit,
        notes=notes,
        records=records("test"),
        probabilities=probabilities,
        classifier=classifier,
        reading=run.recipe,
        spec=run.spec,
        flags=run.recipe.to_flags(),
        history=progress.history,
    )
    write_report(folder.report, report)
    write_scored(folder.predictions, run.classes, records("test"), probabilities)
    epochs = ([epoch, *figures.values()] for epoch, figures in enumerate(progress.history, 1))
    write_csv(folder.history, ["epoch", *progress.history[0]], epochs)
    write_json(folder.metrics, metrics)


def _score(classifier: keras.Model, run: RunDescription, test: Examples) -> tuple[np.ndarray, dict[str, Any]]:
    if not len(test.targets):
        return np.empty((0, len(run.classes))), no_score(run.classes)
    probabilities = run_classifier(classifier, test.images)["probabilities"]
    confusion = confusion_matrix(test.targets, probabilities.argmax(axis=1), len(run.classes))
    return probabilities, score(confusion, run.classes, run.largest_class)


def _describe_training(classifier: keras.Model, run: RunDescription, progress: Progress) -> dict[str, Any]:
    network = classifier.get_layer("network")
    return {
        "simulated": run.recipe.simulate,
        "epochs": len(progress.history),
        "kept_epoch": progress.best_epoch or len(progress.history),
        "training_seconds": sum(figures["seconds"] for figures in progress.history),
        "parameters": sum(
            int(np.prod(weight.shape)) for weight in network.weights if "moving_" not in weight.name
        ),
        "multiply_adds": count_multiply_adds(network),
    }


def _save_models(classifier: keras.Model, folder: RunFolder, run: RunDescription) -> None:
    say("Exporting")
    with written_whole(folder.model) as scratch:
        classifier.save(scratch)
    with written_whole(folder.saved_model) as scratch:
        export_saved_model(classifier, run.classes, run.spec, scratch)
    if not takes_raw_chips(run.spec):
        say(
            f"saved_model/ has no serving_default, as {run.spec.suppression} has no TensorFlow form. "
            "Its 'prepared' signature takes the output of sar_keras.preparation.prepare_chip."
        )


@contextmanager
def plain_errors(run_dir: Path) -> Iterator[None]:
    """TensorFlow reports a full disk or full memory in its own types."""
    try:
        yield
    except tf.errors.OpError as error:
        for code, text in (
            (errno.ENOSPC, "No space left"),
            (errno.EDQUOT, "quota"),
            (errno.EFBIG, "too large"),
        ):
            if text in error.message:
                raise OSError(code, "the disk is full", str(run_dir)) from error
        if isinstance(error, tf.errors.ResourceExhaustedError):
            raise MemoryError from error
        raise
