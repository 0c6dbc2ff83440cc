"""Each `--loss` as a weighted sum of named terms."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

import keras
from keras import ops

from sar_keras.config.catalogue import LOSSES
from sar_keras.losses.circle import CircleLoss
from sar_keras.losses.fisher import FisherLoss
from sar_keras.losses.proxy_nca import ProxyNCALoss
from sar_keras.losses.soft_triple import SoftTripleLoss
from sar_keras.losses.triplet import TripletLoss


@dataclass(frozen=True)
class Term:
    name: str
    weight: float
    compute: Callable[[Any, dict[str, Any]], Any]  # from the labels and the network's outputs


def _on_output(name: str, weight: float, loss: keras.losses.Loss, output: str) -> Term:
    # Keras's own mean would also divide by the number of devices, and only for some of the losses.
    return Term(name, weight, lambda labels, outputs: ops.mean(loss.call(labels, outputs[output])))


def build_terms(loss: str, options: Mapping[str, Any]) -> list[Term]:
    """`loss` is a key of `LOSSES`, and `options` are those that its entry lists."""
    return resolve_name(LOSSES[loss].terms)(**options)


def cross_entropy(label_smoothing: float) -> list[Term]:
    loss = keras.losses.CategoricalCrossentropy(from_logits=True, label_smoothing=label_smoothing)

    def compute(labels: Any, outputs: dict[str, Any]) -> Any:
        return ops.mean(loss.call(ops.one_hot(labels, outputs["logits"].shape[-1]), outputs["logits"]))

    return [Term("cross_entropy", 1.0, compute)]


def softtriple(weight: float = 1.0) -> list[Term]:
    return [
        _on_output("softtriple", weight, SoftTripleLoss(), "similarities"),
        Term("proxy_regulariser", weight, lambda _, outputs: ops.mean(outputs["proxy_regulariser"])),
    ]


def circle(circle_margin: float, circle_scale: float) -> list[Term]:
    """Circle alone gives no classifier, so proxies are learnt too. Their gradient stops at the head."""
    return [_on_output("circle", 1.0, CircleLoss(circle_margin, circle_scale), "embedding"), *softtriple()]


def softtriple_circle(circle_margin: float, circle_scale: float, circle_weight: float) -> list[Term]:
    loss = CircleLoss(circle_margin, circle_scale)
    return [*softtriple(1 - circle_weight), _on_output("circle", circle_weight, loss, "embedding")]


def proxy_nca() -> list[Term]:
    return [_on_output("proxy_nca", 1.0, ProxyNCALoss(), "similarities")]


def combination(label_smoothing: float, triplet_weight: float, fisher_weight: float) -> list[Term]:
    return [
        *cross_entropy(label_smoothing),
        _on_output("triplet", triplet_weight, TripletLoss(), "embedding"),
        _on_output("fisher", fisher_weight, FisherLoss(), "embedding"),
    ]
