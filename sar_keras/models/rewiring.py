"""Other forms of a built model, for speed. The model itself, and so what is saved, stays plain Keras."""

from collections.abc import Callable, Iterator

import keras


def layers_within(model: keras.Model) -> Iterator[keras.Layer]:
    """Those of its nested models too, but not the models themselves."""
    for layer in model.layers:
        yield from layers_within(layer) if isinstance(layer, keras.Model) else [layer]


def backbone_of(base: keras.Model) -> keras.Model:
    return next(layer for layer in base.layers if isinstance(layer, keras.Model))


def rewire(model: keras.Model, replace: Callable[[keras.Layer], keras.Layer]) -> keras.Model:
    """The same graph with `replace(layer)` for each layer. A layer that is kept shares its weights."""
    return keras.models.clone_model(model, clone_function=replace, recursive=True)
