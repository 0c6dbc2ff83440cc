"""What in a dataset would make a score false."""

from collections import Counter
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from sar_keras.datasets.overlaps import connect
from sar_keras.datasets.related_files import sets_of
from sar_keras.datasets.shortcut import ShortcutTest, run_shortcut_test
from sar_keras.datasets.survey import Survey


@dataclass(frozen=True)
class Audit:
    """Each list of lists holds indices into `survey.chips`."""

    survey: Survey
    copies: list[list[int]]
    overlapping_crops: list[list[int]]
    polarisations: list[list[int]]
    label_conflicts: list[list[int]]
    shortcut: ShortcutTest | None  # from the sea
    size_shortcut: ShortcutTest | None  # None also where all chips are of one size

    def findings(self) -> list[str]:
        """One sentence for each kind of trouble found."""
        counted = [
            (
                sum(chip.is_simulated for chip in self.survey.chips),
                "chip(s) are SIMULATED, so no score on them holds for real ships",
            ),
            (len(self.survey.unreadable), "file(s) cannot be read and are left out"),
            (len(self.copies), "set(s) of copies; a split keeps each on one side"),
            (len(self.overlapping_crops), "set(s) of overlapping crops; each stays on one side"),
            (len(self.polarisations), "ship(s) in several polarisations; each stays on one side"),
            (len(self.label_conflicts), "ship(s) under two labels; correct or remove them"),
        ]
        found = [f"{count} {what}." for count, what in counted if count]
        if self.shortcut and self.shortcut.found:
            found.append(
                f"Shortcut: the sea alone {self.shortcut.describe()}. "
                "A score on this data may measure how the chips were made, not the ships."
            )
        if self.size_shortcut and self.size_shortcut.found:
            found.append(
                f"Shortcut: the chips' size alone {self.size_shortcut.describe()}. "
                "Only --sea=flat, the default, hides it from the network."
            )
        return found

    def to_json(self) -> dict[str, Any]:
        chips = self.survey.chips

        paired = [
            [chip.record.name, cross.name] for chip in chips if (cross := chip.record.cross) and cross.name
        ]

        def named(sets: list[list[int]]) -> list[list[str]]:
            return [[chips[index].record.name for index in members] for members in sets]

        return {
            "chips": len(chips),
            "layout": self.survey.layout,
            "classes": dict(sorted(Counter(self.survey.labels).items())),
            "sizes": dict(Counter(f"{chip.shape[0]}x{chip.shape[1]}" for chip in chips).most_common()),
            "types": dict(Counter(chip.stored_as for chip in chips).most_common()),
            "spacings": [
                list(spacing) for spacing in sorted({chip.spacing for chip in chips if chip.spacing})
            ],
            "unreadable": [
                {"path": name, "reason": error.reason} for name, error in self.survey.unreadable.items()
            ],
            "copies": named(self.copies),
            "overlapping_crops": named(self.overlapping_crops),
            "polarisations": named(self.polarisations) + paired,
            "label_conflicts": named(self.label_conflicts),
            "shortcut": any(test and test.found for test in (self.shortcut, self.size_shortcut)),
            "shortcut_test": asdict(self.shortcut) if self.shortcut else None,
            "size_test": asdict(self.size_shortcut) if self.size_shortcut else None,
            "notes": self.survey.notes,
        }


def audit_survey(survey: Survey) -> Audit:
    def links(*kinds: str) -> list[tuple[int, int]]:
        return [(overlap.first, overlap.second) for overlap in survey.overlaps if overlap.kind in kinds]

    labels = survey.labels
    first_of_vessel: dict[tuple[str, ...], int] = {}
    # A chip with several MMSIs shows several ships, so it cannot contradict another's label.
    same_vessel = [
        (first_of_vessel.setdefault(chip.record.mmsis, index), index)
        for index, chip in enumerate(survey.chips)
        if len(chip.record.mmsis) == 1
    ]
    ships = _sets(len(labels), links("copy", "same_ship", "polarisation") + same_vessel)
    features = np.array([chip.sea for chip in survey.chips])
    sizes = np.log([chip.shape for chip in survey.chips])
    groups = survey.groups()
    return Audit(
        survey,
        copies=_sets(len(labels), links("copy")),
        overlapping_crops=_sets(len(labels), links("same_ship", "neighbours")),
        polarisations=_sets(len(labels), links("polarisation")),
        label_conflicts=[ship for ship in ships if len({labels[index] for index in ship}) > 1],
        shortcut=run_shortcut_test(features, labels, groups),
        size_shortcut=run_shortcut_test(sizes, labels, groups) if len(np.unique(sizes, axis=0)) > 1 else None,
    )


def _sets(count: int, links: list[tuple[int, int]]) -> list[list[int]]:
    return sets_of(connect(count, links).tolist())
