"""Renames, merges and selects a dataset's classes."""

import unicodedata
from collections import Counter
from dataclasses import replace
from pathlib import Path

from sar_keras.config.options import DataOptions
from sar_keras.datasets.corrections import apply_corrections
from sar_keras.datasets.listing import Listing
from sar_keras.errors import InputError, name_some


def select_classes(listing: Listing, options: DataOptions, allow_absent: bool = False) -> Listing:
    """`allow_absent` is for options that were written for another dataset: a run's own, in `evaluate`."""
    labels = [_tidy(record.label) for record in listing.records]
    new_names = {_tidy(old): _tidy(new) for old, new in (rule.split(":") for rule in options.rename)}
    wanted = {_tidy(name) for name in options.classes}
    if not allow_absent:
        _require_known(set(new_names), set(labels), "rename")
    listing = replace(
        listing,
        records=[
            replace(record, label=new_names.get(old, old))
            for record, old in zip(listing.records, labels, strict=True)
        ],
    )
    if options.corrections:
        listing = apply_corrections(listing, Path(options.corrections))
    labels = [record.label for record in listing.records]
    if not allow_absent:
        _require_known(wanted, set(labels), "classes")

    counts = Counter(label for label in labels if label in wanted or not wanted)
    small = sorted(label for label, count in counts.items() if count < options.min_class_size)
    kept = set(counts) - set(small)
    if not kept:
        found = name_some(f"{label} ({count})" for label, count in sorted(Counter(labels).items()))
        raise InputError(f"--classes and --min_class_size leave no chips; the classes are {found}")
    _refuse_names_alike(kept)

    notes = list(listing.notes)
    if small:
        notes.append(f"Left out classes of under {options.min_class_size} chips: {name_some(small)}.")
    if unwanted := sorted(set(labels) - set(counts)):
        notes.append(f"Left out classes that --classes does not name: {name_some(unwanted)}.")
    return replace(
        listing, records=[record for record in listing.records if record.label in kept], notes=notes
    )


def _tidy(label: str) -> str:
    """One spelling for names that look the same, in text that every output can hold."""
    printable = label.encode(errors="backslashreplace").decode()
    return unicodedata.normalize("NFC", " ".join(printable.split())) or label


def _require_known(named: set[str], present: set[str], flag: str) -> None:
    if unknown := sorted(named - present):
        raise InputError(
            f"--{flag} names {name_some(unknown)}; the classes are {name_some(sorted(present), 40)}"
        )


def _refuse_names_alike(labels: set[str]) -> None:
    seen: dict[str, str] = {}
    for label in sorted(labels):
        if (other := seen.setdefault(label.casefold(), label)) != label:
            raise InputError(
                f"classes {other} and {label} differ only in case; merge them with --rename='{label}:{other}'"
            )
