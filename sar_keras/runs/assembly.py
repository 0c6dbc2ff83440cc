"""Builds the classifier that a recipe describes. The builders themselves take plain arguments."""

from dataclasses import replace
from pathlib import Path

import keras

from sar_keras.config.catalogue import LOSSES, InputScaling
from sar_keras.config.recipe import Recipe
from sar_keras.config.weights import weights_file, weights_run
from sar_keras.errors import InputError
from sar_keras.models import build_base, build_head, build_network, join_networks
from sar_keras.models.backbones.pretrained import build_backbone, input_scaling
from sar_keras.models.seeding import seed_weights
from sar_keras.models.transfer import copy_weights, scaling_of
from sar_keras.runs.description import RunDescription
from sar_keras.runs.engine import load_classifier
from sar_keras.runs.folder import RunFolder
from sar_keras.runs.trained_model import read_finished


def build_classifier(
    recipe: Recipe,
    shape: tuple[int, int, int],
    classes: int,
    weights: str | None = None,
    scaling: InputScaling | None = None,
) -> keras.Model:
    """Its networks see a chip as it is: training chooses their flips.

    `shape` is that of a prepared chip. `weights` and `scaling` replace those that the recipe names.
    """
    scaling = scaling or input_scaling(recipe.backbone, recipe.weights)
    frozen = replace(recipe, freeze_base=True, loss="cross_entropy")
    voters = {
        "network": [
            (replace(recipe, seed=seed), share)
            for seed, share in zip(recipe.member_seeds, recipe.members, strict=True)
        ],
        "probe": [(frozen, share) for share in recipe.probe_shares],
    }
    networks = [
        _build_voter(
            own,
            shape,
            share,
            classes,
            weights or recipe.weights,
            scaling,
            f"{kind}_{number}" if number else kind,
        )
        for kind, of_kind in voters.items()
        for number, (own, share) in enumerate(of_kind)
    ]
    return join_networks(networks)


def _build_voter(
    recipe: Recipe,
    shape: tuple[int, int, int],
    share: float,
    classes: int,
    weights: str,
    scaling: InputScaling,
    name: str,
) -> keras.Model:
    rows, columns = (max(round(share * side), recipe.min_side) for side in shape[:2])
    backbone = build_backbone(recipe.backbone, (rows, columns), weights, **recipe.backbone_options)
    if weights == "none":
        seed_weights(backbone, [recipe.seed, 0])
    base = build_base(
        backbone,
        scaling,
        shape,
        recipe.head == "ship",
        recipe.stages or 1,
    )
    # This also fixes the batch-norm statistics.
    base.trainable = not recipe.freeze_base
    loss = LOSSES[recipe.loss]
    head = build_head(
        base.output_shape,
        classes,
        recipe.head,
        recipe.dense_units,
        recipe.dropout,
        embedding_size=recipe.embedding_size * loss.projected,
        proxies={"none": 0, "one": 1, "many": recipe.proxies}[loss.proxies],
        detached=loss.detached,
    )
    seed_weights(head, [recipe.seed, 1])
    return build_network(base, head, name)


def starting_classifier(run: RunDescription, working_dir: Path, is_resumed: bool) -> keras.Model:
    """With the weights that the recipe names, unless a checkpoint is about to fill it."""
    recipe, sizes = run.recipe, (run.spec.shape, len(run.classes))
    if not (source := weights_run(recipe.weights, working_dir)):
        file = weights_file(recipe.weights)
        return build_classifier(
            recipe, *sizes, "none" if is_resumed else str(working_dir / file) if file else None
        )
    earlier, trained = read_finished(source), load_classifier(RunFolder(source))
    classifier = build_classifier(recipe, *sizes, "none", scaling_of(trained))
    try:
        copy_weights(trained, classifier, with_heads=earlier.classes == run.classes)
    except ValueError:
        flags = " ".join(f"--{name}={getattr(earlier.recipe, name)}" for name in ("backbone", "stem", "head"))
        raise InputError(f"{source}: its base network is another; pass {flags}") from None
    return classifier
