from typing import Any

import keras
from keras import ops

# Stands in for minus infinity, which would make the gradient NaN for an anchor without pairs.
EXCLUDED = -1e9


@keras.saving.register_keras_serializable("sar_keras")
class CircleLoss(keras.losses.Loss):
    """Circle loss over the pairs in a batch: `CircleLoss()(labels, embeddings)`.

    An anchor without a positive or without a negative is left out of the mean.
    """

    def __init__(self, margin: float = 0.4, scale: float = 80.0, **kwargs: Any) -> None:
        super().__init__(**kwargs | {"dtype": "float32"})
        self.margin = margin
        self.scale = scale

    def call(self, labels: Any, embeddings: Any) -> Any:
        unit = ops.normalize(embeddings, axis=-1, epsilon=1e-12)
        similarity = ops.matmul(unit, ops.transpose(unit))
        labels = ops.reshape(labels, (-1,))
        index = ops.arange(ops.shape(labels)[0])
        negative = ops.not_equal(labels[:, None], labels[None, :])
        positive = ops.logical_and(ops.logical_not(negative), ops.not_equal(index[:, None], index[None, :]))

        pull = ops.stop_gradient(ops.relu(1 + self.margin - similarity))
        push = ops.stop_gradient(ops.relu(similarity + self.margin))
        positive_logits = ops.where(positive, -self.scale * pull * (similarity - 1 + self.margin), EXCLUDED)
        negative_logits = ops.where(negative, self.scale * push * (similarity - self.margin), EXCLUDED)
        losses = ops.softplus(ops.logsumexp(positive_logits, axis=1) + ops.logsumexp(negative_logits, axis=1))
        counted = ops.cast(ops.logical_and(ops.any(positive, axis=1), ops.any(negative, axis=1)), "float32")
        return ops.sum(losses * counted) / ops.maximum(ops.sum(counted), 1.0)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"margin": self.margin, "scale": self.scale}
