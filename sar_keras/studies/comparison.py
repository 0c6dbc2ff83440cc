"""A study's statistics: each variant over its splits, and each pair on the splits that they share."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from sar_keras.config.study_plan import Variant
from sar_keras.evaluation.significance import contingency, corrected_t, holm, mcnemar, mean_interval
from sar_keras.studies.results import Results, RunResult

LEVEL = 0.05


@dataclass(frozen=True)
class Summary:
    variant: Variant
    runs: dict[str, RunResult]  # the finished ones, by split; at least one

    def values(self, metric: str) -> list[float]:
        return [result.metrics[metric] for result in self.runs.values() if result.metrics[metric] is not None]

    def mean(self, metric: str) -> float | None:
        return float(np.mean(values)) if (values := self.values(metric)) else None

    def std(self, metric: str) -> float | None:
        return float(np.std(values, ddof=1)) if len(values := self.values(metric)) > 1 else None

    @property
    def interval(self) -> tuple[float, float]:
        tested = set().union(*(result.right for result in self.runs.values()))
        return mean_interval(self.values("accuracy"), _test_to_train(self.runs.values()), len(tested))


@dataclass(frozen=True)
class AcrossSplits:
    first: str
    second: str
    differences: list[float]  # in accuracy, one for each split
    half_width: float | None
    p: float | None  # None where the differences have no spread
    adjusted_p: float | None

    @property
    def difference(self) -> float:
        return float(np.mean(self.differences))

    @property
    def interval(self) -> tuple[float, float] | None:
        if not self.half_width:
            return None
        return self.difference - self.half_width, self.difference + self.half_width

    @property
    def verdict(self) -> str:
        if self.adjusted_p is None:
            return "cannot be tested"
        if self.adjusted_p >= LEVEL:
            return "no difference shown"
        return f"{self.first if self.difference > 0 else self.second} is better"


@dataclass(frozen=True)
class WithinSplit:
    first: str
    second: str
    split: str
    table: np.ndarray  # as from `contingency`
    p: float
    adjusted_p: float


def summarise_variants(results: Results) -> list[Summary]:
    every = (Summary(variant, results.finished(variant.name)) for variant in results.study.variants)
    return [summary for summary in every if summary.runs]


def compare_across_splits(results: Results) -> list[AcrossSplits]:
    tests = []
    for (first, second), shared in _paired(results).items():
        differences = [ours.metrics["accuracy"] - theirs.metrics["accuracy"] for ours, theirs in shared]
        test_to_train = _test_to_train([ours for ours, _ in shared])
        p, half_width = corrected_t(differences, test_to_train) or (None, None)
        tests.append(AcrossSplits(first, second, differences, half_width, p, adjusted_p=None))
    # A pair that cannot be tested still counts in the adjustment.
    adjusted = holm([1.0 if test.p is None else test.p for test in tests])
    return [
        test if test.p is None else replace(test, adjusted_p=p)
        for test, p in zip(tests, adjusted, strict=True)
    ]


def compare_within_splits(results: Results) -> list[WithinSplit]:
    tables = []
    for (first, second), shared in _paired(results).items():
        for result, other in shared:
            right = np.array([(result.right[chip], other.right[chip]) for chip in result.right])
            tables.append((first, second, result.run.split, contingency(*right.T)))
    p_values = [mcnemar(table) for *_, table in tables]
    return [
        WithinSplit(*test, p, adjusted)
        for test, p, adjusted in zip(tables, p_values, holm(p_values), strict=True)
    ]


def _paired(results: Results) -> dict[tuple[str, str], list[tuple[RunResult, RunResult]]]:
    """For each pair of variants, their runs on the splits that both have finished."""
    finished = {name: results.finished(name) for name in results.study.names}
    paired = {}
    for first, second in results.study.pairs:
        splits = [split for split in finished[first] if split in finished[second]]
        if splits:
            paired[first, second] = [(finished[first][split], finished[second][split]) for split in splits]
    return paired


def _test_to_train(runs: Collection[RunResult]) -> float:
    return sum(len(result.right) for result in runs) / sum(result.seen_chips for result in runs)
