"""Works out what a report shows of a model: its suspect labels and its evidence."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from sar_keras.chips.audit import Audit
from sar_keras.chips.records import ChipRecord
from sar_keras.config.options import ReadOptions
from sar_keras.evaluation.grad_cam import grad_cam
from sar_keras.models import networks_of
from sar_keras.preparation import prepare_record
from sar_keras.preparation.planning import describe_plan
from sar_keras.reports.review_page import Suspect, write_review
from sar_keras.reports.run_page import Explained, Report, write_report
from sar_keras.runs.folder import RunFolder
from sar_keras.runs.prediction import Prediction, probabilities_of
from sar_keras.runs.trained_model import TrainedModel
from sar_keras.trust.assembly import trust_of
from sar_keras.trust.label_noise import find_suspects, unbiased_features
from sar_keras.utils.console import say
from sar_keras.utils.ledger import Ledger
from sar_keras.utils.storage import write_csv

MAX_SUCCESSES, MAX_MISTAKES, NEAREST_SHOWN = 6, 12, 4
SUSPECT_COLUMNS = ("path", "label", "label_probability", "likelier_label", "likelier_probability")


def check_labels(
    model: TrainedModel, records: list[ChipRecord], folder: RunFolder, ledger: Ledger
) -> list[Suspect] | None:
    """Writes and returns the suspect labels among `records`, the learnt chips. None for format 1 or 2."""
    if not (trust := trust_of(model.classifier)):
        return None
    run, features = model.description, unbiased_features(model.classifier, trust.references)
    targets, group_of = run.targets_of(records), {chip["path"]: chip["group"] for chip in run.chips}
    groups = np.array([group_of[record.name] for record in records])

    def nearest(index: int, *among: int) -> dict[str, list[ChipRecord]]:
        order = np.argsort(np.linalg.norm(features - features[index], axis=1))
        others = order[order != index]
        return {
            run.classes[k]: [records[at] for at in others[targets[others] == k][:NEAREST_SHOWN]]
            for k in among
        }

    suspects = [
        Suspect(
            records[index],
            float(row[targets[index]]),
            run.classes[row.argmax()],
            float(row.max()),
            nearest(index, targets[index], int(row.argmax())),
        )
        for index, row in find_suspects(
            features, targets, groups, run.recipe.seed, run.recipe.sampling
        ).items()
    ]
    rows = (
        [one.record.name, one.record.label, f"{one.of_label:.4f}", one.likelier, f"{one.of_likelier:.4f}"]
        for one in suspects
    )
    with ledger.writing(folder.review.name) as scratch:
        write_review(scratch, suspects, run.classes, run.corrections, run.recipe, run.spec, run.is_simulated)
    with ledger.writing(folder.suspect_labels.name) as scratch:
        write_csv(scratch, SUSPECT_COLUMNS, rows)
    if suspects:
        say(f"{len(suspects)} training label(s) look wrong: {folder.review}")
    return suspects


def write_run_report(
    path: Path,
    title: str,
    model: TrainedModel,
    reading: ReadOptions,
    audit: Audit,
    notes: list[str],
    records: list[ChipRecord],
    predictions: list[Prediction],
    metrics: dict[str, Any],
    history: Sequence[dict[str, float]] = (),
    suspects: list[Suspect] | None = None,
) -> None:
    """`records` are the scored chips, and `predictions` the model's answers for them."""
    run = model.description
    surest_first = sorted(zip(records, predictions, strict=True), key=lambda pair: -pair[1].confidence)
    surest_right = {
        record.label: (record, one) for record, one in surest_first[::-1] if one.label == record.label
    }
    successes = [surest_right[label] for label in sorted(surest_right)][:MAX_SUCCESSES]
    mistakes = [(record, one) for record, one in surest_first if one.label != record.label][:MAX_MISTAKES]
    explained = explain(model, reading, successes + mistakes)
    report = Report(
        title=title,
        metrics=metrics,
        audit=audit,
        notes=notes,
        targets=run.targets_of(records),
        probabilities=probabilities_of(predictions, run.classes),
        successes=explained[: len(successes)],
        mistakes=explained[len(successes) :],
        reading=reading,
        spec=run.spec,
        plan=describe_plan(run.recipe, run.spec, run.measured),
        flags=run.recipe.to_flags(),
        has_probes=bool(networks_of(model.classifier, "probe")),
        history=list(history),
        suspects=suspects,
    )
    write_report(path, report)


def explain(
    model: TrainedModel, reading: ReadOptions, answers: list[tuple[ChipRecord, Prediction]]
) -> list[Explained]:
    if not answers:
        return []
    run = model.description
    images = np.stack([prepare_record(record, reading, run.spec).images for record, _ in answers])
    maps = grad_cam(model.classifier, images, np.array([run.classes.index(one.label) for _, one in answers]))
    return [
        Explained(record, one.label, one.confidence, image, evidence)
        for (record, one), image, evidence in zip(answers, images, maps, strict=True)
    ]
