"""Builds the voters that a run describes, with their starting weights."""

from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name

import keras

from sar_keras.config.catalogue import VOTERS
from sar_keras.config.settings import as_text
from sar_keras.config.weights import weights_file, weights_run
from sar_keras.errors import InputError
from sar_keras.inference.engine import Engine
from sar_keras.inference.trained_model import TrainedModel
from sar_keras.models.backbones.pretrained import input_scaling
from sar_keras.models.transfer import copy_weights, scaling_of
from sar_keras.preparation.voter_planning import VoterPlan
from sar_keras.runs.description import RunDescription
from sar_keras.runs.folder import RunFolder
from sar_keras.voters import Voter, VoterSetup


def build_voters(run: RunDescription, working_dir: Path, is_resumed: bool, devices: int) -> list[Voter]:
    """If the run `is_resumed`, its checkpoint will set the weights, and none are fetched here."""
    sources: dict[Path, TrainedModel] = {}
    voters = []
    for plan in run.voters:
        panel = run.spec.panels[plan.view]
        setup = VoterSetup(
            settings=replace(run.recipe, **plan.settings),
            shape=(panel.rows, panel.columns, run.spec.bands),
            classes=len(run.classes),
            chips_per_epoch=len(run.learnt),
            name=plan.name,
            left=panel.left,
            size_share=plan.size_share,
            devices=devices,
        )
        if source_dir := weights_run(setup.settings.weights, working_dir):
            if source_dir not in sources:
                folder = RunFolder(source_dir)
                sources[source_dir] = TrainedModel(folder.read_finished(), source_dir, Engine(folder))
            voters.append(_start_from_run(plan, setup, run, sources[source_dir]))
        else:
            voters.append(_start_from_named_weights(plan, setup, working_dir, is_resumed))
    return voters


def _start_from_named_weights(
    plan: VoterPlan, setup: VoterSetup, working_dir: Path, is_resumed: bool
) -> Voter:
    weights = setup.settings.weights
    scaling = input_scaling(setup.settings.backbone, weights)
    if is_resumed:
        weights = "none"
    elif file := weights_file(weights):
        weights = str(working_dir / file)
    return _build(plan, replace(setup, scaling=scaling), weights)


def _start_from_run(plan: VoterPlan, setup: VoterSetup, run: RunDescription, source: TrainedModel) -> Voter:
    source_network = _counterpart(plan, run, source)
    voter = _build(plan, replace(setup, scaling=scaling_of(source_network)), "none")
    try:
        copy_weights(source_network, voter.network, with_head=source.description.classes == run.classes)
    except ValueError:
        settings = source.description.recipe.to_dict()
        names = ("backbone", "stem", "head", "drop_stages")
        flags = " ".join(f"--{name}={as_text(settings[name])}" for name in names)
        raise InputError(f"{source.run_dir}: has a different base network; pass {flags}") from None
    return voter


def _counterpart(plan: VoterPlan, run: RunDescription, source: TrainedModel) -> keras.Model:
    """The n-th voter of a kind starts from the source's n-th of that kind, or of any kind if it has none."""
    number = [voter for voter in run.voters if voter.kind == plan.kind].index(plan)
    candidates = source.description.voters
    candidates = [voter for voter in candidates if voter.kind == plan.kind] or candidates
    return source.network_of(candidates[number % len(candidates)])


def _build(plan: VoterPlan, setup: VoterSetup, weights: str) -> Voter:
    kind = resolve_name(VOTERS[plan.kind].build)
    return kind(replace(setup, settings=replace(setup.settings, weights=weights)))
