"""What is saved: one network, or several that vote."""

from collections.abc import Sequence
from typing import Any

import keras
from keras import layers

from sar_keras.models.graph import find_layer
from sar_keras.models.layers.flips import FLIP_LAYERS, MeanOverFlips, apply_flips
from sar_keras.utils.views import Panel, shape_holding


def join_networks(
    networks: Sequence[keras.Model],
    flip_views: str = "none",
    panels: Sequence[Panel] | None = None,
    flips: Sequence[str] | None = None,
) -> keras.Model:
    """Prepared chips to mean `probabilities`, a unit `embedding` and the heads' unscaled `features`.

    Args:
        networks: from `build_network`. Each has one vote.
        flip_views: what each sees of a chip: `all` its flips, the standard `one`, or `none` but the chip.
        panels: where each network's view lies in a prepared chip. By default, each sees the whole.
        flips: the flips that each network was trained with. By default, both.

    Example:
        classifier = join_networks([network, probe], flip_views="all")
    """
    panels = panels or [Panel(*network.input_shape[1:3]) for network in networks]
    flips = flips or ["both"] * len(networks)
    images = keras.Input((*shape_holding(panels), networks[0].input_shape[-1]), name="images")
    by_voter = [
        _outputs_of(network, _cut(images, panel), flip_views, own_flips)
        for network, panel, own_flips in zip(networks, panels, flips, strict=True)
    ]

    def joined(name: str) -> Any:
        parts = [outputs[name] for outputs in by_voter]
        return layers.Concatenate()(parts) if len(parts) > 1 else parts[0]

    results = {
        "probabilities": vote([outputs["probabilities"] for outputs in by_voter]),
        "embedding": layers.UnitNormalization()(joined("embedding")),
        "features": joined("features"),
    }
    return keras.Model(images, results, name="classifier")


def _cut(images: Any, panel: Panel) -> Any:
    _, rows, columns, _ = images.shape
    if (panel.rows, panel.columns) == (rows, columns):
        return images
    return layers.Cropping2D(((0, rows - panel.rows), (panel.left, columns - panel.right)))(images)


def _outputs_of(network: keras.Model, view: Any, flip_views: str, flips: str) -> dict[str, Any]:
    raw = network(apply_flips(view, flip_views, flips))
    outputs = {
        "probabilities": to_probabilities(raw["logits"]),
        "embedding": layers.UnitNormalization()(raw["embedding"]),
        "features": raw["embedding"],
    }
    if flip_views == "all" and flips != "none":
        return {name: MeanOverFlips(flips)(values) for name, values in outputs.items()}
    return outputs


def to_probabilities(logits: Any) -> Any:
    return layers.Softmax(dtype="float32")(logits)


def vote(probabilities: Sequence[Any]) -> Any:
    """The voters' mean, for arrays and for symbolic tensors."""
    return layers.Average()(list(probabilities)) if len(probabilities) > 1 else probabilities[0]


def flips_of(classifier: keras.Model) -> str:
    """Its `flip_views`: none, one or all."""
    return next((name for name, kind in FLIP_LAYERS.items() if find_layer(classifier, kind)), "none")
