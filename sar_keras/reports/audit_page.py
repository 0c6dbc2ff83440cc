"""The audit's own page, and its pictures for the top of a report."""

from pathlib import Path
from typing import Any

import numpy as np

from sar_keras.chips.reading import load_chip
from sar_keras.config.options import ReadOptions
from sar_keras.datasets.audit import Audit
from sar_keras.reports.rendering import THUMBNAIL_SIDE, chip_picture, picture, write_page

MAX_SETS = 12
MAX_PER_SET = 4
SAMPLES_PER_CLASS = 5
MAX_CLASSES = 30
# The samples share one white, this many times the usual sea level, so that a brighter class shows.
WHITE_OVER_SEA = 12


def write_audit_page(path: Path, audit: Audit, options: ReadOptions) -> None:
    chips = audit.survey.chips
    white = WHITE_OVER_SEA * float(np.exp(np.median([chip.sea[0] for chip in chips]))) if chips else 1.0
    classes: list[dict[str, Any]] = []
    for label in sorted(set(audit.survey.labels)):
        members = [chip for chip in chips if chip.record.label == label]
        shown = members[:: max(1, len(members) // SAMPLES_PER_CLASS)][:SAMPLES_PER_CLASS]
        samples = [
            picture(np.sqrt(load_chip(chip.record, options).amplitudes / white), THUMBNAIL_SIDE)
            for chip in (shown if len(classes) < MAX_CLASSES else [])
        ]
        sea = float(np.exp(np.median([chip.sea[0] for chip in members])))
        classes.append({"label": label, "chips": len(members), "sea": sea, "samples": samples})
    write_page(
        path,
        "audit.html",
        audit.survey.is_simulated,
        summary=audit.to_json(),
        classes=classes,
        **audit_pictures(audit, options),
    )


def audit_pictures(audit: Audit, options: ReadOptions) -> dict[str, Any]:
    """What `findings.html` needs."""

    def pictured(members: list[int]) -> list[dict[str, Any]]:
        records = [audit.survey.chips[index].record for index in members[:MAX_PER_SET]]
        return [
            {"record": record, "picture": chip_picture(load_chip(record, options).amplitudes)}
            for record in records
        ]

    kinds = {
        "One ship under two labels": audit.label_conflicts,
        "Copies": audit.copies,
        "Overlapping crops": audit.overlapping_crops,
        "Polarisations of one ship": audit.polarisations,
    }
    galleries = [
        {"title": title, "total": len(sets), "sets": [pictured(members) for members in sets[:MAX_SETS]]}
        for title, sets in kinds.items()
        if sets
    ]
    return {"audit": audit, "galleries": galleries}
