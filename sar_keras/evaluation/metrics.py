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


def confusion_matrix(targets: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    """Rows are the true classes."""
    return np.bincount(targets * classes + predicted, minlength=classes**2).reshape(classes, classes)


def score(confusion: np.ndarray, classes: list[str], largest_class: str) -> dict[str, Any]:
    """The content of metrics.json. Means over classes leave out those with no chips to score."""
    right, chips, called = np.diag(confusion), confusion.sum(axis=1), confusion.sum(axis=0)
    recall, precision = right / np.maximum(chips, 1), right / np.maximum(called, 1)
    f1 = 2 * right / np.maximum(chips + called, 1)
    interval = scipy.stats.binomtest(int(right.sum()), int(chips.sum())).proportion_ci(method="wilson")
    return {
        "accuracy": float(right.sum() / chips.sum()),
        "balanced_accuracy": float(recall[chips > 0].mean()),
        "macro_f1": float(f1[chips > 0].mean()),
        "accuracy_interval": [float(interval.low), float(interval.high)],
        "baseline_class": largest_class,
        "baseline_accuracy": float(chips[classes.index(largest_class)] / chips.sum()),
        "chips": int(chips.sum()),
        "per_class": {
            name: {
                "chips": int(chips[index]),
                "precision": float(precision[index]) if called[index] else None,
                "recall": float(recall[index]) if chips[index] else None,
                "f1": float(f1[index]) if chips[index] else None,
            }
            for index, name in enumerate(classes)
        },
        "classes": classes,
        "confusion": confusion.tolist(),
    }


def no_score(classes: list[str]) -> dict[str, Any]:
    """For a run without test chips: a score on its training chips would be no score."""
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
            f"This is fold {metrics['fold']} of {metrics['folds']} alone; sar_keras.study tests every fold."
        )
    return lines


def summarise(metrics: dict[str, Any]) -> str:
    if not metrics["chips"]:
        return "No test chips, so no score; use sar_keras.evaluate on other chips."
    low, high = metrics["accuracy_interval"]
    line = (
        f"Accuracy {metrics['accuracy']:.1%} (95% interval {low:.1%} to {high:.1%}) on {metrics['chips']} "
        f"{'SIMULATED ' if metrics.get('simulated') else ''}chips; always answering "
        f"{metrics['baseline_class']} gives {metrics['baseline_accuracy']:.1%}. "
        f"Balanced accuracy {metrics['balanced_accuracy']:.1%}, macro-F1 {metrics['macro_f1']:.1%}."
    )
    line = "\n".join([line, *describe_split(metrics)])
    if metrics.get("comparison"):
        line += f"\n{describe_comparison(metrics['comparison'])}"
    if "calibration_error" not in metrics:  # a run of format 1 or 2
        return line
    return (
        f"{line}\nThe surest {metrics['surest_share']:.0%} of answers are {metrics['surest_accuracy']:.1%} "
        f"right. Calibration error {metrics['calibration_error']:.3f}."
    )
