"""Draws of whole groups that keep each class's share.

scikit-learn's StratifiedGroupKFold would draw other chips than stored runs and studies hold. It can also
take every chip of a small class.
"""

import numpy as np

ATTEMPTS = 20


def hold_out(
    targets: np.ndarray,
    groups: np.ndarray,
    fraction: float,
    random: np.random.Generator,
    barred: np.ndarray | None = None,
) -> np.ndarray:
    """A mask of whole groups with about `fraction` of each class, and never the whole of a class.

    No group is taken that has a chip in the mask `barred`.
    """
    _, group_of_chip = np.unique(groups, return_inverse=True)
    _, class_of_chip = np.unique(targets, return_inverse=True)
    counts = np.zeros((group_of_chip.max() + 1, class_of_chip.max() + 1), np.int64)  # by group and class
    np.add.at(counts, (group_of_chip, class_of_chip), 1)
    totals = counts.sum(axis=0)
    wanted = np.maximum(np.floor(fraction * totals + 0.5), 1)

    best = np.zeros(len(counts), bool)
    best_merit = (0, False)
    for _ in range(ATTEMPTS):
        order = random.permutation(len(counts))
        if barred is not None:
            order = order[~np.isin(order, group_of_chip[barred])]
        taken = _take_groups(counts, order, wanted)
        held = counts[taken].sum(axis=0)
        # A large group can cover a class by taking most of it, which would leave little to train on.
        leaves_enough = bool((totals - held >= (totals - wanted) / 2).all())
        merit = (int(np.count_nonzero(held)), leaves_enough)
        if merit > best_merit:
            best, best_merit = taken, merit
        if best_merit == (len(totals), True):
            break
    return best[group_of_chip]


def cut_folds(targets: np.ndarray, groups: np.ndarray, folds: int, random: np.random.Generator) -> np.ndarray:
    """Each chip's fold, from 1. Each fold takes its share of what the earlier ones left."""
    numbers = np.full(len(targets), folds)
    for fold in range(1, folds):
        rest = np.flatnonzero(numbers == folds)
        taken = hold_out(targets[rest], groups[rest], 1 / (folds - fold + 1), random)
        numbers[rest[taken]] = fold
    return numbers


def _take_groups(counts: np.ndarray, order: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """A mask of groups: those that bring the class counts nearer to `wanted`, then any that add a class."""
    totals = counts.sum(axis=0)
    taken = np.zeros(len(counts), bool)
    held = np.zeros_like(totals)
    for adding_classes in (False, True):
        for group in order[~taken[order]]:
            grown = held + counts[group]
            if adding_classes:
                helps = np.count_nonzero(grown) > np.count_nonzero(held)
            else:
                helps = np.abs(grown - wanted).sum() < np.abs(held - wanted).sum()
            if helps and (grown < totals).all():
                taken[group] = True
                held = grown
    return taken
