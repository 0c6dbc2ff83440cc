"""A study's charts, as RGBA arrays."""

from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sar_keras.reports.plots import render


@dataclass(frozen=True)
class Row:
    name: str
    shares: list[float]  # one for each split
    interval: tuple[float, float] | None
    published: float | None = None  # in percent


def plot_accuracies(rows: list[Row], baseline: float) -> np.ndarray:
    figure, axes = _draw(rows, "test accuracy (%)")
    axes.axvline(100 * baseline, color="grey", linestyle=":", label="largest class")
    return _with_legend(figure, axes)


def plot_differences(rows: list[Row]) -> np.ndarray:
    figure, axes = _draw(rows, "difference in accuracy (points)")
    axes.axvline(0, color="grey", linestyle=":")
    return _with_legend(figure, axes)


def _draw(rows: list[Row], meaning: str) -> tuple[Figure, Axes]:
    figure = Figure((10, min(1.4 + 0.35 * len(rows), 60)), layout="constrained")
    axes = figure.subplots()
    axes.set_yticks(range(len(rows)), [row.name for row in rows], parse_math=False)
    axes.set(xlabel=meaning, ylim=(len(rows) - 0.5, -0.5))
    axes.grid(axis="x", alpha=0.3)
    for at, row in enumerate(rows):
        if row.interval:
            axes.plot(
                100 * np.array(row.interval), [at] * 2, color="#a9c8e8", linewidth=6, label="95% interval"
            )
        axes.plot(100 * np.array(row.shares), [at] * len(row.shares), "C0.", label="a split")
        axes.plot(100 * np.mean(row.shares), at, "k|", markersize=14, markeredgewidth=2, label="mean")
        if row.published is not None:
            axes.plot(row.published, at, "C3D", label="the paper, on its own chips")
    return figure, axes


def _with_legend(figure: Figure, axes: Axes) -> np.ndarray:
    once_each = {label: handle for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)}
    figure.legend(once_each.values(), once_each.keys(), loc="outside upper right", ncols=5, frameon=False)
    return render(figure)
