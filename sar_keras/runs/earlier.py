"""What a run takes from earlier ones: the chips that --weights=RUN has seen, and the split to keep."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from sar_keras.config.options import ReadOptions, SplitOptions
from sar_keras.config.recipe import Recipe
from sar_keras.config.weights import weights_run
from sar_keras.datasets.classes import select_classes
from sar_keras.datasets.layouts import list_dataset
from sar_keras.datasets.listing import Listing
from sar_keras.datasets.same_dataset import holds_chips
from sar_keras.datasets.seen import NOTHING_SEEN, SeenChips
from sar_keras.datasets.splits import PARTS, SEEN, Split, continue_split, split_survey
from sar_keras.datasets.survey import Survey, survey_listing
from sar_keras.errors import InputError, require_path
from sar_keras.evaluation.significance import contingency, mcnemar
from sar_keras.runs.description import RunDescription
from sar_keras.runs.folder import RunFolder
from sar_keras.sidelobe.picking import pick_chips
from sar_keras.utils.tables import plain_columns, read_table


def seen_by_weights(recipes: Iterable[Recipe], working_dir: Path = Path()) -> SeenChips:
    """The chips that were seen by any run that these recipes start from."""
    run_dirs = {weights_run(weights, working_dir) for recipe in recipes for weights in recipe.all_weights}
    seen = NOTHING_SEEN
    for run_dir in sorted(filter(None, run_dirs)):
        seen += RunFolder(run_dir).read_seen_chips()
    return seen


def survey_for(data_dir: Path, recipes: list[Recipe]) -> Survey:
    """For recipes that read chips alike. It knows which chips their starting weights have seen."""
    return survey_of(data_dir, list_dataset(data_dir, recipes[0]), recipes)


def survey_of(data_dir: Path, listing: Listing, recipes: list[Recipe]) -> Survey:
    listing = select_classes(listing, recipes[0])
    if recipes[0].picked:
        listing = pick_chips(listing, recipes[0])
    survey = survey_listing(data_dir, listing, recipes[0], seen_by_weights(recipes))
    survey.require_readable(recipes[0].skip_unreadable)
    return survey


def choose_split(survey: Survey, options: SplitOptions) -> Split:
    if not options.split_from:
        return split_survey(survey, options)
    folder = RunFolder(require_path(options.split_from, "split_from"))
    earlier = folder.read_description()
    now = [{"path": chip.record.name, "checksum": chip.checksum} for chip in survey.chips]
    parts = [chip["split"] if chip else None for chip in _same_chips(now, folder, survey.data_dir)]
    if not set(parts) & set(PARTS):
        raise InputError(
            f"{options.split_from}: has none of the chips in {survey.data_dir}; check --split_from"
        )
    # New chips are shared out as the known ones were.
    train, validation, test = (len(earlier.indices(part)) for part in PARTS)
    shares = {"test": test / (test + validation + train), "validation": validation / (validation + train)}
    return continue_split(survey, parts, shares, earlier.split_kind, replace(options, split_from=""))


def compare_runs(run: RunDescription, predicted: list[str], data_dir: Path) -> dict[str, Any] | None:
    """This run and --split_from's on their common test chips, by today's labels.

    `predicted` has a label for each of this run's test chips. None if the other's predictions are gone.
    """
    folder = RunFolder(run.recipe.split_from)
    if not (folder.is_started and folder.predictions.exists()):
        return None
    table = read_table(folder.predictions, plain_columns("path", "label"))
    predicted_before = {row["path"]: row["label"] for _, row in table}
    earlier_chips = _same_chips(run.chips, folder, data_dir)
    right_before, right_now = [], []
    for index, label in zip(run.indices("test"), predicted, strict=True):
        truth = run.chips[index]["label"]
        earlier = earlier_chips[index]
        if earlier and earlier["path"] in predicted_before:
            right_before.append(predicted_before[earlier["path"]] == truth)
            right_now.append(label == truth)
    if not right_now:
        return None
    counts = contingency(np.array(right_before), np.array(right_now))
    return {
        "run": run.recipe.split_from,
        "chips": len(right_now),
        "accuracy_before": float(np.mean(right_before)),
        "accuracy": float(np.mean(right_now)),
        "only_before": int(counts[0, 1]),
        "only_now": int(counts[1, 0]),
        "p": mcnemar(counts),
    }


def _same_chips(
    chips: list[dict[str, Any]], folder: RunFolder, data_dir: Path
) -> list[dict[str, Any] | None]:
    """Each chip's entry in an earlier run: by path and pixels, or by pixels alone if its file was moved.

    A path alone is enough only if the files are shown to be that run's, saved again or read another way.
    """
    earlier = folder.read_description()
    by_both = {(chip["path"], chip["checksum"]): chip for chip in earlier.chips}
    by_pixels = {chip["checksum"]: chip for chip in earlier.chips}
    changed = {chip["path"] for chip in chips if chip["checksum"] not in by_pixels}
    by_path = {chip["path"]: chip for chip in earlier.chips if chip["path"] in changed}
    if by_path:
        # Its own chips come first among those that it has seen.
        seen = zip(earlier.records(*SEEN), folder.read_seen_chips().fingerprints, strict=False)
        fingerprints = {record.name: fingerprint for record, fingerprint in seen if record.name in changed}
        if not holds_chips(data_dir, fingerprints, earlier.options_with(ReadOptions, {})):
            by_path = {}
    return [
        by_both.get((chip["path"], chip["checksum"]))
        or by_pixels.get(chip["checksum"])
        or by_path.get(chip["path"])
        for chip in chips
    ]
