"""Near-duplicates: chips that show the same pixels or the same ship, and so must not straddle a split."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePosixPath

import scipy

from sar_keras.chips.names import cut_position
from sar_keras.datasets.fingerprint import Fingerprint
from sar_keras.datasets.overlaps import Overlap, find_overlaps
from sar_keras.datasets.related_files import link_exports, link_polarisations
from sar_keras.datasets.signature import SHIP_VIEW, WHOLE_CHIP_VIEW
from sar_keras.datasets.signature_search import match_view


def find_near_duplicates(
    fingerprints: Sequence[Fingerprint], names: Sequence[str], labels: Sequence[str]
) -> list[Overlap]:
    """Enough links to join each set of them: by landmarks, by signatures, and by file names."""
    if not fingerprints:
        return []
    links = find_overlaps(fingerprints)
    links += [Overlap(*pair, "copy") for pair in link_exports(names, labels)]

    joined = scipy.cluster.hierarchy.DisjointSet(range(len(fingerprints)))
    for link in links:
        if link.kind != "neighbours":
            joined.merge(link.first, link.second)
    whole_chips = [chip.signature[WHOLE_CHIP_VIEW] for chip in fingerprints]
    links += [Overlap(*pair, "copy") for pair in match_view(whole_chips, joined)]
    ships = [chip.signature[SHIP_VIEW] for chip in fingerprints]
    links += [Overlap(*pair, "same_ship") for pair in match_view(ships, joined)]

    return links + [Overlap(*pair, "polarisation") for pair in link_polarisations(names, labels)]


def as_neighbours_if_cut_apart(
    link: Overlap, names: Sequence[str], fingerprints: Sequence[Fingerprint]
) -> Overlap:
    """Chips that `cut` took from two places in one scene are of two ships, however alike they look."""
    first, second = names[link.first], names[link.second]
    here, there = cut_position(first), cut_position(second)
    if not (here and there) or PurePosixPath(first).parent != PurePosixPath(second).parent:
        return link
    is_apart = math.dist(here, there) > fingerprints[link.first].side / 8
    return replace(link, kind="neighbours") if is_apart else link
