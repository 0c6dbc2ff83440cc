"""What a run takes from earlier ones: the chips that --weights=RUN has seen, and the split to keep."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from sar_keras.chips.classes import select_classes
from sar_keras.chips.layouts import list_dataset
from sar_keras.chips.same_dataset import holds_chips
from sar_keras.chips.seen import NOTHING_SEEN, SeenChips
from sar_keras.chips.splits import PARTS, Split, continue_split, split_survey
from sar_keras.chips.survey import Survey, survey_listing
from sar_keras.config.options import ReadOptions, SplitOptions
from sar_keras.config.recipe import Recipe
from sar_keras.config.weights import weights_run
from sar_keras.errors import InputError, require_path
from sar_keras.evaluation.significance import contingency, mcnemar
from sar_keras.runs.description import SEEN, RunDescription
from sar_keras.runs.folder import RunFolder
from sar_keras.runs.prediction import Prediction
from sar_keras.sidelobe.picking import pick_chips
from sar_keras.utils.tables import plain_columns, read_table


def seen_by_weights(recipes: Iterable[Recipe], working_dir: Path = Path()) -> SeenChips:
    runs = {weights_run(recipe.weights, working_dir) for recipe in recipes}
    return sum(
        (SeenChips.load(RunFolder(run).seen_chips) for run in sorted(filter(None, runs))), NOTHING_SEEN
    )


def survey_for(data_dir: Path, recipes: list[Recipe]) -> Survey:
    """For recipes that read chips alike. It knows which chips their starting weights have seen."""
    listing = select_classes(list_dataset(data_dir, recipes[0]), recipes[0])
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
    test, validation, train = (len(earlier.indices(part)) for part in PARTS[::-1])
    shares = {"test": test / (test + validation + train), "validation": validation / (validation + train)}
    return continue_split(survey, parts, shares, earlier.split_kind, replace(options, split_from=""))


def compare_runs(run: RunDescription, predictions: list[Prediction], data_dir: Path) -> dict[str, Any] | None:
    """Both runs on their common test chips, by today's labels. None if --split_from's answers are gone."""
    folder = RunFolder(run.recipe.split_from)
    if not (folder.is_started and folder.predictions.exists()):
        return None
    answers = {
        row["path"]: row["label"] for _, row in read_table(folder.predictions, plain_columns("path", "label"))
    }
    tested = [run.chips[index] for index in run.indices("test")]
    same = _same_chips(run.chips, folder, data_dir)
    common = [
        (answers[then["path"]] == chip["label"], one.label == chip["label"])
        for chip, then, one in zip(
            tested, [same[index] for index in run.indices("test")], predictions, strict=True
        )
        if then and then["path"] in answers
    ]
    if not common:
        return None
    before, after = np.array(common).T
    table = contingency(before, after)
    return {
        "run": run.recipe.split_from,
        "chips": len(common),
        "accuracy_before": float(before.mean()),
        "accuracy": float(after.mean()),
        "only_before": int(table[0, 1]),
        "only_now": int(table[1, 0]),
        "p": mcnemar(table),
    }


def _same_chips(
    chips: list[dict[str, Any]], folder: RunFolder, data_dir: Path
) -> list[dict[str, Any] | None]:
    """Each chip's entry in an earlier run: by path and pixels; else by pixels, for a file that was moved.

    A path alone counts only if the files are shown to be that run's, saved again or read another way.
    """
    earlier = folder.read_description()
    by_both = {(chip["path"], chip["checksum"]): chip for chip in earlier.chips}
    by_pixels = {chip["checksum"]: chip for chip in earlier.chips}
    changed = {chip["path"] for chip in chips if chip["checksum"] not in by_pixels}
    by_path = {chip["path"]: chip for chip in earlier.chips if chip["path"] in changed}
    if by_path:
        # Its own chips come first among those that it has seen.
        seen = zip(earlier.records(*SEEN), SeenChips.load(folder.seen_chips).prints, strict=False)
        prints = {record.name: fingerprint for record, fingerprint in seen if record.name in changed}
        if not holds_chips(data_dir, prints, earlier.options_with(ReadOptions, {})):
            by_path = {}
    return [
        by_both.get((chip["path"], chip["checksum"]))
        or by_pixels.get(chip["checksum"])
        or by_path.get(chip["path"])
        for chip in chips
    ]
