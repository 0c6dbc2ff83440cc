"""The layers that follow the vote: temperature scaling, enrolled classes and the unfamiliarity score."""

from dataclasses import dataclass, field, replace
from typing import Any

import keras
import numpy as np

from sar_keras.models.graph import find_layer
from sar_keras.models.layers.enrolment_gate import EnrolmentGate
from sar_keras.models.layers.temperature_scaling import TemperatureScaling
from sar_keras.models.layers.unfamiliarity import Unfamiliarity


@dataclass(frozen=True)
class Postprocessing:
    """The numbers in those layers."""

    temperature: float
    references: np.ndarray  # the training chips' features, in run.json's order
    distance_limit: float
    flatness_limit: float
    is_suppressed: bool
    gate_weights: list[np.ndarray] = field(default_factory=list)  # of an `EnrolmentGate`


def add_postprocessing(voters: keras.Model, numbers: Postprocessing) -> keras.Model:
    """`voters` is from `join_networks`. The result also gives `unfamiliarity`."""
    features = voters.output["features"]
    probabilities = TemperatureScaling(numbers.temperature)(voters.output["probabilities"])
    if numbers.gate_weights:
        *_, bias = numbers.gate_weights
        gate = EnrolmentGate(enrolled=len(bias) - 1)
        probabilities = gate([features, probabilities])
        gate.set_weights(numbers.gate_weights)
    measure = Unfamiliarity(
        len(numbers.references), numbers.distance_limit, numbers.flatness_limit, numbers.is_suppressed
    )
    unfamiliarity = measure([features, voters.input])
    measure.set_weights([numbers.references])
    outputs = voters.output | {"probabilities": probabilities, "unfamiliarity": unfamiliarity}
    return keras.Model(voters.input, outputs, name=voters.name)


def without_postprocessing(classifier: keras.Model) -> keras.Model:
    """Undoes `add_postprocessing`. The result shares the classifier's layers."""

    def call(layer: keras.Layer, inputs: Any, *arguments: Any, **keywords: Any) -> Any:
        if isinstance(layer, TemperatureScaling):
            return inputs
        if isinstance(layer, EnrolmentGate):
            _, probabilities = inputs
            return probabilities
        return layer(inputs, *arguments, **keywords)

    plain = keras.models.clone_model(classifier, clone_function=lambda layer: layer, call_function=call)
    outputs = {name: values for name, values in plain.output.items() if name != "unfamiliarity"}
    return keras.Model(plain.input, outputs, name=classifier.name)


def with_temperature(classifier: keras.Model, temperature: float) -> keras.Model:
    numbers = read_postprocessing(classifier)
    assert numbers, "it is only a vote"
    return add_postprocessing(without_postprocessing(classifier), replace(numbers, temperature=temperature))


def read_postprocessing(classifier: keras.Model) -> Postprocessing | None:
    """None for a model that is only a vote."""
    scaling = find_layer(classifier, TemperatureScaling)
    measure = find_layer(classifier, Unfamiliarity)
    if not (scaling and measure):
        return None
    gate = find_layer(classifier, EnrolmentGate)
    return Postprocessing(
        temperature=scaling.temperature,
        references=measure.references.numpy(),
        distance_limit=measure.distance_limit,
        flatness_limit=measure.flatness_limit,
        is_suppressed=measure.suppressed,
        gate_weights=gate.get_weights() if gate else [],
    )
