"""What a study's tables say. `reports/tables.py` and the HTML template format them."""

import numpy as np

from sar_keras.evaluation.metrics import labels_behind, score
from sar_keras.reports.tables import Table
from sar_keras.studies.comparison import AcrossSplits, Summary, WithinSplit
from sar_keras.studies.results import Results


def accuracy_table(summaries: list[Summary]) -> Table:
    header = ["Variant", "Runs", "Accuracy", "Std. dev.", "95% interval", "Balanced", "Macro-F1", "Paper"]
    rows = [
        [
            summary.variant.name,
            str(len(summary.runs)),
            _percent(summary.mean("accuracy")),
            _percent(summary.std("accuracy")),
            " to ".join(map(_percent, summary.interval)),
            _percent(summary.mean("balanced_accuracy")),
            _percent(summary.mean("macro_f1")),
            "" if summary.variant.paper_accuracy is None else f"{summary.variant.paper_accuracy:.2f}",
        ]
        for summary in summaries
    ]
    note = (
        "Percent, on test chips; means over the splits. The interval allows for the splits' overlap. "
        f"Always predicting the largest class gives {_percent(summaries[0].mean('baseline_accuracy'))}."
    )
    if any(row[-1] for row in rows):
        return Table("Accuracy", f"{note} The paper's figure is on its authors' own chips.", header, rows)
    return Table("Accuracy", note, header[:-1], [row[:-1] for row in rows])


def difference_table(tests: list[AcrossSplits]) -> Table:
    rows = [
        [
            f"{test.first} - {test.second}",
            test.verdict,
            str(len(test.differences)),
            _points(test.difference),
            " to ".join(map(_points, test.interval)) if test.interval else "n/a",
            _p_value(test.p),
            _p_value(test.adjusted_p),
        ]
        for test in tests
    ]
    note = (
        "Points of accuracy, by the corrected resampled t test. Verdicts use the Holm-adjusted p, at 0.05; "
        "the intervals are not adjusted. A test needs two splits whose differences vary."
    )
    header = ["Pair", "Verdict", "Splits", "Difference", "95% interval", "p", "Holm p"]
    return Table("Differences across splits", note, header, rows, 2)


def cost_table(summaries: list[Summary]) -> Table:
    rows = [
        [
            summary.variant.name,
            f"{np.mean(summary.values('parameters')) / 1e6:.2f}",
            f"{np.mean(summary.values('multiply_adds')) / 1e9:.2f}",
            f"{np.mean(summary.values('training_seconds')):.0f}",
            f"{np.mean(summary.values('epochs')):.1f}",
            _percent(summary.mean("training_accuracy")),
            _percent(summary.mean("validation_accuracy")),
        ]
        for summary in summaries
    ]
    header = [
        "Variant",
        "Parameters (M)",
        "Multiply-adds (G)",
        "Time (s)",
        "Epochs",
        "Training",
        "Validation",
    ]
    note = (
        "Means over the splits. Multiply-adds are for one flip of one chip. Training accuracy is that of the "
        "kept epoch's augmented batches."
    )
    return Table("Cost and fit", note, header, rows)


def split_table(results: Results, summaries: list[Summary]) -> Table:
    rows = [
        [
            split,
            *(
                _percent(summary.runs[split].metrics["accuracy"]) if split in summary.runs else ""
                for summary in summaries
            ),
        ]
        for split in dict.fromkeys(run.split for run in results.runs)
    ]
    return Table(
        "Accuracy by split", "Percent.", ["Split", *(summary.variant.name for summary in summaries)], rows
    )


def mcnemar_table(tests: list[WithinSplit]) -> Table:
    rows = [
        [
            f"{test.first} - {test.second}",
            test.split,
            *map(str, test.table.flat),
            _p_value(test.p),
            _p_value(test.adjusted_p),
        ]
        for test in tests
    ]
    note = (
        "Exact McNemar tests on the chips that each model got right, Holm-adjusted over this table. They "
        "compare two trained models, not two recipes: they ignore the luck of training."
    )
    header = ["Pair", "Split", "Both", "First only", "Second only", "Neither", "p", "Holm p"]
    return Table("Differences within each split", note, header, rows, 2)


def class_table(summaries: list[Summary]) -> Table:
    rows = []
    classes = next(iter(summaries[0].runs.values())).metrics["classes"]
    for summary in summaries:
        confusion = np.sum(summary.values("confusion"), axis=0)
        scores = score(*labels_behind(confusion), classes, classes[0])["per_class"]
        for name, counts in zip(classes, confusion, strict=True):
            shares = (_percent(scores[name][metric]) for metric in ("precision", "recall", "f1"))
            rows.append([summary.variant.name, name, *shares, *map(str, counts)])
    note = "Test chips of all splits together. The last columns count what each true class was called."
    return Table("By class", note, ["Variant", "Class", "Precision", "Recall", "F1", *classes], rows, 2)


def unfinished_table(results: Results) -> Table:
    rows = [
        [run.variant, run.split, result.status, result.failure]
        for run, result in results.runs.items()
        if not result.metrics
    ]
    return Table(
        "Runs without a score", "No figure includes these.", ["Variant", "Split", "Status", "Cause"], rows, 4
    )


def _percent(share: float | None) -> str:
    return "n/a" if share is None else f"{100 * share:.1f}"


def _points(difference: float) -> str:
    return f"{100 * difference:+z.1f}"


def _p_value(p: float | None) -> str:
    if p is None:
        return "n/a"
    return f"{p:.4f}" if p >= 1e-4 else f"{p:.0e}"
