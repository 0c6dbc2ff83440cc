"""What a study's tables say. `reports/tables.py` and the HTML template set them."""

import numpy as np

from sar_keras.evaluation.metrics import labels_behind, score
from sar_keras.reports.tables import Table
from sar_keras.studies.comparison import AcrossSplits, Summary, WithinSplit
from sar_keras.studies.results import Results


def accuracy_table(summaries: list[Summary]) -> Table:
    header = ["Variant", "Runs", "Accuracy", "Deviation", "95% interval", "Balanced", "Macro-F1", "Paper"]
    rows = [
        [
            *(one.variant.name, str(len(one.runs)), _percent(one.mean("accuracy"))),
            *(_percent(one.deviation("accuracy")), " to ".join(map(_percent, one.interval))),
            *(_percent(one.mean("balanced_accuracy")), _percent(one.mean("macro_f1"))),
            "" if one.variant.paper_accuracy is None else f"{one.variant.paper_accuracy:.2f}",
        ]
        for one in summaries
    ]
    note = (
        "Percent, on test chips; means over the splits. The interval allows for the splits' overlap. "
        f"Always naming the largest class gives {_percent(summaries[0].mean('baseline_accuracy'))}."
    )
    if any(row[-1] for row in rows):
        return Table("Accuracy", f"{note} The paper's figure is on its authors' own chips.", header, rows)
    return Table("Accuracy", note, header[:-1], [row[:-1] for row in rows])


def difference_table(tests: list[AcrossSplits]) -> Table:
    rows = [
        [
            *(f"{one.first} - {one.second}", one.verdict, str(len(one.differences))),
            _points(one.difference),
            " to ".join(map(_points, one.interval)) if one.interval else "n/a",
            *(_p_value(one.p), _p_value(one.adjusted_p)),
        ]
        for one in tests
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
            one.variant.name,
            *(
                f"{np.mean(one.values(metric)) / unit:.{decimals}f}"
                for metric, unit, decimals in (
                    ("parameters", 1e6, 2),
                    ("multiply_adds", 1e9, 2),
                    ("training_seconds", 1, 0),
                    ("epochs", 1, 1),
                )
            ),
            *(_percent(one.mean("training_accuracy")), _percent(one.mean("validation_accuracy"))),
        ]
        for one in summaries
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
        "Means over the splits. Multiply-adds are for one view of one chip. Training accuracy is that of the "
        "kept epoch's augmented batches."
    )
    return Table("Cost and fit", note, header, rows)


def split_table(results: Results, summaries: list[Summary]) -> Table:
    rows = [
        [
            split,
            *(
                _percent(one.runs[split].metrics["accuracy"]) if split in one.runs else ""
                for one in summaries
            ),
        ]
        for split in dict.fromkeys(run.split for run in results.runs)
    ]
    return Table("Accuracy by split", "Percent.", ["Split", *(one.variant.name for one in summaries)], rows)


def mcnemar_table(tests: list[WithinSplit]) -> Table:
    rows = [
        [
            f"{one.first} - {one.second}",
            one.split,
            *map(str, one.table.flat),
            _p_value(one.p),
            _p_value(one.adjusted_p),
        ]
        for one in tests
    ]
    note = (
        "Exact McNemar tests on the chips that each model got right, Holm-adjusted over this table. They "
        "compare two trained models, not two recipes: they ignore the luck of training."
    )
    header = ["Pair", "Split", "Both", "First only", "Second only", "Neither", "p", "Holm p"]
    return Table("Differences within each split", note, header, rows, 2)


def class_table(summaries: list[Summary]) -> Table:
    rows, classes = [], next(iter(summaries[0].runs.values())).metrics["classes"]
    for one in summaries:
        confusion = np.sum(one.values("confusion"), axis=0)
        scores = score(*labels_behind(confusion), classes, classes[0])["per_class"]
        for name, counts in zip(classes, confusion, strict=True):
            shares = (_percent(scores[name][metric]) for metric in ("precision", "recall", "f1"))
            rows.append([one.variant.name, name, *shares, *map(str, counts)])
    note = "Test chips of all splits together. The last columns count what each true class was called."
    return Table("By class", note, ["Variant", "Class", "Precision", "Recall", "F1", *classes], rows, 2)


def unfinished_table(results: Results) -> Table:
    rows = [
        [run.variant, run.split, one.status, one.failure]
        for run, one in results.runs.items()
        if not one.metrics
    ]
    return Table(
        "Runs without a score", "No figure includes these.", ["Variant", "Split", "Status", "Cause"], rows, 4
    )


def _percent(share: float | None) -> str:
    return "n/a" if share is None else f"{100 * share:.1f}"


def _points(difference: float) -> str:
    return f"{100 * difference:+z.1f}"


def _p_value(p: float | None) -> str:
    return "n/a" if p is None else f"{p:.4f}" if p >= 1e-4 else f"{p:.0e}"
