"""The shortcut test: can the label be told from the sea alone, or from the chip's size?"""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import scipy

from sar_keras.errors import name_some

# The corners, this share of each side, are taken as sea: sidelobes run along rows and columns and miss them.
CORNER = 0.22
FOLDS = 5
# A balanced accuracy this far from chance towards perfect counts as a shortcut.
SHORTCUT_SHARE = 0.4
# So does this area under the ROC curve, for one class against the rest.
SHORTCUT_AUC = 0.85
SIGNIFICANCE = 0.01


@dataclass(frozen=True)
class ShortcutTest:
    found: bool
    balanced_accuracy: float
    chance: float
    auc: dict[str, float]
    given_away: list[str]  # the classes that can be told from the rest

    def describe(self) -> str:
        return (
            f"gives away {name_some(self.given_away) or 'the label'} ({self.balanced_accuracy:.0%} balanced "
            f"accuracy, against {self.chance:.0%} by chance)"
        )


def sea_features(amplitudes: np.ndarray) -> np.ndarray:
    """Of the chip's corners: the log of their level first, then their spread, black share and roughness."""
    rows, columns = (max(2, round(side * CORNER)) for side in amplitudes.shape)
    bands = amplitudes[:rows], amplitudes[-rows:]
    sea = np.stack([corner for band in bands for corner in (band[:, :columns], band[:, -columns:])])
    values = np.sort(sea[sea > 0]).astype(np.float64)
    if values.size < 10:
        return np.array([np.log(float(amplitudes.max())) - 7, 0, 0, 1, 0, 0])
    # The brightest twentieth may be sidelobes or another ship.
    plain_sea = values[: int(0.95 * values.size)]
    level = plain_sea.mean()
    clipped = np.minimum(sea, plain_sea[-1]) / level
    roughness = [np.abs(np.diff(clipped, axis=axis)).mean() for axis in (1, 2)]
    return np.array(
        [
            np.log(level),
            plain_sea.std() / level,
            plain_sea[-1] / level,
            1 - values.size / sea.size,
            *roughness,
        ]
    )


def run_shortcut_test(features: np.ndarray, labels: list[str], groups: np.ndarray) -> ShortcutTest | None:
    """Cross-validates a linear classifier on one chip per group. None where there are too few to tell."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import StratifiedKFold, cross_val_predict
    from sklearn.preprocessing import robust_scale

    first_of_group = np.unique(groups, return_index=True)[1]
    counts = Counter(labels[index] for index in first_of_group)
    chosen = [index for index in first_of_group if counts[labels[index]] >= FOLDS]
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
    auc = {}
    given_away = []
    for index, name in enumerate(classes.tolist()):
        inside, outside = probabilities[truth == index, index], probabilities[truth != index, index]
        ranks = scipy.stats.mannwhitneyu(inside, outside, alternative="greater")
        auc[name] = float(ranks.statistic / (inside.size * outside.size))
        if auc[name] >= SHORTCUT_AUC and ranks.pvalue < SIGNIFICANCE / len(classes):
            given_away.append(name)

    right = probabilities.argmax(axis=1) == truth
    sizes = np.bincount(truth)
    chance = 1 / len(classes)
    balanced = float(np.mean(np.bincount(truth, right) / sizes))
    spread_by_chance = np.sqrt(chance * (1 - chance) * np.sum(1 / sizes)) / len(classes)
    needed = max(SHORTCUT_SHARE * (1 - chance), scipy.stats.norm.isf(SIGNIFICANCE / 10) * spread_by_chance)
    return ShortcutTest(
        bool(given_away) or bool(balanced - chance >= needed), balanced, chance, auc, given_away
    )
