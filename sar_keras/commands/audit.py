"""Audits a dataset without training on it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sar_keras.config.options import (
    DataOptions,
    InputScale,
    LabelLevel,
    PixelSpacing,
    Polarisation,
)
from sar_keras.datasets.audit import audit_survey
from sar_keras.datasets.survey import survey_dataset
from sar_keras.reports.audit_page import write_audit_page
from sar_keras.utils.console import say
from sar_keras.utils.outputs import claim_folder
from sar_keras.utils.storage import write_json


def audit(
    data_dir: Path | str,
    output_dir: Path | str,
    *,
    input_scale: InputScale = "auto",
    band: int | str = "",
    polarisation: Polarisation = "auto",
    nodata: float | None = None,
    pixel_spacing: PixelSpacing = (),
    labels: LabelLevel = "coarse",
    rename: Sequence[str] = (),
    classes: Sequence[str] = (),
    min_class_size: int = 0,
    corrections: Path | str = "",
    skip_unreadable: bool = False,
) -> dict[str, Any]:
    """Writes audit.json and audit.html, and returns the first.

    The keywords are the flags of the same names.

    Args:
        data_dir: the labelled chips.
        output_dir: the folder that gets the two files.

    Example:
        print(audit("chips", "audit")["copies"])
    """
    data_options = DataOptions.pick(locals())
    output_dir = Path(output_dir)
    ledger = claim_folder(output_dir, "audit", ["audit.html", "audit.json"])
    survey = survey_dataset(Path(data_dir), data_options)
    result = audit_survey(survey)
    summary = result.to_json()
    with ledger.writing("audit.html") as scratch:
        write_audit_page(scratch, result, data_options)
    with ledger.writing("audit.json") as scratch:
        write_json(scratch, summary)
    survey.require_readable(skip_unreadable=True)
    say(f"{summary['chips']} chips of {len(summary['classes'])} class(es), laid out as {survey.layout}.")
    for line in survey.notes + (result.findings() or ["Nothing found that would make a score false."]):
        say(line)
    say(f"Pictures: {output_dir / 'audit.html'}")
    return summary
