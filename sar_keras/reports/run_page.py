"""report.html: one page that needs no other file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import colormaps

from sar_keras.chips.reading import load_chip
from sar_keras.chips.records import ChipRecord
from sar_keras.config.options import ReadOptions
from sar_keras.datasets.audit import Audit
from sar_keras.evaluation.metrics import describe_comparison, describe_split
from sar_keras.preparation import PreparationSpec, prepare_record
from sar_keras.preparation.prepare import cut_window
from sar_keras.reports.audit_page import audit_pictures
from sar_keras.reports.plots import plot_confidence, plot_curves
from sar_keras.reports.rendering import chip_picture, picture, write_page
from sar_keras.reports.review_page import Suspect, window_picture
from sar_keras.sidelobe import suppress

MAX_EXAMPLES = 6
MAX_SUSPECTS_PICTURED = 12
AGAINST = np.array([0.1, 0.6, 0.9])  # blue


@dataclass(frozen=True)
class Explained:
    """A scored chip, as the network saw it, with its prediction and Grad-CAM."""

    record: ChipRecord
    predicted: str
    confidence: float
    image: np.ndarray
    evidence: np.ndarray

    def pictures(self) -> tuple[str, str]:
        grey = self.image[..., :1]
        weight = self.evidence[..., None]
        colour = np.where(weight > 0, colormaps["inferno"](self.evidence)[..., :3], -weight * AGAINST)
        return picture(grey[..., 0]), picture(0.5 * grey * (1 - np.abs(weight)) + colour)


@dataclass(frozen=True, kw_only=True)
class Report:
    title: str
    metrics: dict[str, Any]
    audit: Audit
    notes: list[str]
    targets: np.ndarray  # of the scored chips
    probabilities: np.ndarray
    successes: list[Explained]
    mistakes: list[Explained]
    reading: ReadOptions
    spec: PreparationSpec
    plan: list[str]
    flags: list[str]
    has_unbiased_features: bool  # whether the labels were checked on features that never learnt them
    history: list[dict[str, float]]
    suspects: list[Suspect] | None  # None where the training chips are not at hand


def write_report(path: Path, report: Report) -> None:
    targets = report.targets
    one_of_each = {chip.record.label: chip.record for chip in reversed(report.audit.survey.chips)}
    write_page(
        path,
        "report.html",
        report.metrics["simulated"],
        report=report,
        metrics=report.metrics,
        **audit_pictures(report.audit, report.reading),
        curves=picture(plot_curves(report.history, report.metrics["kept_epoch"])) if report.history else None,
        confidence=picture(plot_confidence(targets, report.probabilities)) if len(targets) else None,
        suspect_pictures=[
            window_picture(suspect.record, report.reading, report.spec)
            for suspect in (report.suspects or [])[:MAX_SUSPECTS_PICTURED]
        ],
        comparison=report.metrics.get("comparison") and describe_comparison(report.metrics["comparison"]),
        split_lines=describe_split(report.metrics),
        examples=[_stages(report, one_of_each[name]) for name in sorted(one_of_each)[:MAX_EXAMPLES]],
    )


def _stages(report: Report, record: ChipRecord) -> dict[str, Any]:
    chip = load_chip(record, report.reading)
    # A chip that is far larger than the window is shown cut, so that its ship can be seen.
    shown = np.minimum(
        chip.amplitudes.shape, report.spec.window_at(chip.spacing if report.spec.spacing else None)
    )
    amplitudes = cut_window(chip.amplitudes, (shown[0], shown[1]))
    prepared = prepare_record(record, report.reading, report.spec)
    method = "hull" if report.spec.suppression == "none" else report.spec.suppression
    return {
        "record": record,
        "raw": chip_picture(amplitudes),
        "suppressed": chip_picture(
            cut_window(suppress(chip.amplitudes, method).image, amplitudes.shape), like=amplitudes
        ),
        "prepared": picture(np.vstack(list(np.moveaxis(prepared.images, -1, 0)))),
    }
