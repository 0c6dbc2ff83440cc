"""Swaps layers for faster ones, and keeps the result only if it computes what the plain model does."""

from collections.abc import Callable, Mapping

import keras
import numpy as np
from keras import layers

from sar_keras.errors import first_line
from sar_keras.utils.console import say

TOLERANCE = 1e-3  # of the largest output
Replacements = Callable[[keras.Model], Mapping[keras.Layer, keras.Layer]]


def rewrite(model: keras.Model, replacements: Replacements) -> keras.Model:
    """The same graph, in which kept layers share their weights. Each nested model is rewritten on its own.

    Args:
        model: a functional model.
        replacements: gives new layers for those of a model's own layers that it recognises.
    """

    def replace(layer: keras.Layer) -> keras.Layer:
        is_graph = isinstance(layer, keras.Function)
        return rewrite(layer, replacements) if is_graph else chosen.get(layer, layer)

    try:
        chosen = replacements(model)
        rewritten = keras.models.clone_model(model, clone_function=replace)
        if not chosen or _agree(model, rewritten):
            return rewritten
        cause = "its faster form gives other outputs"
    except Exception as error:  # a user's own backbone may hold any layer, and still works as it is
        cause = first_line(error)
    say(f"{model.name} runs without its speed-ups: {cause}.")
    return model


def is_plain_convolution(layer: keras.Layer) -> bool:
    """Not a subclass, dilated, grouped, channels-first or in another precision."""
    return type(layer) is layers.Conv2D and (
        (layer.dilation_rate, layer.groups, layer.data_format, layer.compute_dtype)
        == ((1, 1), 1, "channels_last", "float32")
    )


def is_plain_batch_norm(layer: keras.Layer) -> bool:
    """Over the channels of a feature map."""
    return type(layer) is layers.BatchNormalization and len(layer.input.shape) == 4 and layer.axis in (-1, 3)


def _agree(plain: keras.Model, rewritten: keras.Model) -> bool:
    random = np.random.default_rng(0)
    inputs = keras.tree.map_structure(lambda tensor: random.random((2, *tensor.shape[1:]), "f"), plain.input)

    def outputs(model: keras.Model) -> np.ndarray:
        return np.concatenate([np.ravel(output) for output in keras.tree.flatten(model(inputs))])

    wanted = outputs(plain)
    return bool(np.abs(outputs(rewritten) - wanted).max() <= TOLERANCE * np.abs(wanted).max())
