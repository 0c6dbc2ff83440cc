"""A backbone's stages. Each ends with the last feature map of its size, so any backbone has them."""

from typing import Any

import keras
from keras import layers

# Where the next stage starts at the same size, as a bottleneck does, a layer's name can mark each end.
STAGE_END = "_stage_end"


def without_last_stages(backbone: keras.Model, count: int) -> keras.Model:
    if not count:
        return backbone
    ends = _stage_ends(backbone)
    return keras.Model(backbone.input, ends[max(len(ends) - 1 - count, 0)], name=backbone.name)


def with_stage_outputs(backbone: keras.Model, count: int) -> keras.Model:
    """Above a `count` of 1, the result gives a list: the feature maps of that many last stages."""
    if count == 1:
        return backbone
    return keras.Model(backbone.input, _stage_ends(backbone)[-count:], name=backbone.name)


def _stage_ends(backbone: keras.Model) -> list[Any]:
    """From the finest to the coarsest."""
    if marked := [layer.output for layer in backbone.layers if layer.name.endswith(STAGE_END)]:
        return marked
    smallest = backbone.output_shape[1]
    last_by_rows = {}
    # Not `layers`, which lacks a residual sum that was written with +.
    for operation in backbone.operations:
        # A nested model's `output` belongs to its own graph, and padding only prepares the next layer.
        if isinstance(operation, keras.Model | layers.ZeroPadding2D):
            continue
        for output in keras.tree.flatten(operation.output):
            # Smaller maps are those of attention blocks, which pool to a single cell.
            if len(output.shape) == 4 and output.shape[1] >= smallest:
                last_by_rows[output.shape[1]] = output
    return [last_by_rows[rows] for rows in sorted(last_by_rows, reverse=True)]
