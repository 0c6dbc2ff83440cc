from typing import Any

import keras
import numpy as np
from keras import ops

from sar_keras.losses.soft_triple import SCALE, class_similarities


@keras.saving.register_keras_serializable("sar_keras")
class ProxyHead(keras.layers.Layer):
    """Compares unit embeddings with several learnt proxies per class.

    Returns `similarities` (batch, classes, proxies), `logits`, and `proxy_regulariser`, which draws a
    class's proxies together so that spare ones merge. With `detached`, no gradient reaches the embeddings.
    """

    def __init__(
        self, classes: int, proxies: int = 10, merging: float = 0.2, detached: bool = False, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs | {"dtype": "float32"})
        self.classes = classes
        self.proxies = proxies
        self.merging = merging
        self.detached = detached
        bound = (classes * proxies) ** -0.5
        self.proxies_initializer = keras.initializers.RandomUniform(-bound, bound)

    def build(self, input_shape: tuple) -> None:
        self.vectors = self.add_weight(
            name="proxies",
            shape=(self.classes, self.proxies, input_shape[-1]),
            initializer=self.proxies_initializer,
        )

    def call(self, embeddings: Any) -> dict[str, Any]:
        if self.detached:
            embeddings = ops.stop_gradient(embeddings)
        unit = ops.normalize(self.vectors, axis=-1, epsilon=1e-12)
        similarities = ops.einsum("bd,ckd->bck", embeddings, unit)
        return {
            "similarities": similarities,
            "logits": SCALE * class_similarities(similarities),
            # One copy per chip, since every output of a model has the batch axis.
            "proxy_regulariser": self._regulariser(unit) * ops.ones_like(embeddings[:, 0]),
        }

    def _regulariser(self, unit: Any) -> Any:
        cosines = ops.minimum(ops.einsum("ctd,csd->cts", unit, unit), 1.0)
        each_pair_once = np.triu(np.ones((self.proxies, self.proxies), np.float32), 1)
        distances = ops.sqrt(2 * (1 - cosines) + 1e-5) * each_pair_once
        return self.merging * ops.sum(distances) / max(self.classes * self.proxies * (self.proxies - 1), 1)

    def get_config(self) -> dict[str, Any]:
        names = ("classes", "proxies", "merging", "detached")
        return super().get_config() | {name: getattr(self, name) for name in names}
