"""Measures the unfamiliar mark, the label check, the evidence and enrolment.

python tools/benchmark_trust.py --data_dir=DIR --study_dir=STUDY
python tools/benchmark_trust.py --data_dir=fusar5 --study_dir=OUT --enrol

The first measures each run of a finished study on DIR. The second trains a paper-shaped run without each
class of fusar5, and enrols that class. Repeat it to resume.
"""

import argparse
import json
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
from skimage.measure import block_reduce
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

from sar_keras.chips.reading import load_chip
from sar_keras.config.study_plan import Execution
from sar_keras.datasets.splits import SEEN
from sar_keras.datasets.survey import Survey, survey_dataset
from sar_keras.evaluation.evidence import empty_seas, evidence_map
from sar_keras.inference.examining import Examined
from sar_keras.preparation.prepare import prepare_amplitudes
from sar_keras.runs import Prediction, Recipe, TrainedModel, enroll, load_model
from sar_keras.runs.folder import RunFolder
from sar_keras.studies import Study, StudyOptions, Variant, run_study
from sar_keras.training.feed import prepare_all
from sar_keras.utils.console import silenced

PAPER_SHAPED = {"Cargo": 80, "Carrier": 134, "Fishing": 92, "Other": 41, "Tanker": 46}
SHOTS = 5
MAX_QUERIES = 60
MAX_TESTED = 100
MAX_EXPLAINED = 32
SHARE_MISLABELLED = 0.1
SHARE_ERASED = 0.03
Figures = dict[str, float]


def prepared(model: TrainedModel, survey: Survey, indices: list[int]) -> np.ndarray:
    run = model.description
    return prepare_all([survey.chips[index].record for index in indices], run.recipe, run.spec).images


def with_sea_round(chip: np.ndarray) -> np.ndarray:
    """Three times as large, in the sea of its own dimmest corner, mirrored over and over."""
    rows, columns = (max(4, side // 4) for side in chip.shape[:2])
    corners = [flipped[:rows, :columns] for flipped in (chip, chip[::-1], chip[:, ::-1], chip[::-1, ::-1])]
    height, width = chip.shape[:2]
    sea = np.pad(
        min(corners, key=np.max), ((0, 3 * height - rows), (0, 3 * width - columns), (0, 0)), "symmetric"
    )
    sea[height : 2 * height, width : 2 * width] = chip
    return sea


def measure_run(run_dir: Path, survey: Survey) -> Figures:
    model = load_model(run_dir)
    metrics = json.loads((run_dir / "metrics.json").read_text())
    run = model.description
    random = np.random.default_rng(model.description.recipe.seed)
    model.require_postprocessing()  # starts the back end
    from sar_keras.ensemble.label_noise import find_suspects
    from sar_keras.pipeline.label_check import unbiased_features

    tested = random.permutation(run.indices("test"))[:MAX_TESTED].tolist()
    chips = [load_chip(survey.chips[index].record, run.recipe) for index in tested]

    def answers(change: Callable[[np.ndarray], np.ndarray]) -> list[Prediction]:
        changed = (
            prepare_amplitudes(change(chip.bands), run.spec, chip.spacing, chip.look) for chip in chips
        )
        return list(model.classify_stream(map(Examined, changed)))

    def marked(predictions: list[Prediction]) -> float:
        return float(np.mean([bool(one.unfamiliar) for one in predictions]))

    def halved(chip: np.ndarray) -> np.ndarray:
        return block_reduce(chip[: len(chip) // 2 * 2, : chip.shape[1] // 2 * 2], (2, 2, 1), np.mean)

    plain, in_sea = answers(lambda chip: chip), answers(with_sea_round)
    figures = {name: metrics[name] for name in ("accuracy", "surest_accuracy", "calibration_error")} | {
        "test chips marked": metrics["unfamiliar_chips"] / metrics["chips"],
        "empty sea marked": marked(answers(lambda chip: with_sea_round(chip)[: len(chip), : chip.shape[1]])),
        "intensities marked": marked(answers(np.square)),
        "twice the spacing marked": marked(answers(halved)),
        "with sea round: same label": sum(a.label == b.label for a, b in zip(plain, in_sea, strict=True))
        / len(plain),
        "with sea round: more marked": marked(in_sea) - marked(plain),
    }
    targets = run.targets(*SEEN)
    groups = run.groups(*SEEN)
    features = unbiased_features(model)
    wrong = random.random(len(targets)) < SHARE_MISLABELLED
    changed = (targets + wrong * random.integers(1, len(run.classes), len(targets))) % len(run.classes)
    as_given, with_wrong = (
        list(find_suspects(features, one, groups, 0, run.recipe.sampling)) for one in (targets, changed)
    )
    return (
        figures
        | measure_evidence(model, prepared(model, survey, tested[:MAX_EXPLAINED]))
        | {
            "labels listed as suspect": len(as_given) / len(targets),
            "changed labels listed": wrong[with_wrong].sum() / wrong.sum(),
            "listed labels changed": wrong[with_wrong].sum() / max(len(with_wrong), 1),
        }
    )


def measure_evidence(model: TrainedModel, images: np.ndarray) -> Figures:
    """How far the top probability falls when the top pixels become sea: by evidence, or by contrast."""
    before = model.run(images)["probabilities"]
    panels = model.description.spec.panels
    seas = empty_seas(images, panels)
    chips = zip(images, before.argmax(axis=1), strict=True)
    rankings = {
        "evidence": np.stack([evidence_map(model.class_map, panels, *chip) for chip in chips]),
        "contrast": np.abs(images - seas)[..., 0],
    }
    falls = {}
    for name, ranking in rankings.items():
        is_top = ranking > np.quantile(ranking, 1 - SHARE_ERASED, axis=(1, 2), keepdims=True)
        after = model.run(np.where(is_top[..., None], seas, images))["probabilities"]
        falls[f"fall without top {name}"] = float(
            np.mean(before.max(axis=1) - after[range(len(after)), before.argmax(axis=1)])
        )
    return falls


def measure_without(run_dir: Path, survey: Survey, left_out: str) -> Figures:
    model = load_model(run_dir)
    run = model.description
    groups = survey.groups()
    index_of = {chip.record.name: index for index, chip in enumerate(survey.chips)}
    known, seen = (
        [index_of[run.chips[i]["path"]] for i in run.indices(*parts)]
        for parts in (["test"], ["train", "validation"])
    )
    members = np.random.default_rng(run.recipe.seed).permutation(
        np.flatnonzero(np.array(survey.labels) == left_out)
    )
    shots = members[~np.isin(groups[members], groups[known])][:SHOTS]
    new = members[~np.isin(groups[members], groups[[*shots, *seen]])][:MAX_QUERIES].tolist()
    images = prepared(model, survey, known + new)
    labels = np.array(survey.labels)[known + new]
    before = model.run(images)
    is_new = labels == left_out
    with tempfile.TemporaryDirectory() as scratch:
        (folder := Path(scratch, "shots")).mkdir()
        for index in shots:
            shutil.copy(survey.chips[index].record.path, folder)
        enroll(run_dir, folder, Path(scratch, "run"), label=left_out)
        after = load_model(Path(scratch, "run")).run(images)
    names = np.array([*run.classes, left_out])
    then, now = (names[outputs["probabilities"].argmax(axis=1)] for outputs in (before, after))
    return {
        "AUROC": roc_auc_score(is_new, before["unfamiliarity"]),
        "left-out chips marked": (before["unfamiliarity"][is_new] > 1).mean(),
        "enrolled class right": (now == labels)[is_new].mean(),
        "others right before": (then == labels)[~is_new].mean(),
        "others right after": (now == labels)[~is_new].mean(),
        "balanced accuracy after": balanced_accuracy_score(labels, now),
    }


def show(title: str, runs: list[Figures]) -> None:
    print(f"\n{title}: mean, and each seed")
    for name in runs[0]:
        values = [figures[name] for figures in runs]
        print(
            f"  {name:28} {np.mean(values):.3f}   " + " ".join(f"{value:.3f}" for value in values), flush=True
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data_dir", type=Path, required=True)
    parser.add_argument("--study_dir", type=Path, required=True)
    parser.add_argument("--enrol", action="store_true")
    parser.add_argument("--seed", type=int, default=10, help="the first, with --enrol")
    parser.add_argument("--repeats", type=int, default=1)
    given = parser.parse_args()
    if not given.enrol:
        run_dirs = sorted(path.parent for path in given.study_dir.glob("runs/*/*/metrics.json"))
        survey = survey_dataset(given.data_dir, RunFolder(run_dirs[0]).read_description().asked)
        show(given.study_dir.name, [measure_run(run_dir, survey) for run_dir in run_dirs])
        return

    def trained(name: str, recipe: Recipe) -> list[Path]:
        study = Study(
            variants=[Variant("default", replace(recipe, seed=given.seed))],
            options=StudyOptions(repeats=given.repeats),
        )
        results = run_study(study, given.study_dir / name, given.data_dir, execution=Execution(export=False))
        return [given.study_dir / name / run.path for run in results.runs]

    survey = survey_dataset(given.data_dir, Recipe())
    by_seed = defaultdict(list)
    for left_out in PAPER_SHAPED:
        kept = {name: count for name, count in PAPER_SHAPED.items() if name != left_out}
        recipe = Recipe(
            classes=tuple(kept), draw=tuple(f"{n}:{c}" for n, c in kept.items()), test_fraction=0.4
        )
        with silenced():
            figures = [measure_without(run_dir, survey, left_out) for run_dir in trained(left_out, recipe)]
        show(f"Without {left_out}", figures)
        for repeat, one in enumerate(figures):
            by_seed[repeat].append(one)
    show(
        "Over the classes",
        [{k: float(np.mean([one[k] for one in of])) for k in of[0]} for of in by_seed.values()],
    )


if __name__ == "__main__":
    main()
