"""A finished study's accuracy on kinds of test chip: picked or not, and with weak or strong sidelobes.

python tools/compare_by_quality.py --study_dir=STUDY --data_dir=DIR [--pair=A:B,C:D]

`--pair` adds the mean difference of those pairs of variants, with its range over the splits.
"""

import argparse
from pathlib import Path

import numpy as np

from sar_keras.chips import read_chip
from sar_keras.sidelobe.picking import inspect_chip
from sar_keras.utils.tables import plain_columns, read_table

STRONG_QUANTILE = 2 / 3


def read_answers(study_dir: Path) -> dict[str, dict[str, dict[str, bool]]]:
    """Whether each test chip was right, by variant and split."""
    answers: dict[str, dict[str, dict[str, bool]]] = {}
    for path in sorted(study_dir.glob("runs/*/*/predictions.csv")):
        rows = read_table(path, plain_columns("path", "label", "true_label"))
        right = {row["path"]: row["label"] == row["true_label"] for _, row in rows}
        answers.setdefault(path.parts[-3], {})[path.parts[-2]] = right
    return answers


def kinds_of(names: set[str], data_dir: Path) -> dict[str, set[str]]:
    qualities = {name: one for name in names if (one := inspect_chip(read_chip(data_dir / name)))}
    limit = np.quantile([one.sidelobes for one in qualities.values()], STRONG_QUANTILE)
    picked = {name for name, one in qualities.items() if one.is_picked}
    strong = {name for name, one in qualities.items() if one.sidelobes > limit}
    return {
        "picked": picked,
        "not picked": names - picked,
        "weak sidelobes": names - strong,
        "strong": strong,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--study_dir", type=Path, required=True)
    parser.add_argument("--data_dir", type=Path, required=True)
    parser.add_argument("--pair", default="")
    given = parser.parse_args()
    answers = read_answers(given.study_dir)
    splits = sorted(set.intersection(*map(set, answers.values())))
    kinds = kinds_of(
        {name for split in splits for name in next(iter(answers.values()))[split]}, given.data_dir
    )

    def accuracy(variant: str, kind: set[str]) -> np.ndarray:
        rights = (answers[variant][split] for split in splits)
        return np.array([100 * np.mean([one[name] for name in kind & one.keys()]) for one in rights])

    rows = [
        ["variant", *(f"{name} ({len(kind)})" for name, kind in kinds.items())],
        ["---"] * (1 + len(kinds)),
    ]
    rows += [[name, *(f"{accuracy(name, kind).mean():.1f}" for kind in kinds.values())] for name in answers]
    if pairs := [pair.split(":") for pair in given.pair.split(",") if pair]:
        gains = (
            np.mean([accuracy(a, kind) - accuracy(b, kind) for a, b in pairs], axis=0)
            for kind in kinds.values()
        )
        rows.append(
            ["difference", *(f"{one.mean():+.1f} ({one.min():+.1f} to {one.max():+.1f})" for one in gains)]
        )
    for row in rows:
        print(f"| {' | '.join(row)} |")


if __name__ == "__main__":
    main()
