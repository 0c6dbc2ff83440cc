"""Twins: chips that show the same pixels or the same ship, and so must not straddle a split."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePosixPath

import scipy

from sar_keras.chips.names import cut_position
from sar_keras.datasets.fingerprint import Fingerprint
from sar_keras.datasets.overlaps import Overlap, find_overlaps
from sar_keras.datasets.related_files import link_exports, link_polarisations
from sar_keras.datasets.signature_search import match_view


def find_near_duplicates(
    prints: Sequence[Fingerprint], names: Sequence[str], labels: Sequence[str]
) -> list[Overlap]:
    """Enough links to join each set of twins: by landmarks, by signatures, and by names."""
    if not prints:
        return []
    twins, joined = find_overlaps(prints), scipy.cluster.hierarchy.DisjointSet(range(len(prints)))
    twins += [Overlap(*pair, "copy") for pair in link_exports(names, labels)]
    for twin in twins:
        if twin.kind != "neighbours":
            joined.merge(twin.first, twin.second)
    # The first view matches where the whole frames agree, and the second where only the ships do.
    twins += [Overlap(*pair, "copy") for pair in match_view([one.signature[0] for one in prints], joined)]
    twins += [
        Overlap(*pair, "same_ship") for pair in match_view([one.signature[1] for one in prints], joined)
    ]
    return twins + [Overlap(*pair, "polarisation") for pair in link_polarisations(names, labels)]


def as_neighbours_if_cut_apart(twin: Overlap, names: Sequence[str], prints: Sequence[Fingerprint]) -> Overlap:
    """Chips that `cut` took from two places in one scene are of two ships, however alike they look."""
    first, second = names[twin.first], names[twin.second]
    here, there = cut_position(first), cut_position(second)
    if not (here and there) or PurePosixPath(first).parent != PurePosixPath(second).parent:
        return twin
    side = prints[twin.first].ship[2]
    return replace(twin, kind="neighbours") if math.dist(here, there) > side / 8 else twin
