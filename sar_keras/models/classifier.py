"""What is saved: one network, or several that vote."""

from collections.abc import Sequence
from typing import Any

import keras
from keras import layers

from sar_keras.models.graph import find_layer
from sar_keras.models.layers.flips import FLIP_LAYERS, MeanOverFlips, apply_flips
from sar_keras.utils.views import MAIN_VIEW, as_model_input


def join_networks(
    networks: Sequence[keras.Model], flips: str = "none", views: Sequence[str] | None = None
) -> keras.Model:
    """Prepared chips to mean `probabilities`, a unit `embedding` and the heads' unscaled `features`.

    Args:
        networks: from `build_network`. Each has one vote.
        flips: what each sees of a chip: `all` four flips, the standard `one`, or `none` but the chip itself.
        views: the name of the view that each network takes. By default, all take the main view.

    Example:
        classifier = join_networks([network, probe], flips="all")
    """
    voters = list(zip(networks, views or [MAIN_VIEW] * len(networks), strict=True))
    shapes = {view: network.input_shape[1:] for network, view in voters}
    inputs = {view: keras.Input(shape, name=view) for view, shape in shapes.items()}
    flipped = {view: apply_flips(images, flips) for view, images in inputs.items()}
    outputs = [network(flipped[view]) for network, view in voters]

    embeddings = [output["embedding"] for output in outputs]
    results = {"probabilities": vote([to_probabilities(output["logits"]) for output in outputs])}
    if len(networks) == 1:
        results["embedding"] = results["features"] = embeddings[0]
    else:
        results["embedding"] = layers.Concatenate()([layers.UnitNormalization()(own) for own in embeddings])
        results["features"] = layers.Concatenate()(embeddings)
    if flips == "all":
        results = {name: MeanOverFlips()(values) for name, values in results.items()}
    results["embedding"] = layers.UnitNormalization()(results["embedding"])
    return keras.Model(as_model_input(inputs), results, name="classifier")


def to_probabilities(logits: Any) -> Any:
    return layers.Softmax(dtype="float32")(logits)


def vote(probabilities: Sequence[Any]) -> Any:
    """The voters' mean, for arrays and for symbolic tensors."""
    return layers.Average()(list(probabilities)) if len(probabilities) > 1 else probabilities[0]


def flips_of(classifier: keras.Model) -> str:
    """As it was given to `join_networks`."""
    return next((name for name, kind in FLIP_LAYERS.items() if find_layer(classifier, kind)), "none")
