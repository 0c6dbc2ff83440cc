"""Gathers what a report shows of a model, with the Grad-CAM of its best and worst predictions."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sar_keras.chips.records import ChipRecord
from sar_keras.config.options import ReadOptions
from sar_keras.datasets.audit import Audit
from sar_keras.evaluation.evidence import evidence_map
from sar_keras.inference.prediction import Prediction, probabilities_of
from sar_keras.inference.trained_model import TrainedModel
from sar_keras.preparation import prepare_record
from sar_keras.reports.review_page import Suspect
from sar_keras.reports.run_page import Explained, Report, write_report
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
) -> None:
    """`records` are the scored chips, and `predictions` the model's predictions for them."""
    run = model.description
    successes, mistakes = _examples(list(zip(records, predictions, strict=True)))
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
        plan=run.describe_plan(),
        flags=run.recipe.to_flags(),
        has_unbiased_features=model.has_unbiased_features,
        history=list(history),
        suspects=suspects,
    )
    write_report(path, report)


def explain(model: TrainedModel, reading: ReadOptions, chips: list[PredictedChip]) -> list[Explained]:
    if not chips:
        return []
    run = model.description
    class_map = model.class_map  # this may load TensorFlow, which must happen in this thread

    def explained(chip: PredictedChip) -> Explained:
        record, prediction = chip
        image = prepare_record(record, reading, run.spec).images
        evidence = evidence_map(class_map, run.spec.panels, image, run.classes.index(prediction.label))
        return Explained(record, prediction.label, prediction.confidence, image, evidence)

    return list(map_in_threads(explained, chips))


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
