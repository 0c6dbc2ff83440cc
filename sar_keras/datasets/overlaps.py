"""Finds chips that share pixels, in time that grows about linearly with their number."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import scipy

from sar_keras.datasets.fingerprint import BITS, Fingerprint

KEY_BITS = 24
# Each landmark is compared with this many others of equal key, which bounds the work in a crowded bucket.
BUCKET_NEIGHBOURS = 3
# Unrelated speckle agrees in half of a landmark's bits, and the same speckle in nearly all. Two chips overlap
# if one landmark agrees very well, or if several agree fairly well.
AGREEMENT_OF_ONE = 0.92
AGREEMENT_OF_SEVERAL = 0.76
SEVERAL = 3
MAX_CHAIN = 6  # the most ships that overlapping chips may join into one group


@dataclass(frozen=True)
class Overlap:
    first: int
    second: int
    # neighbours: the crops share sea or a ship, but each is centred on a different ship.
    kind: Literal["copy", "same_ship", "neighbours", "polarisation"]


def find_overlaps(fingerprints: Sequence[Fingerprint]) -> list[Overlap]:
    overlaps = []
    originals: dict[str, int] = {}
    # A flipped copy has landmarks of its own, so a copy is skipped only if those are equal too.
    distinct: dict[tuple[str, bytes], int] = {}
    for index, chip in enumerate(fingerprints):
        if (original := originals.setdefault(chip.digest, index)) != index:
            overlaps.append(Overlap(original, index, "copy"))
        distinct.setdefault((chip.digest, chip.patterns.tobytes()), index)

    settled = set()
    for first, second, *shift in _candidates(fingerprints, list(distinct.values())).tolist():
        one = fingerprints[first]
        other = fingerprints[second]
        offset = np.array(shift)
        if (first, second) in settled or one.digest == other.digest or not _agree(one, other, offset):
            continue
        settled.add((first, second))
        side = min(one.side, other.side)
        ships_apart = np.hypot(*(one.centre + offset - other.centre))
        if not offset.any() and one.side == other.side:
            overlaps.append(Overlap(first, second, "copy"))
        elif min(ships_apart, np.hypot(*offset)) <= side / 8:
            overlaps.append(Overlap(first, second, "same_ship"))
        else:
            overlaps.append(Overlap(first, second, "neighbours"))
    return overlaps


def connect(count: int, links: Iterable[tuple[int, int]]) -> np.ndarray:
    """A number for each of `count` items, the same for those that a chain of links joins."""
    first, second = np.array(list(links), np.int64).reshape(-1, 2).T
    graph = scipy.sparse.coo_array((np.ones(len(first), bool), (first, second)), shape=(count, count))
    return scipy.sparse.csgraph.connected_components(graph, directed=False)[1]


def without_long_chains(count: int, overlaps: Sequence[Overlap]) -> list[Overlap]:
    """Drops the links between neighbours where they join so many ships that those could not be split."""
    ships = connect(
        count, [(overlap.first, overlap.second) for overlap in overlaps if overlap.kind != "neighbours"]
    )
    chains = connect(count, [(overlap.first, overlap.second) for overlap in overlaps])
    ships_in_chain = np.bincount(chains[np.unique(ships, return_index=True)[1]])
    return [
        overlap
        for overlap in overlaps
        if overlap.kind != "neighbours" or ships_in_chain[chains[overlap.first]] <= MAX_CHAIN
    ]


def _candidates(fingerprints: Sequence[Fingerprint], chosen: list[int]) -> np.ndarray:
    """Rows of (chip, later chip, row offset, column offset) for landmarks that are alike."""
    if not chosen:
        return np.empty((0, 4), np.int64)
    owners = np.repeat(chosen, [len(fingerprints[index].positions) for index in chosen])
    positions = np.concatenate([fingerprints[index].positions for index in chosen])
    patterns = np.concatenate([fingerprints[index].patterns for index in chosen])
    key_bytes = KEY_BITS // 8
    found = []
    for start in range(0, BITS // 8 - key_bytes + 1, key_bytes):
        keys = patterns[:, start : start + key_bytes] @ 256 ** np.arange(key_bytes)
        order = np.argsort(keys, kind="stable")
        for gap in range(1, BUCKET_NEIGHBOURS + 1):
            one, other = order[:-gap], order[gap:]
            equal = (keys[one] == keys[other]) & (owners[one] != owners[other])
            one = one[equal]
            other = other[equal]
            alike = _agreement(patterns[one], patterns[other]) >= AGREEMENT_OF_SEVERAL
            one = one[alike]
            other = other[alike]
            found.append(np.column_stack([owners[one], owners[other], positions[other] - positions[one]]))
    return np.unique(np.concatenate(found), axis=0)


def _agreement(patterns: np.ndarray, others: np.ndarray) -> np.ndarray:
    return 1 - np.bitwise_count(patterns ^ others).sum(axis=1) / BITS


def _agree(one: Fingerprint, other: Fingerprint, offset: np.ndarray) -> bool:
    mine, theirs = np.nonzero((one.positions[:, None] + offset == other.positions).all(axis=-1))
    agreement = _agreement(one.patterns[mine], other.patterns[theirs])
    return bool(agreement.max() >= AGREEMENT_OF_ONE or (agreement >= AGREEMENT_OF_SEVERAL).sum() >= SEVERAL)
