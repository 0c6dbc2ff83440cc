"""Brings what earlier releases stored up to today's form as it is opened. The files are never rewritten.

No other module knows how the formats differ. To change what is stored, raise a number here and add a step.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from sar_keras.chips.speckle import LAGS
from sar_keras.config.recipe import Recipe
from sar_keras.config.settings import Settings, as_text
from sar_keras.datasets.signature import ANGLES, RINGS, VIEWS
from sar_keras.errors import InputError
from sar_keras.preparation import PreparationSpec
from sar_keras.preparation.planning import with_fixed_values
from sar_keras.preparation.voter_planning import SEED_STEP
from sar_keras.utils.storage import opened_arrays

RUN_FORMAT = 6
PREPARED_FORMAT = 4
# The defaults that have changed since run format 5 and format 3 of prepared.npz.
ONE_VIEW_DEFAULTS = {"probes": (1.0,), "voters": (), "flips": "both"}
Json = dict[str, Any]


@dataclass(frozen=True)
class Allowances:
    """What repeating a command must not hold against something that an earlier release wrote."""

    had_other_defaults: bool = False
    had_one_view: bool = False  # its defaults were `ONE_VIEW_DEFAULTS`
    had_other_split_rules: bool = False  # for finding near-duplicates and pixel spacings
    unwritten_files: tuple[str, ...] = ()

    def changed_flags(self, stored: Mapping[str, Any], now: Settings) -> list[str]:
        changed = now.changes_from(stored)
        if self.had_one_view and isinstance(now, Recipe):
            changed_by_then = with_one_view_defaults(now).changes_from(stored)
            changed = {name: value for name, value in changed.items() if name in changed_by_then}
        if not self.had_other_defaults:
            return list(changed)
        # A flag that is left at its default is no change. Nor is co, which was then the name of each.
        defaults = type(now)().to_dict()
        return [
            name
            for name, value in changed.items()
            if value != defaults[name] and {as_text(stored[name]), value} != {"co", "each"}
        ]


def with_one_view_defaults(recipe: Recipe) -> Recipe:
    """What the same flags meant to a release whose default was one network and a probe."""
    left_out: Json = {
        name: value
        for name, value in ONE_VIEW_DEFAULTS.items()
        if getattr(recipe, name) == getattr(Recipe, name)
    }
    return replace(recipe, **left_out)


def upgrade_run(stored: Json) -> tuple[Json, Allowances]:
    """The content of run.json."""
    version = stored["format_version"]
    if version < 4:
        stored = _run_to_format_4(stored)
    if version < 5:
        stored = stored | {"infers_scale": False}
    if version < 6:
        stored = _run_to_format_6(stored)
    first_written_in = {"suspect_labels.csv": 3, "review.html": 4}
    return stored, Allowances(
        had_other_defaults=version < 4,
        had_one_view=version < 6,
        had_other_split_rules=version < 5,
        unwritten_files=tuple(name for name, first in first_written_in.items() if version < first),
    )


def _run_to_format_4(stored: Json) -> Json:
    """Nothing was planned before format 4, and these settings had fixed values."""
    fixed = {"sea": "keep", "exponent": 1, "stages": 1, "merge_validation": 0, "flip_views": "all"}
    recipe = {"strip_width": 0, "members": [1.0], "probes": [1.0]} | stored["recipe"] | fixed
    if recipe["polarisation"] == "co":
        recipe["polarisation"] = "each"  # file names were not read
    if recipe["head"] != "ship":
        recipe["probes"] = [1.0]  # any other value was ignored, and is now refused
    added = {"recipe": recipe, "plan": {}, "split": recipe["group_by"], "grain": None, "measured": None}
    return {"enrolled": [], "corrections": []} | stored | added


def _run_to_format_6(stored: Json) -> Json:
    """Lists the voters, which followed from the recipe."""
    recipe = stored["recipe"] | {"voters": []}

    def voter(kind: str, number: int, size_share: float, settings: Json) -> Json:
        name = f"{kind}_{number}" if number else kind
        is_frozen = kind == "probe"
        return {
            "name": name,
            "kind": kind,
            "is_frozen": is_frozen,
            "size_share": size_share,
            "settings": settings,
        }

    voters = [
        voter("network", number, share, {"seed": (recipe["seed"] + number * SEED_STEP) % 2**30})
        for number, share in enumerate(recipe["members"])
    ]
    if recipe["head"] == "ship":
        frozen = {"loss": "cross_entropy", "freeze_base": True}
        voters += [voter("probe", number, share, frozen) for number, share in enumerate(recipe["probes"])]
    preparation = upgrade_preparation(stored["preparation"])
    return stored | {
        "recipe": recipe,
        "voters": voters,
        "preparation": preparation,
        "speckle_model": stored["grain"],
    }


def upgrade_preparation(stored: Json) -> Json:
    """A preparation that has a `version`, as all did before run format 6."""
    spec = dict(stored)
    spec["resamples_first"] = spec["retries_streaks"] = spec.pop("version") >= 3
    spec["speckle_side"] = spec.pop("grain_side", 8)
    spec["other_views"] = []
    return spec


def upgrade_classifier(classifier: Any) -> Any:
    """Formats 2 and 3 hold Keras's own antialiased resizing, which no converter knows."""
    from keras import layers

    from sar_keras.acceleration.graph_rewrite import rewrite
    from sar_keras.models.graph import layers_within
    from sar_keras.models.layers.resize import Resize

    replacements = {
        layer: Resize(layer.height, layer.width, name=layer.name)
        for layer in layers_within(classifier)
        if type(layer) is layers.Resizing and layer.antialias and layer.interpolation == "bilinear"
    }
    return rewrite(classifier, lambda _: replacements) if replacements else classifier


def is_earlier_checkpoint(path: Path) -> bool:
    """Those from before format 6 are not migrated: the run trains again."""
    # A missing or damaged one is for training to deal with.
    with suppress(FileNotFoundError, InputError), opened_arrays(path, remedy="") as stored:
        return "variable_0" in stored
    return False


def upgrade_seen_chips(stored: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Before format 4, seen_chips.npz held only fingerprints and MMSIs."""
    arrays = upgrade_fingerprints(stored)
    unknown = np.full(len(arrays["digests"]), "")
    arrays = {"names": unknown, "labels": unknown, "groups": unknown[:0]} | arrays
    if not len(arrays.get("scenes", ())):
        arrays["scenes"] = np.array([""])
    return arrays


def upgrade_fingerprints(stored: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Before format 4 they had no signatures. An empty signature matches nothing."""
    empty = np.zeros((2, len(stored["digests"]), VIEWS, RINGS, ANGLES // 8), np.uint8)
    names = [name for name in stored if not name.startswith("images")]  # prepared chips, which are large
    return {"signatures": empty} | {name: stored[name] for name in names}


def upgrade_prepared_index(index: Json) -> tuple[Json, Allowances]:
    """The index of a study's prepared.npz."""
    index = dict(index)
    version = index.pop("format_version")
    if version < 2:
        index = _prepared_to_format_2(index)
    if version < 3:
        index["infers_scale"] = False
    if version < 4:
        index["specs"] = [upgrade_preparation(spec) for spec in index["specs"]]
    return index, Allowances(had_other_defaults=version < 2, had_one_view=version < 4)


def _prepared_to_format_2(index: Json) -> Json:
    groups = [chip.pop("group") for chip in index["chips"]]
    index["identities"] = [{"mmsis": mmsis} for mmsis in index.pop("mmsis")]
    index["entries"] = [
        {
            "options": options | {"picked": False},
            "specs": [spec],
            "measured": None,
            "parts": parts,
            "groups": groups,
            "split_kind": options["group_by"],
        }
        for options, spec, parts in index.pop("plans")
    ]
    return index


def prepared_speckle(stored: Mapping[str, np.ndarray], number: int) -> np.ndarray:
    """Formats 2 and 3 of prepared.npz call the speckle statistics grains, and format 1 has none."""
    for name in (f"speckle_{number}", f"grains_{number}"):
        if name in stored:
            return stored[name]
    return np.zeros((len(stored[f"rows_{number}"]), len(LAGS)))


def plan_without_measurements(recipe: Recipe, spec: PreparationSpec) -> tuple[Recipe, PreparationSpec]:
    """In place of `plan_run`, for chips in format 1 of prepared.npz, which were prepared by `spec`."""
    recipe = replace(recipe, sea="keep", exponent=1.0)
    sizes = {"image_size": spec.image_size, "strip_width": spec.strip_width, "polarisation": "each"}
    return with_fixed_values(recipe.filled(sizes)), spec
