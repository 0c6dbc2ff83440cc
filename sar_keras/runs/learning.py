"""A run's learning: the probes, the trained members, the flips, calibration and the unfamiliar mark."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import keras
import numpy as np

from sar_keras.models import join_networks, networks_of
from sar_keras.models.inference import run_on_flips
from sar_keras.preparation.planning import describe_plan
from sar_keras.runs.description import SEEN, RunDescription
from sar_keras.runs.folder import RunFolder
from sar_keras.training.batches import Examples
from sar_keras.training.fitting import Fitting
from sar_keras.training.history import History, describe_epoch, write_history
from sar_keras.training.probes import Probe
from sar_keras.trust.assembly import Trust, with_trust
from sar_keras.trust.calibration import fit_temperature
from sar_keras.trust.flip_choice import MIN_CHIPS, choose_flips
from sar_keras.trust.ood import distance_limit, flatness_limit
from sar_keras.utils.backend import start_backend
from sar_keras.utils.console import say
from sar_keras.utils.parallel import in_background

if TYPE_CHECKING:
    from sar_keras.training.tensorboard_log import TensorBoardLog


def learn(
    classifier: keras.Model,
    folder: RunFolder,
    run: RunDescription,
    images: np.ndarray,
    devices: int,
    log: "TensorBoardLog | None",
) -> tuple[keras.Model, History]:
    """The finished classifier, from the starting one and the training and validation chips."""
    recipe, targets, groups = run.recipe, run.targets(*SEEN), run.groups(*SEEN)
    held, learnt = run.held_out, ~run.held_out | bool(recipe.merge_validation)
    training, validation = (Examples(images[part], targets[part]) for part in (~held, held))
    for line in (*describe_plan(recipe, run.spec, run.measured), f"Training on the {start_backend()}."):
        say(line)
    fitting = Fitting(classifier, recipe, int(learnt.sum()), folder.checkpoint, devices)
    progress, history = fitting.progress, fitting.progress.history
    if history:
        say(f"Resuming at epoch {len(history) + 1}")
        write_history(folder.history, history)
    probes = [Probe(network, images) for network in fitting.probes]

    def solve_probes(chosen: np.ndarray) -> None:
        for probe in probes:
            probe.solve(chosen, targets, recipe.sampling, fitting.flips)

    def probe_votes(flips: str) -> list[np.ndarray]:
        return [probe.outputs(flips)["probabilities"][:, held] for probe in probes]

    def features_with(own: dict[str, np.ndarray]) -> np.ndarray:
        each = (own, *(probe.outputs(fitting.flips) for probe in probes))
        return np.hstack([outputs["features"].mean(axis=0) for outputs in each])

    def record(epochs: Iterator[History]) -> None:
        for _ in epochs:
            write_history(folder.history, history)
            if log:
                log.write_history(history)
            say(describe_epoch(history, fitting.epochs))

    def first_votes() -> list[np.ndarray]:
        solve_probes(~held)
        return [one.mean(axis=0) for one in probe_votes(fitting.flips)]

    # The probes work meanwhile, since tracing the first step keeps only one core busy.
    votes = in_background(first_votes)
    merged_epochs = int((recipe.merge_validation or 0) * fitting.epochs) if held.any() else 0
    record(fitting.run(training, validation, votes.result, until=fitting.epochs - merged_epochs))
    votes.result()

    # These come while the validation chips are still new to the model.
    if recipe.views == "auto" and not progress.flips:
        progress.flips = "all"
        if held.sum() >= MIN_CHIPS:
            flipped = run_on_flips(fitting.members, validation.images, "all")["probabilities"]
            progress.flips = choose_flips(validation.targets, fitting.vote(flipped, probe_votes("all")))
        if progress.flips == "all":
            solve_probes(~held)
    if not progress.calibration:
        own = run_on_flips(fitting.members, images, fitting.flips)
        vote = fitting.vote(own["probabilities"][:, held], probe_votes(fitting.flips)).mean(axis=0)
        features = features_with(own)
        progress.calibration = [
            fit_temperature(validation.targets, vote),
            distance_limit(features[~held], groups[~held], features[held]),
        ]

    if merged_epochs:
        nothing = Examples(images[:0], targets[:0])
        record(fitting.run(Examples(images, targets), nothing, list, until=fitting.epochs))
        own = run_on_flips(fitting.members, images, fitting.flips)
    if recipe.merge_validation:
        solve_probes(learnt)
    (temperature, limit), suppressed = progress.calibration, run.spec.suppression != "none"
    flatness = flatness_limit(images[learnt], suppressed)
    trust = Trust(temperature, features_with(own)[learnt], limit, flatness, suppressed)
    return with_trust(join_networks(networks_of(classifier), fitting.flips), trust), history
