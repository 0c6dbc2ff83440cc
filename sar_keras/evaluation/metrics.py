"""Scores of a set of predictions."""

from typing import Any

import numpy as np
import scipy

NOT_CALIBRATED = "The run had no validation chips, so its confidences are not calibrated."
SPLIT_KINDS = {
    "scene": "Whole scenes were held out, so this is a score on new scenes.",
    "partly_scene": "Some chips' scenes are unknown, so test chips may share scenes with training chips.",
    "pretrained_scene": "The test scenes were held out here, but the run in --weights may have seen them.",
    "vessel": "Ships were drawn at random, not by scene, so new scenes may score lower.",
    "given": "The dataset's own test chips were scored.",
}
DRAWN_SPLITS = SPLIT_KINDS.keys() - {"given"}
WIDE_INTERVAL = 0.1


def score(
    targets: np.ndarray, predicted: np.ndarray, classes: list[str], largest_class: str
) -> dict[str, Any]:
    """The content of metrics.json. Means over classes leave out those with no chips to score."""
    from sklearn import metrics  # here, since it is slow to import and `predict` does not need it

    labels = np.arange(len(classes))
    confusion = metrics.confusion_matrix(targets, predicted, labels=labels)
    precision, recall, f1, support = metrics.precision_recall_fscore_support(
        targets, predicted, labels=labels, zero_division=0
    )
    is_scored = support > 0
    is_predicted = confusion.sum(axis=0) > 0
    correct = int(np.trace(confusion))
    interval = scipy.stats.binomtest(correct, len(targets)).proportion_ci(method="wilson")
    return {
        "accuracy": correct / len(targets),
        "balanced_accuracy": float(recall[is_scored].mean()),
        "macro_f1": float(f1[is_scored].mean()),
        "accuracy_interval": [float(interval.low), float(interval.high)],
        "baseline_class": largest_class,
        "baseline_accuracy": float(support[classes.index(largest_class)] / len(targets)),
        "chips": len(targets),
        "per_class": {
            name: {
                "chips": int(support[index]),
                "precision": float(precision[index]) if is_predicted[index] else None,
                "recall": float(recall[index]) if is_scored[index] else None,
                "f1": float(f1[index]) if is_scored[index] else None,
            }
            for index, name in enumerate(classes)
        },
        "classes": classes,
        "confusion": confusion.tolist(),
    }


def labels_behind(confusion: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Targets and predictions that have this confusion matrix, whose rows are the true classes."""
    targets, predicted = np.indices(confusion.shape).reshape(2, -1)
    return np.repeat(targets, confusion.ravel()), np.repeat(predicted, confusion.ravel())


def no_score(classes: list[str]) -> dict[str, Any]:
    """For a run without test chips: a score on its training chips would mislead."""
    return {"accuracy": None, "balanced_accuracy": None, "macro_f1": None, "chips": 0, "classes": classes}


def describe_comparison(comparison: dict[str, Any]) -> str:
    verdict = "more than luck" if comparison["p"] < 0.05 else "no difference is shown"
    return (
        "On the {chips} test chips shared with {run}, by today's labels: {accuracy_before:.1%} then, "
        "{accuracy:.1%} now. Only it was right on {only_before}, and only this run on {only_now}; "
        "McNemar's p is {p:.3f}: {verdict}."
    ).format(**comparison, verdict=verdict)


def describe_split(metrics: dict[str, Any]) -> list[str]:
    lines = [SPLIT_KINDS[metrics["split"]]] if metrics.get("split") in SPLIT_KINDS else []
    if "fold" in metrics:
        lines.append(
            f"This is fold {metrics['fold']} of {metrics['folds']} alone; without --fold, all are tested."
        )
    elif "fold_accuracies" in metrics:
        each = ", ".join(f"{accuracy:.1%}" for accuracy in metrics["fold_accuracies"])
        lines.append(
            f"This pools {metrics['folds']} folds ({each}), each tested by a model that had not seen it. "
            "The run's own model has learnt from all of them."
        )
    elif metrics.get("split") in DRAWN_SPLITS and np.ptp(metrics.get("accuracy_interval", 0)) > WIDE_INTERVAL:
        lines.append("That interval is wide. --folds=5 tests every chip, and gives the score to quote.")
    return lines


def summarise(metrics: dict[str, Any]) -> str:
    if not metrics["chips"]:
        return "No test chips, so no score; use sar_keras.evaluate on other chips."
    low, high = metrics["accuracy_interval"]
    line = (
        f"Accuracy {metrics['accuracy']:.1%} (95% interval {low:.1%} to {high:.1%}) on {metrics['chips']} "
        f"{'SIMULATED ' if metrics.get('simulated') else ''}chips; always predicting "
        f"{metrics['baseline_class']} gives {metrics['baseline_accuracy']:.1%}. "
        f"Balanced accuracy {metrics['balanced_accuracy']:.1%}, macro-F1 {metrics['macro_f1']:.1%}."
    )
    line = "\n".join([line, *describe_split(metrics)])
    if metrics.get("comparison"):
        line += f"\n{describe_comparison(metrics['comparison'])}"
    if "calibration_error" not in metrics:
        return line
    return (
        f"{line}\nThe most confident {metrics['surest_share']:.0%} of predictions are "
        f"{metrics['surest_accuracy']:.1%} right. Calibration error {metrics['calibration_error']:.3f}."
    )
