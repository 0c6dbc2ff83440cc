"""From a feature map to an embedding and logits."""

from typing import Any

import keras
from keras import layers

from sar_keras.models.layers.proxy_head import ProxyHead
from sar_keras.models.layers.ship_pooling import ShipPooling


def build_head(
    feature_shape: Any,
    classes: int,
    pooling: str = "ship",
    dense_units: int = 32,
    dropout: float = 0.5,
    embedding_size: int = 0,
    proxies: int = 0,
    detached: bool = False,
) -> keras.Model:
    """A model whose outputs include `embedding` and `logits`.

    Args:
        feature_shape: the base's output shape, or under ship pooling a list of them.
        classes: how many there are.
        pooling: `ship`, which weights by energy; `pooled`, a plain mean; or `dense`, paper 2's.
        dense_units: the width of the dense head.
        dropout: before the last dense layer of a `dense` or `ship` head.
        embedding_size: above 0, the features are projected to a unit embedding of this length.
        proxies: above 0, logits come from this many proxies per class instead of a dense layer.
        detached: stops the proxies' gradient short of the embedding.

    Example:
        head = build_head(base.output_shape, 5, "pooled", embedding_size=64, proxies=10)
    """
    has_stages = isinstance(feature_shape, list)
    maps = [keras.Input(batch_shape=shape) for shape in (feature_shape if has_stages else [feature_shape])]
    features = maps if has_stages else maps[0]
    if pooling == "dense":
        embedding = layers.Dense(dense_units, activation="relu")(layers.Flatten()(features))
        last = layers.Dropout(dropout)(embedding)
    elif pooling == "ship":
        standardise = layers.BatchNormalization(momentum=0.9, epsilon=1e-5, center=False, scale=False)
        pooled = [ShipPooling()(stage) for stage in maps]
        embedding = last = standardise(layers.Concatenate()(pooled) if has_stages else pooled[0])
    else:
        embedding = last = layers.GlobalAveragePooling2D()(features)
    if embedding_size:
        last = layers.Dense(embedding_size)(last)
        embedding = layers.UnitNormalization(dtype="float32")(last)
    if proxies:
        outputs = ProxyHead(classes, proxies, detached=detached, name="proxy_head")(embedding)
    else:
        if pooling == "ship" and dropout:
            last = layers.Dropout(dropout)(last)
        # On standardised features a random start gives large logits, which a short run does not unlearn.
        start = "zeros" if pooling == "ship" else "glorot_uniform"
        outputs = {"logits": layers.Dense(classes, kernel_initializer=start, dtype="float32")(last)}
    return keras.Model(features, outputs | {"embedding": embedding}, name="head")
