"""Stratified, seeded splits that keep each group of chips on one side."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from sar_keras.config.options import SplitOptions
from sar_keras.datasets.stratifying import cut_folds, hold_out
from sar_keras.datasets.survey import Survey
from sar_keras.errors import InputError, name_some

PARTS = ("train", "validation", "test")
SEEN = ("train", "validation")  # the parts that shape the model
LEFT_OUT = "left out"
NOT_DRAWN = "not drawn"
BY_SCENE = ("scene", "partly_scene", "pretrained_scene")
DRAW_STREAM = 3


@dataclass(frozen=True)
class Split:
    """Arrays with an entry for each chip of a survey."""

    classes: list[str]
    targets: np.ndarray  # indices into `classes`
    groups: np.ndarray
    parts: np.ndarray  # one of PARTS, LEFT_OUT or NOT_DRAWN
    notes: list[str]
    kind: str = "vessel"  # what was held out: a key of `SPLIT_KINDS`

    def indices(self, part: str) -> np.ndarray:
        return np.flatnonzero(self.parts == part)


def split_survey(survey: Survey, options: SplitOptions) -> Split:
    """Unless told otherwise, holds out whole scenes wherever they are known and can test every class."""
    if options.group_by != "auto":
        return _split_preferring_new_scenes(survey, options)
    records = [chip.record for chip in survey.chips]
    in_scenes = sum(bool(record.scene) for record in records)
    is_drawn = (options.test_fraction or options.folds) and not any(
        record.part == "test" for record in records
    )
    notes = []
    if in_scenes and is_drawn:
        # Every fold is tried, so that either all or none of them are split by scene.
        with suppress(InputError):
            folds = [
                _split_preferring_new_scenes(survey, replace(options, fold=fold + 1))
                for fold in range(options.folds or 1)
            ]
            if in_scenes > len(records) / 2 and all(
                _serves_every_class(fold_split, options) for fold_split in folds
            ):
                return folds[(options.fold or 1) - 1]
        notes.append(
            "Too few scenes are known to test every class on scenes of its own, so the split is by ship."
        )
    split = _split(survey, replace(options, group_by="vessel"))
    return replace(split, notes=notes + split.notes)


def _split_preferring_new_scenes(survey: Survey, options: SplitOptions) -> Split:
    """A split by scene tests only scenes that the run in --weights has not seen, if they are enough."""
    in_seen_scene = np.array([survey.earlier.has_scene(chip.record.scene) for chip in survey.chips])
    if options.group_by != "vessel" and in_seen_scene.any() and not options.folds:
        with suppress(InputError):
            if _serves_every_class(split := _split(survey, options, in_seen_scene), options):
                return split
    return _split(survey, options)


def _serves_every_class(split: Split, options: SplitOptions) -> bool:
    """Whether each class is tested, and keeps half or more of the training chips that it normally would."""

    def count_by_class(mask: np.ndarray) -> np.ndarray:
        return np.bincount(split.targets, mask, len(split.classes))

    tested = count_by_class(split.parts == "test")
    learnt = count_by_class(np.isin(split.parts, SEEN))
    drawn = count_by_class(split.parts != NOT_DRAWN)
    return bool(tested.all() and (learnt >= (1 - options.test_share) * drawn / 2).all())


def _split(survey: Survey, options: SplitOptions, never_tested: np.ndarray | None = None) -> Split:
    """Here `auto` means by scene, as far as scenes are known. `never_tested` is a mask of chips."""
    classes, targets = _classes(survey)
    groups = _groups(survey, options)
    parts = np.array([chip.record.part or "train" for chip in survey.chips], dtype=object)
    if options.folds and "test" in parts:
        raise InputError(
            f"{survey.data_dir}: names its own test chips, so it cannot be folded; pass --folds=0"
        )
    kind = "vessel" if options.group_by == "vessel" else "scene"
    if "test" in parts:
        kind = "given"
    fractions = {"test": options.test_share, "validation": options.validation_share}
    to_draw = {part: fraction for part, fraction in fractions.items() if fraction and part not in parts}
    parts[~_draw(survey, classes, targets, options)] = NOT_DRAWN
    is_seen = np.isin(groups, groups[survey.seen()])
    parts[survey.seen() & (parts == "test")] = LEFT_OUT
    _leave_out_leaks(parts, groups)
    _require_enough(survey, classes, targets, groups, parts, least=2 if to_draw else 1)

    random = np.random.default_rng(options.seed)
    for part, fraction in to_draw.items():
        pool = np.flatnonzero(parts == "train")
        # What the starting weights were trained on is never tested, and validates only if nothing else can.
        unseen = pool[~is_seen[pool]]
        if part == "test" or len(unseen) > len(classes):
            pool = unseen
        if not len(pool):
            raise InputError(
                f"{survey.data_dir}: the run in --weights has seen all these chips, so none can be tested; "
                "add chips, or pass --test_fraction=0"
            )
        if part == "test" and options.folds:
            held = cut_folds(targets[pool], groups[pool], options.folds, random) == (options.fold or 1)
            remedy = "lower --folds"
        else:
            barred = never_tested[pool] if part == "test" and never_tested is not None else None
            held = hold_out(targets[pool], groups[pool], fraction, random, barred)
            remedy = f"pass --{part}_fraction=0"
        if part == "validation" and options.group_by == "auto" and not 0 < held.mean() < 1.5 * fraction:
            # There are too few scenes to validate on a whole one, so hold out ships.
            held = hold_out(targets[pool], survey.groups()[pool], fraction, random)
        if not held.any():
            raise InputError(
                f"{survey.data_dir}: has too few separate ships or scenes for a {part} part; add chips, "
                f"or {remedy}"
            )
        parts[pool[held]] = part
    _leave_out_leaks(parts, survey.groups())
    _require_enough(survey, classes, targets, groups, parts, least=1)
    return Split(
        classes,
        targets,
        groups,
        parts,
        _notes(survey, classes, targets, parts),
        _checked_kind(survey, parts, kind),
    )


def continue_split(
    survey: Survey, known: list[str | None], shares: dict[str, float], kind: str, options: SplitOptions
) -> Split:
    """Keeps each chip on its `known` side. A new one follows its near-duplicates and scene, or is drawn."""
    classes, targets = _classes(survey)
    parts = np.array(known, dtype=object)
    is_new = np.array([part is None for part in known])
    groups = _groups(survey, replace(options, group_by="auto" if kind in BY_SCENE else "vessel"))
    for joined in (survey.groups(), groups):
        for index in np.flatnonzero(is_new):
            sides = set(parts[joined == joined[index]]) & set(PARTS)
            # One that joins a test chip to a training chip can be on neither side.
            if sides and parts[index] != LEFT_OUT:
                parts[index] = LEFT_OUT if "test" in sides and len(sides) > 1 else min(sides)
    is_open = np.array([part is None for part in parts])
    parts[is_open] = [survey.chips[index].record.part or "train" for index in np.flatnonzero(is_open)]
    random = np.random.default_rng(options.seed)
    for part, share in shares.items():
        pool = np.flatnonzero(is_open & (parts == "train") & ~survey.seen())
        if share and len(pool) and not (part == "test" and kind == "given"):
            parts[pool[hold_out(targets[pool], groups[pool], share, random)]] = part
    parts[survey.seen() & (parts == "test")] = LEFT_OUT
    _leave_out_leaks(parts, survey.groups(without=set(np.flatnonzero(parts == LEFT_OUT).tolist())))
    _require_enough(survey, classes, targets, groups, parts, least=1)
    note = f"{(~is_new).sum()} chip(s) keep their sides from the earlier run, and {is_new.sum()} are new."
    notes = [note, *_notes(survey, classes, targets, parts)]
    return Split(classes, targets, groups, parts, notes, _checked_kind(survey, parts, kind))


def _checked_kind(survey: Survey, parts: np.ndarray, intended: str) -> str:
    """A split is called one by scene only if every test chip is known to be from a new scene."""
    if intended not in BY_SCENE:
        return intended
    scenes = np.array([chip.record.scene for chip in survey.chips])
    tested, learnt = set(scenes[parts == "test"]), set(scenes[np.isin(parts, SEEN)])
    if "" in tested | learnt:
        return "partly_scene"
    if tested & learnt:
        return "vessel"
    if not survey.earlier.knows_every_scene or any(map(survey.earlier.has_scene, tested)):
        return "pretrained_scene"
    return "scene"


def _classes(survey: Survey) -> tuple[list[str], np.ndarray]:
    names, targets = np.unique(survey.labels, return_inverse=True)
    if len(names) < 2:
        raise InputError(
            f"{survey.data_dir}: has only one class ({names[0]}); pass the folder that holds a folder "
            "for each of two or more classes"
        )
    return names.tolist(), targets


def _draw(survey: Survey, classes: list[str], targets: np.ndarray, options: SplitOptions) -> np.ndarray:
    """A mask of the chips that `--draw` keeps. A class that it does not name is kept whole."""
    rules = (rule.rpartition(":") for rule in options.draw)
    counts = {name.strip(): int(count) for name, _, count in rules}
    remedy = "change --draw, or pass --draw= to use every chip"
    if unknown := [name for name in counts if name and name not in classes]:
        raise InputError(f"{survey.data_dir}: has no class {name_some(unknown)} to draw from; {remedy}")
    random = np.random.default_rng([options.seed, DRAW_STREAM])
    drawn = np.zeros(len(targets), bool)
    for target, name in enumerate(classes):
        members = random.permutation(np.flatnonzero(targets == target))
        count = counts.get(name, counts.get("", len(members)))
        if count > len(members):
            raise InputError(f"{survey.data_dir}: has {len(members)} {name} chips, not {count}; {remedy}")
        drawn[members[:count]] = True
    return drawn


def _groups(survey: Survey, options: SplitOptions) -> np.ndarray:
    if options.group_by == "vessel":
        return survey.groups()
    if options.group_by == "scene" and not all(chip.record.scene for chip in survey.chips):
        raise InputError(
            f"{survey.data_dir}: --group_by=scene needs each chip's scene; use OpenSARShip's layout, or a "
            "manifest with a scene column"
        )
    joined = survey.groups(by_scene=True)
    # Recurring vessels can chain most scenes together. Then split by scene alone, and drop the training chips
    # of vessels that are tested.
    if np.bincount(joined).max() > len(joined) / 2:
        return survey.groups(by_vessel=False, by_scene=True)
    return joined


def _leave_out_leaks(parts: np.ndarray, groups: np.ndarray) -> None:
    """A group that lies in two parts keeps only its test chips or, if it has none, its validation chips."""
    for held, dropped in (("test", ["train", "validation"]), ("validation", ["train"])):
        parts[np.isin(groups, groups[parts == held]) & np.isin(parts, dropped)] = LEFT_OUT


def _require_enough(
    survey: Survey, classes: list[str], targets: np.ndarray, groups: np.ndarray, parts: np.ndarray, least: int
) -> None:
    in_training = parts == "train"
    separate = Counter(
        target for target, _ in set(zip(targets[in_training], groups[in_training], strict=True))
    )
    sizes = np.bincount(targets)
    small = [index for index in range(len(classes)) if separate[index] < least or sizes[index] < 2]
    if small:
        listed = (f"{classes[i]} ({sizes[i]} chip(s), {separate[i]} separate to train on)" for i in small)
        raise InputError(
            f"{survey.data_dir}: too small to split: {name_some(listed)}; add chips, merge with "
            f"--rename=OLD:NEW, or leave out with --classes or --min_class_size={sizes[small].max() + 1}"
        )


def _notes(survey: Survey, classes: list[str], targets: np.ndarray, parts: np.ndarray) -> list[str]:
    notes = []
    if leaks := [survey.chips[index].record.name for index in np.flatnonzero(parts == LEFT_OUT)]:
        notes.append(
            f"Left out {len(leaks)} chip(s) whose copy, ship or group is held out: {name_some(leaks)}."
        )
    if seen := survey.seen().sum():
        notes.append(f"The run in --weights has seen {seen} of these chips or ships, so they are not tested.")
    scenes = np.array([chip.record.scene for chip in survey.chips])
    if shared := np.isin(scenes[parts == "test"], scenes[np.isin(parts, SEEN) & (scenes != "")]).sum():
        notes.append(f"{shared} test chip(s) come from a scene that is also trained on.")
    if shared := sum(map(survey.earlier.has_scene, scenes[parts == "test"])):
        notes.append(f"{shared} test chip(s) come from a scene that the run in --weights was trained on.")
    tested = set(targets[parts == "test"])
    if tested and (untested := [name for index, name in enumerate(classes) if index not in tested]):
        notes.append(f"No test chips, so no score, for: {name_some(untested)}.")
    return notes
