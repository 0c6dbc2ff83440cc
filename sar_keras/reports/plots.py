"""Charts, as RGBA arrays."""

import warnings

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from sar_keras.evaluation.reliability import accuracy_by_coverage, reliability


def plot_curves(history: list[dict[str, float]], kept_epoch: int) -> np.ndarray:
    figure = Figure((11, 3), layout="constrained")
    panels = {
        "Training loss": {"loss": "training"},
        "Validation log loss": {"validation_loss": "validation"},
        "Accuracy": {"accuracy": "training (augmented)", "validation_accuracy": "validation"},
    }
    shown = {title: curves for title, curves in panels.items() if curves.keys() & history[0].keys()}
    for axes, (title, curves) in zip(figure.subplots(1, len(shown)), shown.items(), strict=True):
        for name, label in curves.items():
            if name in history[0]:
                colour = "C1" if name.startswith("validation") else "C0"
                values = [logs.get(name, np.nan) for logs in history]
                axes.plot(range(1, len(history) + 1), values, f"{colour}.-", label=label)
        axes.axvline(kept_epoch, color="grey", linestyle=":", label="kept epoch")
        axes.set(title=title, xlabel="epoch")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.legend(fontsize="small")
    return render(figure)


def plot_confidence(targets: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    figure = Figure((11, 3.8), layout="constrained")
    left, right = figure.subplots(1, 2)
    bins = reliability(targets, probabilities)
    left.plot([0, 1], [0, 1], ":", color="grey", label="perfect")
    left.plot(bins.confidence, bins.accuracy, "C0o-", label="this model (chips)", clip_on=False)
    for confidence, accuracy, chips in zip(bins.confidence, bins.accuracy, bins.chips, strict=True):
        offset = (-4, -14 if accuracy > 0.9 else 6)
        left.annotate(
            chips, (confidence, accuracy), offset, textcoords="offset points", ha="right", size="small"
        )
    left.set(title="Reliability", xlabel="confidence", ylabel="share right")

    confidences, accuracies = accuracy_by_coverage(targets, probabilities)
    coverage = np.arange(1, len(targets) + 1) / len(targets)
    right.plot(coverage, accuracies, "C0", label="share right", clip_on=False)
    right.plot(coverage, confidences, "C1--", label="lowest confidence kept")
    right.set(title="Accuracy against coverage", xlabel="share of predictions kept, most confident first")
    for axes in (left, right):
        axes.set(xlim=(0, 1), ylim=(0, 1))
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.grid(color="0.92")
        axes.legend(fontsize="small", loc="upper left" if axes is left else "lower left")
    return render(figure)


def plot_confusion(confusion: np.ndarray, classes: list[str]) -> np.ndarray:
    side = min(3 + 0.5 * len(classes), 20)
    figure = Figure((side, side), layout="constrained")
    axes = figure.subplots()
    shares = confusion / np.maximum(confusion.sum(axis=1, keepdims=True), 1)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for row, column in np.argwhere(confusion):
        colour = "white" if shares[row, column] > 0.5 else "black"
        axes.text(column, row, confusion[row, column], ha="center", va="center", color=colour)
    names = [name[:24] for name in classes]
    axes.set_xticks(range(len(names)), names, rotation=45, ha="right", parse_math=False)
    axes.set_yticks(range(len(names)), names, parse_math=False)
    axes.set(xlabel="predicted", ylabel="true")
    return render(figure)


def render(figure: Figure) -> np.ndarray:
    canvas = FigureCanvasAgg(figure)
    with warnings.catch_warnings():
        # Matplotlib's font lacks many scripts; the report writes class names as text instead.
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        canvas.draw()
    return np.array(canvas.buffer_rgba())
