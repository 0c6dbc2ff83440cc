"""What is saved: one network, or several that vote."""

from collections.abc import Sequence

import keras
from keras import layers

from sar_keras.models.layers.flips import MeanOverFlips, StackFlips, StandardFlip

FLIP_LAYERS: dict[str, type[keras.Layer]] = {"one": StandardFlip, "all": StackFlips}


def join_networks(networks: Sequence[keras.Model], flips: str = "none") -> keras.Model:
    """Prepared chips to mean `probabilities`, a unit `embedding` and the heads' unscaled `features`.

    Args:
        networks: from `build_network`. Each has one vote.
        flips: what each sees of a chip: `all` four flips, the standard `one`, or `none` but the chip itself.

    Example:
        classifier = join_networks([network, probe], flips="all")
    """
    images = keras.Input(networks[0].input_shape[1:], name="images")
    views = images if flips == "none" else FLIP_LAYERS[flips]()(images)
    outputs = [network(views) for network in networks]
    votes = [layers.Softmax(dtype="float32")(one["logits"]) for one in outputs]
    embeddings = [one["embedding"] for one in outputs]
    results = {"probabilities": votes[0], "embedding": embeddings[0], "features": embeddings[0]}
    if len(networks) > 1:
        results = {
            "probabilities": layers.Average()(votes),
            "embedding": layers.Concatenate()([layers.UnitNormalization()(one) for one in embeddings]),
            "features": layers.Concatenate()(embeddings),
        }
    if flips == "all":
        results = {name: MeanOverFlips()(values) for name, values in results.items()}
    results["embedding"] = layers.UnitNormalization()(results["embedding"])
    return keras.Model(images, results, name="classifier")


def flips_of(classifier: keras.Model) -> str:
    """As it was given to `join_networks`."""
    kinds = set(map(type, classifier.layers))
    return next((name for name, kind in FLIP_LAYERS.items() if kind in kinds), "none")


def networks_of(classifier: keras.Model, kind: str = "") -> list[keras.Model]:
    """All, or those of one `kind`, `network` or `probe`, in the order that they were built."""
    found = [one for one in classifier.layers if isinstance(one, keras.Model) and one.name.startswith(kind)]
    return sorted(found, key=lambda one: (one.name.startswith("probe"), len(one.name), one.name))
