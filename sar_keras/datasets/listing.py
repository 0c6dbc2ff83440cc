"""The result of listing a dataset."""

from dataclasses import dataclass, field

from sar_keras.chips.records import ChipRecord


@dataclass(frozen=True)
class Listing:
    """A dataset's chips, and what the user should hear about those left out."""

    layout: str
    records: list[ChipRecord]
    notes: list[str] = field(default_factory=list)
    corrections: list[dict[str, str]] = field(default_factory=list)  # each with `path`, `from` and `to`
