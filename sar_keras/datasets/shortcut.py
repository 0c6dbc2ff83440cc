"""The shortcut test: can the label be told from the sea alone, or from the chip's size?"""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import scipy

# The corners, this share of each side, are taken as sea: sidelobes run along rows and columns and miss them.
CORNER = 0.22
FOLDS = 5
# The share of the way from chance to perfect, over all classes, that counts as a shortcut.
TELLING_SHARE = 0.4
# The same for one class against the rest, as an area under the ROC curve.
TELLING_AUC = 0.85
SIGNIFICANCE = 0.01


@dataclass(frozen=True)
class ShortcutTest:
    found: bool
    balanced_accuracy: float
    chance: float
    auc: dict[str, float]
    given_away: list[str]  # the classes that are told from the rest


def sea_features(amplitudes: np.ndarray) -> np.ndarray:
    """Level (first, as a logarithm), spread and grain of the chip's corners."""
    rows, columns = (max(2, round(side * CORNER)) for side in amplitudes.shape)
    bands = amplitudes[:rows], amplitudes[-rows:]
    sea = np.stack([corner for band in bands for corner in (band[:, :columns], band[:, -columns:])])
    lit = np.sort(sea[sea > 0]).astype(np.float64)
    if lit.size < 10:
        return np.array([np.log(float(amplitudes.max())) - 7, 0, 0, 1, 0, 0])
    # The brightest twentieth may be sidelobes or another ship.
    calm = lit[: int(0.95 * lit.size)]
    level = calm.mean()
    clipped = np.minimum(sea, calm[-1]) / level
    grain = [np.abs(np.diff(clipped, axis=axis)).mean() for axis in (1, 2)]
    return np.array([np.log(level), calm.std() / level, calm[-1] / level, 1 - lit.size / sea.size, *grain])


def run_shortcut_test(features: np.ndarray, labels: list[str], groups: np.ndarray) -> ShortcutTest | None:
    """Cross-validates a linear classifier on one chip a group. None where there are too few to tell."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import StratifiedKFold, cross_val_predict
    from sklearn.preprocessing import robust_scale

    one_a_group = np.unique(groups, return_index=True)[1]
    counts = Counter(labels[index] for index in one_a_group)
    chosen = [index for index in one_a_group if counts[labels[index]] >= FOLDS]
    classes, truth = np.unique([labels[index] for index in chosen], return_inverse=True)
    if len(classes) < 2:
        return None
    probabilities = cross_val_predict(
        LogisticRegression(class_weight="balanced", max_iter=1000),
        robust_scale(features[chosen]).clip(-5, 5),
        truth,
        cv=StratifiedKFold(FOLDS, shuffle=True, random_state=0),
        method="predict_proba",
    )
    auc, given_away = {}, []
    for index, name in enumerate(classes.tolist()):
        inside, outside = probabilities[truth == index, index], probabilities[truth != index, index]
        ranks = scipy.stats.mannwhitneyu(inside, outside, alternative="greater")
        auc[name] = float(ranks.statistic / (inside.size * outside.size))
        if auc[name] >= TELLING_AUC and ranks.pvalue < SIGNIFICANCE / len(classes):
            given_away.append(name)

    right, sizes, chance = probabilities.argmax(axis=1) == truth, np.bincount(truth), 1 / len(classes)
    balanced = float(np.mean(np.bincount(truth, right) / sizes))
    spread_by_chance = np.sqrt(chance * (1 - chance) * np.sum(1 / sizes)) / len(classes)
    needed = max(TELLING_SHARE * (1 - chance), scipy.stats.norm.isf(SIGNIFICANCE / 10) * spread_by_chance)
    return ShortcutTest(
        bool(given_away) or bool(balanced - chance >= needed), balanced, chance, auc, given_away
    )
