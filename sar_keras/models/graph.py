"""Finds the parts of a built or loaded model, by their type and place."""

from collections.abc import Iterator
from typing import TypeVar

import keras

Layer = TypeVar("Layer", bound=keras.Layer)


def layers_within(model: keras.Model) -> Iterator[keras.Layer]:
    """Those of its nested models too, but not the models themselves."""
    for layer in model.layers:
        yield from layers_within(layer) if isinstance(layer, keras.Model) else [layer]


def find_layer(model: keras.Model, kind: type[Layer]) -> Layer | None:
    """The first of the model's own layers that is of this type."""
    return next((layer for layer in model.layers if isinstance(layer, kind)), None)


def base_of(network: keras.Model) -> keras.Model:
    """`network` is from `build_network`, as it is for the next two."""
    base, _ = _nested_models(network)
    return base


def head_of(network: keras.Model) -> keras.Model:
    _, head = _nested_models(network)
    return head


def backbone_of(network: keras.Model) -> keras.Model:
    (backbone,) = _nested_models(base_of(network))
    return backbone


def _nested_models(model: keras.Model) -> list[keras.Model]:
    return [layer for layer in model.layers if isinstance(layer, keras.Model)]
