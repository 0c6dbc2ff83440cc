"""Reads each chip of a dataset once, and keeps the few facts that audits and splits need."""

import hashlib
from collections.abc import Container, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from sar_keras.chips.look import Look
from sar_keras.chips.reading import load_chip
from sar_keras.chips.records import ChipRecord, Spacing
from sar_keras.config.options import DataOptions
from sar_keras.datasets.classes import select_classes
from sar_keras.datasets.fingerprint import Fingerprint, fingerprint
from sar_keras.datasets.layouts import list_dataset
from sar_keras.datasets.layouts.identities import is_numbered, plain_group
from sar_keras.datasets.listing import Listing
from sar_keras.datasets.near_duplicates import as_neighbours_if_cut_apart, find_near_duplicates
from sar_keras.datasets.overlaps import Overlap, connect, without_long_chains
from sar_keras.datasets.related_files import is_numbered_file
from sar_keras.datasets.same_dataset import holds_chips
from sar_keras.datasets.seen import NOTHING_SEEN, SeenChips
from sar_keras.datasets.shortcut import sea_features
from sar_keras.errors import ChipError, InputError, MissingBandError, name_some, naming_memory_errors
from sar_keras.utils.console import progress
from sar_keras.utils.parallel import map_in_threads


@dataclass(frozen=True)
class SurveyedChip:
    record: ChipRecord
    shape: tuple[int, int]
    bands: int  # that are read
    stored_as: str
    spacing: Spacing | None
    checksum: str  # changes with any amplitude
    fingerprint: Fingerprint
    sea: np.ndarray  # from `sea_features`
    is_binary: bool
    is_simulated: bool
    polarisations: list[str]  # as in `Chip`
    scene_flags: dict[str, str] | None  # as in `Chip`
    look: Look | None
    box_side: int  # as in `Provenance`


@dataclass(frozen=True)
class Survey:
    data_dir: Path
    layout: str
    chips: list[SurveyedChip]
    unreadable: dict[str, ChipError]  # by the chip's name
    overlaps: list[Overlap]
    notes: list[str]
    duplicates_of_seen: list[int]  # the chips that share pixels, a name, a vessel or a group with a seen one
    corrections: list[dict[str, str]]
    earlier: SeenChips  # what the model has seen already

    @property
    def is_simulated(self) -> bool:
        return any(chip.is_simulated for chip in self.chips)

    @property
    def labels(self) -> list[str]:
        return [chip.record.label for chip in self.chips]

    def groups(
        self, by_vessel: bool = True, by_scene: bool = False, without: Container[int] = ()
    ) -> np.ndarray:
        """A number for each chip, shared by those that must stay on one side.

        The chips whose indices are in `without` are linked to no other.
        """
        links = [(overlap.first, overlap.second) for overlap in self.overlaps] if by_vessel else []
        first_with: dict[tuple[str, str], int] = {}
        links = [link for link in links if link[0] not in without and link[1] not in without]
        for index, chip in enumerate(self.chips):
            if index in without:
                continue
            keys = [("scene", chip.record.scene)] if by_scene else []
            if by_vessel:
                keys += [("group", chip.record.group), *(("mmsi", mmsi) for mmsi in chip.record.mmsis)]
            links += [(first_with.setdefault(key, index), index) for key in keys if key[1]]
        return connect(len(self.chips), links)

    def seen(self) -> np.ndarray:
        """A mask of the chips that the model has seen, or whose group it has."""
        groups = self.groups()
        return np.isin(groups, groups[self.duplicates_of_seen])

    def as_seen(self, indices: Iterable[int]) -> SeenChips:
        chips = [self.chips[index] for index in indices]
        return SeenChips.of([chip.record for chip in chips], [chip.fingerprint for chip in chips])

    def require_readable(self, skip_unreadable: bool) -> None:
        if self.unreadable and not (skip_unreadable and self.chips):
            first, *others = self.unreadable.values()
            more = f"{len(others)} more file(s) fail too; " if others else ""
            raise InputError(
                f"{first} ({more}--skip_unreadable continues without)" if self.chips else str(first)
            )


def survey_dataset(data_dir: Path, options: DataOptions) -> Survey:
    return survey_listing(data_dir, select_classes(list_dataset(data_dir, options), options), options)


def survey_listing(
    data_dir: Path, listing: Listing, options: DataOptions, seen: SeenChips = NOTHING_SEEN
) -> Survey:
    """`seen` are the chips that shaped a model. Their near-duplicates in the listing are found too."""
    outcomes = map_in_threads(lambda record: _survey_chip(record, options), listing.records)
    chips = []
    unreadable = {}
    notes = list(listing.notes)
    for record, outcome in zip(progress(listing.records, "Reading"), outcomes, strict=True):
        if isinstance(outcome, ChipError):
            unreadable[record.name] = outcome
        else:
            chips.append(outcome)
    lacking = [name for name, error in unreadable.items() if isinstance(error, MissingBandError)]
    if chips and lacking:
        unreadable = {
            name: error for name, error in unreadable.items() if not isinstance(error, MissingBandError)
        }
        notes.append(f"Left out {len(lacking)} chip(s) that lack a band: {name_some(lacking, 4)}.")
    if len({chip.bands for chip in chips}) > 1 and options.polarisation != "auto":
        raise InputError(f"{data_dir}: only some chips have two bands; choose with --band or --polarisation")
    if len({chip.bands for chip in chips}) > 1:
        note = "Only some chips have two polarisations, so one is read of each; or pass --polarisation=both."
        one_band = replace(options, polarisation="each")
        return survey_listing(data_dir, replace(listing, notes=[*listing.notes, note]), one_band, seen)
    masks = [chip.record.name for chip in chips if chip.is_binary]
    if 0 < len(masks) < len(chips):
        chips = [chip for chip in chips if not chip.is_binary]
        notes.append(f"Left out {len(masks)} masks, which have only two values: {name_some(masks, 4)}.")

    # Every dataset may have a group 3 and a chip 001, so numbers match only within the one that was seen.
    is_same_dataset = holds_chips(data_dir, dict(zip(seen.names, seen.fingerprints, strict=True)), options)
    overlaps, duplicates_of_seen = _find_overlaps(chips, seen, is_same_dataset, notes)
    duplicates_of_seen += _of_seen_vessels([chip.record for chip in chips], seen, is_same_dataset, notes)
    return Survey(
        data_dir,
        listing.layout,
        chips,
        unreadable,
        overlaps,
        notes,
        duplicates_of_seen,
        listing.corrections,
        seen,
    )


def _find_overlaps(
    chips: list[SurveyedChip], seen: SeenChips, is_same_dataset: bool, notes: list[str]
) -> tuple[list[Overlap], list[int]]:
    """The overlaps among the chips, and the indices of the chips that are linked to a seen one."""
    count = len(chips)
    fingerprints = [chip.fingerprint for chip in chips] + seen.fingerprints
    names = [chip.record.name for chip in chips]
    seen_names = [name if is_same_dataset or not is_numbered_file(name) else "" for name in seen.names]
    labels = [chip.record.label for chip in chips] + seen.labels
    # The prefix keeps the seen chips' folders apart from this dataset's.
    found = find_near_duplicates(fingerprints, names + [f"/seen/{name}" for name in seen_names], labels)
    names += seen.names
    links = without_long_chains(
        len(fingerprints), [as_neighbours_if_cut_apart(overlap, names, fingerprints) for overlap in found]
    )
    if len(links) < len(found):
        notes.append(
            "Many chips overlap their neighbours, as in an anchorage. Each is centred on a ship of its own, "
            "so they are split by ship, and share some sea."
        )
    sets = connect(len(fingerprints), [(link.first, link.second) for link in links])
    linked_to_seen = np.flatnonzero(np.isin(sets[:count], sets[count:])).tolist()
    return [link for link in links if link.second < count], linked_to_seen


def _of_seen_vessels(
    records: list[ChipRecord], seen: SeenChips, is_same_dataset: bool, notes: list[str]
) -> list[int]:
    mmsis = set(seen.mmsis)
    groups = set(map(plain_group, seen.groups)) - {""}
    numbered = set() if is_same_dataset else set(filter(is_numbered, groups))
    if unmatched := sum(record.group in numbered for record in records):
        notes.append(
            f"{unmatched} chip(s) have group numbers that the run knows from another dataset, "
            "and count as new. To match vessels across datasets, give their MMSI, IMO number or name."
        )
    groups -= numbered
    return [
        index
        for index, record in enumerate(records)
        if record.group in groups or mmsis.intersection(record.mmsis)
    ]


def _survey_chip(record: ChipRecord, options: DataOptions) -> SurveyedChip | ChipError:
    with naming_memory_errors(record.path):
        try:
            chip = load_chip(record, options)
        except ChipError as error:
            return error.with_traceback(None)
        amplitudes = chip.amplitudes
        height, width, bands = chip.raster.pixels.shape
        stored_as = f"{chip.raster.format} {chip.raster.pixels.dtype.name}"
        if bands > 1:
            stored_as += f", {bands} bands"
        return SurveyedChip(
            record=record,
            shape=(height, width),
            bands=chip.bands.shape[-1],
            stored_as=stored_as,
            spacing=chip.spacing,
            checksum=hashlib.sha256(chip.bands.tobytes()).hexdigest()[:32],
            fingerprint=fingerprint(amplitudes),
            sea=sea_features(amplitudes),
            is_binary=bool(((amplitudes == amplitudes.min()) | (amplitudes == amplitudes.max())).all()),
            is_simulated=chip.raster.provenance.is_simulated,
            polarisations=chip.polarisations,
            scene_flags=chip.scene_flags,
            look=chip.look,
            box_side=chip.raster.provenance.box_side,
        )
