"""Gathers what a report shows of a model, with the Grad-CAM of its best and worst predictions."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from sar_keras.chips.records import ChipRecord
from sar_keras.config.options import ReadOptions
from sar_keras.datasets.audit import Audit
from sar_keras.evaluation.evidence import ClassMap, evidence_map
from sar_keras.inference.prediction import Prediction, probabilities_of
from sar_keras.inference.trained_model import TrainedModel
from sar_keras.preparation import prepare_record
from sar_keras.reports.review_page import Suspect
from sar_keras.reports.run_page import Explained, Report, write_report
from sar_keras.runs.description import RunDescription
from sar_keras.utils.parallel import map_in_threads

MAX_SUCCESSES = 6
MAX_MISTAKES = 12
PredictedChip = tuple[ChipRecord, Prediction]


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
    predicted_by: Mapping[str, TrainedModel] | None = None,
) -> None:
    """`records` are the scored chips, and `predictions` the model's predictions for them.

    If other models made those, `predicted_by` has each chip's, by its name.
    """
    run = model.description
    successes, mistakes = _examples(list(zip(records, predictions, strict=True)))
    explained = explain(model, reading, successes + mistakes, predicted_by)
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
        plan=run.describe_plan(),
        flags=run.recipe.to_flags(),
        has_unbiased_features=bool(predicted_by) or model.has_unbiased_features,
        history=list(history),
        suspects=suspects,
    )
    write_report(path, report)


def explain(
    model: TrainedModel,
    reading: ReadOptions,
    chips: list[PredictedChip],
    predicted_by: Mapping[str, TrainedModel] | None = None,
) -> list[Explained]:
    def explained(job: tuple[PredictedChip, RunDescription, ClassMap]) -> Explained:
        (record, prediction), run, class_map = job
        image = prepare_record(record, reading, run.spec).images
        evidence = evidence_map(class_map, run.spec.panels, image, run.classes.index(prediction.label))
        return Explained(record, prediction.label, prediction.confidence, image, evidence)

    models = [predicted_by[record.name] if predicted_by else model for record, _ in chips]
    # `class_map` may load TensorFlow, which must happen in this thread.
    jobs = [(chip, own.description, own.class_map) for chip, own in zip(chips, models, strict=True)]
    return list(map_in_threads(explained, jobs))


def _examples(chips: list[PredictedChip]) -> tuple[list[PredictedChip], list[PredictedChip]]:
    """Each class's most confident success, and the most confident mistakes."""
    success_by_class: dict[str, PredictedChip] = {}
    mistakes = []
    for record, prediction in sorted(chips, key=lambda chip: -chip[1].confidence):
        if prediction.label == record.label:
            success_by_class.setdefault(record.label, (record, prediction))
        else:
            mistakes.append((record, prediction))
    successes = [success_by_class[label] for label in sorted(success_by_class)]
    return successes[:MAX_SUCCESSES], mistakes[:MAX_MISTAKES]
