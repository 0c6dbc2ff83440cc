"""Lists a recipe's voters, and plans a view for each that asks for its own."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from sar_keras.config.catalogue import VOTERS
from sar_keras.config.recipe import Recipe
from sar_keras.config.recipe_groups import ViewSettings
from sar_keras.preparation.spec import PreparationSpec

# Between the seeds of a run's trained networks: far more than a study's repeats, whose seeds are 1 apart.
SEED_STEP = 1_000_003

# Fills in a recipe's open settings, and gives its preparation.
Planner = Callable[[Recipe], tuple[Recipe, PreparationSpec]]


@dataclass(frozen=True)
class VoterPlan:
    """One of a run's voters, as run.json stores it."""

    name: str  # of its network in model.keras
    kind: str  # a key of `VOTERS`
    is_frozen: bool = False  # as in `VoterKind`
    size_share: float = 1.0  # its backbone's input, as a share of its view's size
    view: int = 0  # an index into the preparation's `views`
    settings: dict[str, Any] = field(default_factory=dict)  # those that differ from the run's recipe


def plan_voters(asked: Recipe, planner: Planner) -> tuple[Recipe, PreparationSpec, list[VoterPlan]]:
    """The recipe with nothing left open, its preparation with every voter's view, and the voters."""
    recipe, main_view = planner(asked)
    views = [main_view]
    voters: list[VoterPlan] = []
    for kind_name, size_share in _kinds_and_sizes(recipe):
        kind = VOTERS[kind_name]
        if ViewSettings.given_in(kind.settings):
            own_recipe, view = planner(replace(asked, **kind.settings))
        else:
            own_recipe = replace(recipe, **kind.settings)
            view = main_view
        if view not in views:
            views.append(view)

        # The voters go through their epochs together.
        own_recipe = replace(own_recipe, epochs=recipe.epochs)
        if not kind.is_frozen:
            trained_before = sum(not voter.is_frozen for voter in voters)
            own_recipe = replace(own_recipe, seed=(recipe.seed + trained_before * SEED_STEP) % 2**30)

        number = Counter(voter.kind for voter in voters)[kind_name]
        voters.append(
            VoterPlan(
                name=f"{kind_name}_{number}" if number else kind_name,
                kind=kind_name,
                is_frozen=kind.is_frozen,
                size_share=size_share,
                view=views.index(view),
                settings=own_recipe.changes_from(recipe.to_dict()),
            )
        )
    return recipe, replace(main_view, other_views=tuple(views[1:])), voters


def _kinds_and_sizes(recipe: Recipe) -> list[tuple[str, float]]:
    return [
        *(("network", share) for share in recipe.members),
        *(("probe", share) for share in recipe.used_probes),
        *((name, 1.0) for name in recipe.used_voters),
    ]
