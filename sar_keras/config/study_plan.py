"""Everything that decides a study. Like `recipe.py`, it is light to import."""

import itertools
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from sar_keras.config.options import DeviceOptions, SplitOptions
from sar_keras.config.recipe import Recipe
from sar_keras.config.settings import Settings, setting
from sar_keras.errors import InputError, name_some

MAX_RUNS = 10_000


@dataclass(frozen=True, kw_only=True)
class StudyOptions(Settings):
    TITLE = "The study"

    repeats: int = setting(
        5,
        "How many splits to draw, with seeds from --seed up. With --folds, each repeat has all the folds.",
        1,
    )
    compare: tuple[str, ...] = setting((), "The pairs of variants to test, as A:B,A:C. Empty: every pair.")
    only: tuple[str, ...] = setting(
        (), "Train only these variants now. The tables still show the others' finished runs."
    )


@dataclass(frozen=True, kw_only=True)
class VariantOptions(Settings):
    TITLE = "The study"

    paper_accuracy: float | None = setting(
        None, "A published accuracy, in percent, to show in the table.", 0, 100
    )


@dataclass(frozen=True, kw_only=True)
class Execution(DeviceOptions):
    """How a study's runs are carried out. None of this is part of their recipes."""

    workers: int = setting(1, "How many runs to train at once on this machine.", 1, 1024)
    scheduler: str = setting("", "A Dask scheduler's address. Its workers must see --study_dir.")
    export: bool = setting(True, "Give each run a saved_model/, finished runs included.")
    prepare_only: bool = setting(False, "Stop once prepared.npz is written, to train on another machine.")


@dataclass(frozen=True)
class Variant:
    name: str
    recipe: Recipe
    paper_accuracy: float | None = None  # in percent


@dataclass(frozen=True)
class PlannedRun:
    variant: str
    recipe: Recipe

    @property
    def split(self) -> str:
        return f"seed{self.recipe.seed}" + (f"_fold{self.recipe.fold}" if self.recipe.folds else "")

    @property
    def path(self) -> Path:
        """Within the study's folder."""
        return Path("runs", self.variant, self.split)


@dataclass(frozen=True, kw_only=True)
class Study:
    variants: list[Variant]
    options: StudyOptions = StudyOptions()

    def __post_init__(self) -> None:
        self._check_names()
        first = self.variants[0]
        shared = SplitOptions.pick(first.recipe.to_dict()).to_dict()
        del shared["validation_fraction"]  # it does not change the test chips
        for variant in self.variants:
            if differing := [f"--{name}" for name in shared if getattr(variant.recipe, name) != shared[name]]:
                raise InputError(
                    f"variants {first.name} and {variant.name} differ in {name_some(differing)}, but need "
                    "the same splits; give that once for all, after the study's --flagfile"
                )
        if first.recipe.split_from:
            raise InputError("a study draws its own splits; leave out --split_from")
        if first.recipe.simulate:
            raise InputError("a study cannot --simulate; pass a demo run's simulated_chips as --data_dir")
        if len(self.variants) * self.options.repeats * max(first.recipe.folds, 1) > MAX_RUNS:
            raise InputError(f"a study is limited to {MAX_RUNS} runs; lower --repeats")

    @classmethod
    def from_flags(cls, given: Mapping[str, Any]) -> Self:
        variants = []
        for name, flags in (given["variants"] or {"default": given}).items():
            try:
                variants.append(Variant(name, Recipe.pick(flags), VariantOptions.pick(flags).paper_accuracy))
            except InputError as error:
                raise InputError(f"variant {name}: {error}") from None
        return cls(variants=variants, options=StudyOptions.pick(given))

    @property
    def names(self) -> list[str]:
        return [variant.name for variant in self.variants]

    @property
    def pairs(self) -> list[tuple[str, str]]:
        """Differences are the first minus the second."""
        stated = []
        for pair in self.options.compare:
            first, _, second = pair.partition(":")
            stated.append((first.strip(), second.strip()))
        every = [(later, earlier) for earlier, later in itertools.combinations(self.names, 2)]
        return list(dict.fromkeys(stated)) or every

    def runs(self) -> list[PlannedRun]:
        """Split by split, so that a study that is cut short can still compare its variants."""
        first = self.variants[0].recipe
        return [
            PlannedRun(variant.name, replace(variant.recipe, seed=seed, fold=fold))
            for seed in range(first.seed, first.seed + self.options.repeats)
            for fold in range(1, max(first.folds, 1) + 1)
            for variant in self.variants
        ]

    def selects(self, run: PlannedRun) -> bool:
        return run.variant in (self.options.only or self.names)

    def _check_names(self) -> None:
        if not self.variants:
            raise InputError("the study has no variant; give it one or more")
        for name in self.names:
            # It becomes a folder's name, on file systems that may ignore case.
            if not re.fullmatch(r"\w([\w.+-]{0,62}[\w+])?", name):
                raise InputError(f"--variant takes a name of letters, digits and _ . + -; got {name!r}")
            if sum(other.casefold() == name.casefold() for other in self.names) > 1:
                raise InputError(f"two variants are named {name}; rename one")
        for flag, named in (("only", self.options.only), ("compare", itertools.chain(*self.pairs))):
            if unknown := [repr(name) for name in named if name not in self.names]:
                raise InputError(f"--{flag} names no variant {unknown[0]}; there are {name_some(self.names)}")
