from typing import Any

import keras
from keras import ops


@keras.saving.register_keras_serializable("sar_keras")
class FisherLoss(keras.losses.Loss):
    """`FisherLoss()(labels, embeddings)`: a batch's scatter within classes over that between them.

    A batch of one class gives 0.
    """

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs | {"dtype": "float32"})

    def call(self, labels: Any, embeddings: Any) -> Any:
        unit = ops.normalize(embeddings, axis=-1, epsilon=1e-12)
        labels = ops.reshape(labels, (-1,))
        same = ops.cast(ops.equal(labels[:, None], labels[None, :]), "float32")
        class_means = ops.matmul(same, unit) / ops.sum(same, axis=1, keepdims=True)
        within = ops.sum(ops.square(unit - class_means))
        between = ops.sum(ops.square(class_means - ops.mean(unit, axis=0)))
        return (1 - ops.min(same)) * within / (between + 1e-6)
