"""What a finished model adds to its networks' vote: calibration, unfamiliarity and enrolled classes."""

from dataclasses import dataclass, field

import keras
import numpy as np

from sar_keras.models.enrolment_gate import EnrolmentGate
from sar_keras.models.tempering import Tempering
from sar_keras.models.unfamiliarity import Unfamiliarity


@dataclass(frozen=True)
class Judgement:
    temperature: float
    references: np.ndarray  # the training chips' features, in run.json's order
    distance_limit: float
    flatness_limit: float
    suppressed: bool
    gate: list[np.ndarray] = field(default_factory=list)  # the weights of an EnrolmentGate


def with_judgement(voters: keras.Model, judgement: Judgement) -> keras.Model:
    """`voters` is from `join_networks`. The result also gives `unfamiliarity`."""
    images, features = voters.input, voters.output["features"]
    probabilities = Tempering(judgement.temperature, name="tempering")(voters.output["probabilities"])
    if judgement.gate:
        gate = EnrolmentGate(len(judgement.gate[-1]) - 1, name="enrolment_gate")
        probabilities = gate([features, probabilities])
        gate.set_weights(judgement.gate)
    limits = judgement.distance_limit, judgement.flatness_limit, judgement.suppressed
    measure = Unfamiliarity(len(judgement.references), *limits, name="unfamiliarity")
    outputs = voters.output | {"probabilities": probabilities, "unfamiliarity": measure([features, images])}
    measure.set_weights([judgement.references])
    return keras.Model(images, outputs, name=voters.name)


def judgement_of(classifier: keras.Model) -> Judgement | None:
    """None for a model of format 1 or 2."""
    named = {layer.name: layer for layer in classifier.layers}
    if not (measure := named.get("unfamiliarity")):
        return None
    gate = named["enrolment_gate"].get_weights() if "enrolment_gate" in named else []
    limits = measure.distance_limit, measure.flatness_limit, measure.suppressed
    return Judgement(named["tempering"].temperature, measure.references.numpy(), *limits, gate)
