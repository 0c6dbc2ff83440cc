"""Writes a run's suspect labels, and the page on which they are reviewed."""

import numpy as np

from sar_keras.chips.records import ChipRecord
from sar_keras.config.catalogue import LOSSES
from sar_keras.ensemble.label_noise import find_suspects, suspects_by
from sar_keras.ensemble.voting import Ensemble
from sar_keras.inference.out_of_fold import OutOfFold
from sar_keras.inference.prediction import probabilities_of
from sar_keras.inference.trained_model import TrainedModel
from sar_keras.reports.review_page import Suspect, write_review
from sar_keras.runs.description import RunDescription
from sar_keras.runs.folder import RunFolder
from sar_keras.utils.console import say
from sar_keras.utils.ledger import Ledger
from sar_keras.utils.neighbours import nearest_neighbours
from sar_keras.utils.storage import opened_arrays, write_csv, written_whole
from sar_keras.voters import Voter

NEAREST_SHOWN = 4
SUSPECT_COLUMNS = ("path", "label", "label_probability", "likelier_label", "likelier_probability")


def check_labels(
    model: TrainedModel,
    records: list[ChipRecord],
    folder: RunFolder,
    ledger: Ledger,
    out_of_fold: OutOfFold | None = None,
) -> list[Suspect] | None:
    """The suspects among `records`, the chips that it learnt. None if the model kept no features of them."""
    if not model.postprocessing:
        return None
    run = model.description
    suspects = _find_suspects(model, records, out_of_fold)
    with ledger.writing(folder.review.name) as scratch:
        write_review(scratch, suspects, run.classes, run.corrections, run.recipe, run.spec, run.is_simulated)
    with ledger.writing(folder.suspect_labels.name) as scratch:
        write_csv(scratch, SUSPECT_COLUMNS, map(_cells, suspects))
    if suspects:
        say(f"{len(suspects)} training label(s) look wrong: {folder.review}")
    return suspects


def write_starting_features(voter: Voter, run: RunDescription, seen: np.ndarray, folder: RunFolder) -> None:
    """Keeps what a pretrained network makes of the chips before it learns their labels, wrong ones too.

    `seen` holds the prepared training and validation chips.
    """
    settings = run.recipe
    has_random_layers = (
        settings.weights == "none" or settings.head == "dense" or LOSSES[settings.loss].projected
    )
    if has_random_layers or any(plan.is_frozen for plan in run.voters):
        return
    learnt = seen if run.recipe.merge_validation else seen[~run.held_out]
    with written_whole(folder.starting_features) as scratch:
        np.savez(scratch, features=Ensemble([voter]).features(learnt, "one"))


def unbiased_features(model: TrainedModel) -> np.ndarray:
    """The training chips' features from networks that have not learnt their labels, where there are any."""
    if (path := RunFolder(model.run_dir).starting_features).exists():
        with opened_arrays(path, "delete it") as stored:
            return stored["features"]
    features = model.require_postprocessing().references
    voters = model.description.voters
    widths = [model.network_of(voter).output["embedding"].shape[-1] for voter in voters]
    is_frozen = np.repeat([voter.is_frozen for voter in voters], widths)
    return features[:, is_frozen] if is_frozen.any() else features


def _find_suspects(
    model: TrainedModel, records: list[ChipRecord], out_of_fold: OutOfFold | None
) -> list[Suspect]:
    run = model.description
    features = unbiased_features(model)
    targets = run.targets_of(records)
    if out_of_fold:
        names = (record.name for record in out_of_fold.records)
        by_name = dict(zip(names, probabilities_of(out_of_fold.predictions, run.classes), strict=True))
        untested = np.zeros(len(run.classes))
        found = suspects_by(np.array([by_name.get(record.name, untested) for record in records]), targets)
    else:
        group_of = {chip["path"]: chip["group"] for chip in run.chips}
        groups = np.array([group_of[record.name] for record in records])
        found = find_suspects(features, targets, groups, run.recipe.seed, run.recipe.sampling)
    if not found:
        return []

    suspects = []
    by_distance, _ = nearest_neighbours(features[list(found)], features, len(features))
    for (index, probabilities), neighbours in zip(found.items(), by_distance, strict=True):
        likelier = int(probabilities.argmax())
        nearest = {}
        for target in (targets[index], likelier):
            others = neighbours[(neighbours != index) & (targets[neighbours] == target)]
            nearest[run.classes[target]] = [records[other] for other in others[:NEAREST_SHOWN]]
        of_label, of_likelier = float(probabilities[targets[index]]), float(probabilities[likelier])
        suspects.append(Suspect(records[index], of_label, run.classes[likelier], of_likelier, nearest))
    return suspects


def _cells(suspect: Suspect) -> list[str]:
    record = suspect.record
    return [
        record.name,
        record.label,
        f"{suspect.of_label:.4f}",
        suspect.likelier,
        f"{suspect.of_likelier:.4f}",
    ]
