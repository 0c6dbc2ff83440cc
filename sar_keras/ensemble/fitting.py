"""Fits an ensemble from arrays."""

from collections.abc import Callable, Sequence
from pathlib import Path

import keras
import numpy as np

from sar_keras.config.recipe_groups import TrainingSettings
from sar_keras.ensemble.calibration import Calibration, fit_temperature
from sar_keras.ensemble.epochs import EpochLoop
from sar_keras.ensemble.flip_choice import MIN_CHIPS_TO_CHOOSE, choose_flips
from sar_keras.ensemble.ood import distance_limit, flatness_limit
from sar_keras.ensemble.postprocessing import Postprocessing, add_postprocessing
from sar_keras.ensemble.voting import Ensemble, LabelledChips
from sar_keras.training.history import History
from sar_keras.voters import Voter


def fit_ensemble(
    voters: Sequence[Voter],
    chips: LabelledChips,
    is_held_out: np.ndarray,
    settings: TrainingSettings,
    flip_views: str = "auto",
    is_suppressed: bool = False,
    checkpoint: Path | None = None,
    on_epoch: Callable[[History], None] | None = None,
) -> tuple[keras.Model, History]:
    """A calibrated classifier that marks unfamiliar chips, and each epoch's logs.

    Args:
        voters: new ones, of which at least one learns by epochs.
        chips: those to train and to validate on.
        is_held_out: a mask of the validation chips.
        settings: give `epochs`, `keep`, `patience` and `merge_validation`.
        flip_views: none, one or all, as in `join_networks`. With auto, the validation chips choose.
        is_suppressed: whether sidelobes and sea were blacked out.
        checkpoint: a file that is written after each epoch. If it exists, training resumes from it.
        on_epoch: is given the history after each epoch.

    Example:
        classifier, history = fit_ensemble([network, probe], chips, is_held_out, TrainingSettings(epochs=20))
    """
    ensemble = Ensemble(voters)
    training, validation = chips.take(~is_held_out), chips.take(is_held_out)
    epochs = settings.epochs or 0
    merged_epochs = int((settings.merge_validation or 0) * epochs) if len(validation) else 0
    loop = EpochLoop(ensemble, settings, checkpoint, on_epoch)

    # Train without the validation chips, and calibrate while they are still new to the model.
    calibration = loop.resume()
    if calibration is None:
        first_views = "one" if flip_views == "auto" else flip_views  # the cheaper, until the choice is made
        loop.train(training, until=epochs - merged_epochs, validation=validation, flip_views=first_views)
        if flip_views == "auto":
            flip_views = _choose_flips(ensemble, validation)
        if flip_views != first_views:
            ensemble.solve(training, flip_views)
        features = ensemble.features(chips.images, flip_views)
        with ensemble.heads_restored():
            ensemble.refit_heads(features[~is_held_out], training.targets)
            temperature = _fit_temperature(ensemble, validation, flip_views)
        calibration = Calibration(
            flip_views,
            temperature,
            distance_limit(features[~is_held_out], training.groups, features[is_held_out]),
        )

    # Then learn from the validation chips too.
    if settings.merge_validation and len(validation):
        loop.train(chips, until=epochs, flip_views=calibration.flip_views, calibration=calibration)
        learnt = chips
        references = ensemble.features(chips.images, calibration.flip_views)
    else:
        learnt = training
        references = features[~is_held_out]
    ensemble.refit_heads(references, learnt.targets)

    postprocessing = Postprocessing(
        temperature=calibration.temperature,
        references=references,
        distance_limit=calibration.distance_limit,
        flatness_limit=flatness_limit(learnt.images, is_suppressed),
        is_suppressed=is_suppressed,
    )
    return add_postprocessing(ensemble.to_keras(calibration.flip_views), postprocessing), loop.history


def _choose_flips(ensemble: Ensemble, validation: LabelledChips) -> str:
    if len(validation) < MIN_CHIPS_TO_CHOOSE:
        return "all"
    return choose_flips(validation.targets, ensemble.predict_each_flip(validation.images, "all"))


def _fit_temperature(ensemble: Ensemble, validation: LabelledChips, flip_views: str) -> float:
    if not len(validation):
        return 1.0
    return fit_temperature(validation.targets, ensemble.predict_proba(validation.images, flip_views))
