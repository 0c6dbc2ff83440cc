"""Writes the run that enrolment makes of another."""

import numpy as np

from sar_keras.config.options import ReadOptions
from sar_keras.datasets.survey import Survey
from sar_keras.ensemble.enrolment import with_enrolled
from sar_keras.ensemble.postprocessing import add_postprocessing, without_postprocessing
from sar_keras.inference.loading import load_model
from sar_keras.pipeline.saving import write_unscored_run
from sar_keras.runs.description import RunDescription
from sar_keras.runs.folder import RunFolder
from sar_keras.training.feed import prepare_all


def write_enrolled_run(
    source: RunFolder, folder: RunFolder, run: RunDescription, survey: Survey, reading: ReadOptions
) -> None:
    """`run` describes the new run, and `survey` holds the chips that it adds to those of `source`."""
    model = load_model(source.path)
    postprocessing = model.require_postprocessing()
    new_chips = prepare_all([chip.record for chip in survey.chips], reading, run.spec)
    trained_classes = len(run.classes) - len(run.enrolled)
    gate_targets = np.maximum(run.targets_of(run.learnt) - trained_classes + 1, 0)
    postprocessing = with_enrolled(postprocessing, model.run(new_chips.images)["features"], gate_targets)
    classifier = add_postprocessing(without_postprocessing(model.classifier), postprocessing)

    seen = source.read_seen_chips() + survey.as_seen(range(len(survey.chips)))
    write_unscored_run(folder, run, classifier, seen)
