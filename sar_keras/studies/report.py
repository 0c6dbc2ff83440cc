"""Writes a study's results: the CSV, the tables in three formats, and the plots."""

from pathlib import Path

import numpy as np
from PIL import Image

from sar_keras.reports.rendering import picture, write_page
from sar_keras.reports.study_plots import Row, plot_accuracies, plot_differences
from sar_keras.reports.tables import as_latex, as_markdown, escape_markdown
from sar_keras.studies import tables
from sar_keras.studies.comparison import compare_across_splits, compare_within_splits, summarise_variants
from sar_keras.studies.prepared import PreparedChips
from sar_keras.studies.results import Results
from sar_keras.utils.ledger import Ledger
from sar_keras.utils.outputs import remove_untouched
from sar_keras.utils.storage import write_text


def write_results(study_dir: Path, results: Results, prepared: PreparedChips) -> list[tables.Table]:
    """Returns the headline tables."""
    ledger = Ledger(study_dir, "study")
    with ledger.writing("results.csv") as scratch:
        results.write(scratch)
    summaries = summarise_variants(results)
    differences = compare_across_splits(results)
    headline = []
    details = [tables.unfinished_table(results)]
    if summaries:
        headline = [tables.accuracy_table(summaries), tables.difference_table(differences)]
        details += [
            tables.cost_table(summaries),
            tables.split_table(results, summaries),
            tables.mcnemar_table(compare_within_splits(results)),
            tables.class_table(summaries),
        ]
    shown = [table for table in headline + details if table.rows]
    accuracies = [
        Row(
            summary.variant.name, summary.values("accuracy"), summary.interval, summary.variant.paper_accuracy
        )
        for summary in summaries
    ]
    pairs = [Row(f"{test.first} - {test.second}", test.differences, test.interval) for test in differences]
    charts: dict[str, np.ndarray | None] = {"accuracy": None, "differences": None}
    if summaries:
        charts["accuracy"] = plot_accuracies(accuracies, summaries[0].mean("baseline_accuracy") or 0)
    if pairs:
        charts["differences"] = plot_differences(pairs)
    for name, chart in charts.items():
        if chart is None:
            remove_untouched(ledger, [f"{name}.png"])
        else:
            with ledger.writing(f"{name}.png") as scratch:
                Image.fromarray(chart).save(scratch)

    title = f"Study {study_dir.name}"
    opening = [
        f"# {escape_markdown(title)}\n",
        *(f"{escape_markdown(line)}\n" for line in prepared.findings + prepared.notes),
    ]
    with ledger.writing("results.md") as scratch:
        write_text(scratch, "\n".join(opening + [as_markdown(table) for table in shown]))
    with ledger.writing("results.tex") as scratch:
        write_text(scratch, "\n".join(map(as_latex, shown)))
    flags = {variant.name: variant.recipe.to_flags() for variant in results.study.variants}
    shared = [flag for flag in next(iter(flags.values())) if all(flag in own for own in flags.values())]
    with ledger.writing("results.html") as scratch:
        write_page(
            scratch,
            "study.html",
            is_simulated=any(chip.get("simulated") for chip in prepared.chips),
            title=title,
            prepared=prepared,
            tables=shown,
            charts={
                table.title: picture(chart)
                for table, chart in zip(headline, charts.values(), strict=False)
                if chart is not None
            },
            shared_flags=shared,
            own_flags={name: [flag for flag in own if flag not in shared] for name, own in flags.items()},
        )
    return [table for table in headline if table.rows]
