"""Pairs vessels with ships over a whole scene, and finds how certain each pair is."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import scipy

# Alternatives to a pair are sought among this many vessels round it. The others keep their ships.
NEIGHBOURHOOD = 40


@dataclass(frozen=True)
class Assignment:
    """Margins are natural logarithms of odds."""

    ships: np.ndarray  # for each vessel, its ship in the likeliest pairing, or -1
    margins: np.ndarray  # for each vessel: that pairing against the likeliest one without its pair
    dark_margins: np.ndarray  # for each ship: the likeliest pairing that leaves it dark against all others


def assign(
    vessels: np.ndarray, ships: np.ndarray, log_odds: np.ndarray, shape: tuple[int, int]
) -> Assignment:
    """Each candidate pair has its log odds against the vessel being unseen and the ship dark."""
    vessel_count, ship_count = shape
    best = _likeliest(vessels, ships, log_odds, shape)
    owners = {ship: vessel for vessel, ship in enumerate(best.tolist()) if ship >= 0}
    candidates: dict[int, dict[int, float]] = defaultdict(dict)
    claimants = defaultdict(list)
    for index in np.argsort(-log_odds, kind="stable").tolist():
        vessel, ship = int(vessels[index]), int(ships[index])
        candidates[vessel][ship] = float(log_odds[index])
        claimants[ship].append(vessel)

    def table_round(ship: int) -> tuple[np.ndarray, list[int]]:
        """The log odds of nearby vessels, by row, with the ships open to them. This ship is the first."""
        rows = list(dict.fromkeys([owners.get(ship, claimants[ship][0]), *claimants[ship]]))[:NEIGHBOURHOOD]
        for vessel in rows:  # which grows, from the nearest outward
            rivals = {other for wanted in candidates[vessel] for other in claimants[wanted]}
            rows += sorted(rivals.difference(rows))[: NEIGHBOURHOOD - len(rows)]
            if len(rows) == NEIGHBOURHOOD:
                break
        members = set(rows)
        columns = {ship: 0}
        cells = []
        for row, vessel in enumerate(rows):
            for wanted, value in candidates[vessel].items():
                if owners.get(wanted, vessel) in members:
                    cells.append((row, columns.setdefault(wanted, len(columns)), value))
        table = np.full((len(rows), len(columns)), -np.inf)
        at_rows, at_columns, values = zip(*cells, strict=True)
        table[at_rows, at_columns] = values
        return table, rows

    margins = np.zeros(vessel_count)
    dark_margins = np.full(ship_count, np.inf)
    for ship in claimants:
        table, rows = table_round(ship)
        total, if_dark = _best_total(table), _best_total(table[:, 1:])
        if ship in owners:
            table[0, 0] = -np.inf
            margins[rows[0]] = total - _best_total(table)
            dark_margins[ship] = if_dark - total
        else:
            dark_margins[ship] = if_dark - max(
                table[row, 0] + _best_total(np.delete(table[:, 1:], row, axis=0))
                for row in np.flatnonzero(np.isfinite(table[:, 0]))
            )
    return Assignment(best, margins, dark_margins)


def _likeliest(
    vessels: np.ndarray, ships: np.ndarray, log_odds: np.ndarray, shape: tuple[int, int]
) -> np.ndarray:
    vessel_count, ship_count = shape
    if not len(log_odds):
        return np.full(vessel_count, -1)
    # Each vessel also gets a ship of its own, which stands for none. No weight may be 0.
    own = np.arange(vessel_count)
    lift = 1 + np.abs(log_odds).max()
    weights = np.concatenate([log_odds, np.zeros(vessel_count)]) + lift
    pairs = np.concatenate([vessels, own]), np.concatenate([ships, ship_count + own])
    graph = scipy.sparse.csr_array(
        (weights, np.array(pairs, np.int32)), (vessel_count, ship_count + vessel_count)
    )
    best = scipy.sparse.csgraph.min_weight_full_bipartite_matching(graph, maximize=True)[1]
    return np.where(best < ship_count, best, -1)


def _best_total(log_odds: np.ndarray) -> float:
    gains = np.maximum(log_odds, 0)  # a pair at odds under 1 is better left apart
    return float(gains[scipy.optimize.linear_sum_assignment(gains, maximize=True)].sum())
