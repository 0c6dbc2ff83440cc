"""A finished run, loaded for use."""

import functools
import itertools
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

import numpy as np
import scipy

from sar_keras.chips.amplitudes import clean_bands
from sar_keras.chips.bands import describe_polarisations, may_be_alike
from sar_keras.chips.georeference import north_up
from sar_keras.chips.layouts import list_inputs
from sar_keras.chips.reading import FileAmplitudes, load_chip
from sar_keras.chips.records import ChipRecord, Spacing
from sar_keras.config.options import EvidenceOptions, ReadOptions
from sar_keras.errors import ChipError, InputError
from sar_keras.preparation import Prepared
from sar_keras.preparation.prepare import at_run_spacing
from sar_keras.runs.description import RunDescription
from sar_keras.runs.engine import Engine, References
from sar_keras.runs.examining import Examined, examine, examine_record
from sar_keras.runs.folder import RunFolder
from sar_keras.runs.prediction import Neighbour, Prediction, predictions_from
from sar_keras.utils.console import say
from sar_keras.utils.parallel import map_in_threads

if TYPE_CHECKING:
    from sar_keras.trust.assembly import Trust

CHIPS_AT_ONCE = 8
ChipLike = np.ndarray | str | os.PathLike


@dataclass(frozen=True, repr=False)
class TrainedModel:
    """What `load_model` returns."""

    description: RunDescription
    run_dir: Path
    engine: Engine
    reading: Mapping[str, Any] = field(default_factory=dict)  # overrides of the run's `ReadOptions`
    _polarisations_met: set[tuple[str, ...]] = field(default_factory=set, init=False)

    def __repr__(self) -> str:
        return f"TrainedModel({str(self.run_dir)!r}, classes={self.description.classes})"

    @property
    def classifier(self) -> Any:
        """A plain keras.Model, from prepared chips. TensorFlow is loaded for it."""
        return self.engine.classifier

    @overload
    def classify(
        self, amplitudes: ChipLike, pixel_spacing: float | Spacing | None = None, nearest: int = 0
    ) -> Prediction: ...

    @overload
    def classify(
        self, amplitudes: list[Any], pixel_spacing: float | Spacing | None = None, nearest: int = 0
    ) -> list[Prediction]: ...

    def classify(self, amplitudes: Any, pixel_spacing: Any = None, nearest: int = 0) -> Any:
        """A prediction for one chip, or a list of them for a list.

        Args:
            amplitudes: a file, an array or a list of either. A file, or what `read_chip` returned for it,
                is read as `predict` reads it. Any other array holds amplitudes.
            pixel_spacing: metres a pixel, or (rows, columns), of chips that state none. By default the run's.
            nearest: how many of the nearest training chips to list.

        Example:
            answer = load_model("runs/mine").classify("ship.tif", nearest=3)
            print(answer.label, answer.confidence, answer.unfamiliar)
        """
        is_many = isinstance(amplitudes, list | tuple) and all(
            isinstance(one, ChipLike) and getattr(one, "ndim", 2) > 1 for one in amplitudes
        )
        prepared = map_in_threads(
            lambda chip: self._prepare(chip, pixel_spacing), amplitudes if is_many else [amplitudes]
        )
        outcomes = list(self.classify_stream(prepared, EvidenceOptions(nearest=nearest).nearest))
        return outcomes if is_many else outcomes[0]

    def classify_records(
        self, records: Iterable[ChipRecord], options: ReadOptions, nearest: int = 0
    ) -> Iterator[Prediction | ChipError]:
        """An outcome for each record, in order. Only a few batches are in memory at a time."""

        def prepare(record: ChipRecord) -> Examined | ChipError:
            try:
                return examine_record(record, options, self.description)
            except ChipError as error:
                return error

        return self.classify_stream(map_in_threads(prepare, records), nearest)

    def classify_prepared(self, chips: Prepared, nearest: int = 0) -> list[Prediction]:
        if not len(chips.images):
            return []
        outputs, run = self.run(chips.images), self.description
        if run.grain:
            outputs["unfamiliarity"] = np.maximum(
                outputs["unfamiliarity"], run.grain.unfamiliarity(chips.grains)
            )
        predictions = predictions_from(outputs, run.classes)
        if not nearest:
            return predictions
        found = self._nearest(outputs, nearest)
        return [replace(one, nearest=near) for one, near in zip(predictions, found, strict=True)]

    def run(self, images: np.ndarray) -> dict[str, np.ndarray]:
        """The classifier's outputs for prepared chips."""
        batches = np.split(images, range(CHIPS_AT_ONCE, len(images), CHIPS_AT_ONCE))
        results = list(map_in_threads(self.engine.run, batches))
        return {name: np.concatenate([one[name] for one in results]) for name in results[0]}

    @functools.cached_property
    def trust(self) -> "Trust":
        classifier = self.classifier
        from sar_keras.trust.assembly import trust_of

        if not (trust := trust_of(classifier)):
            raise InputError(
                f"{self.run_dir}: is of an earlier format, without its training chips' features; train it "
                "again, with its flags.cfg as --flagfile and a new --run_dir"
            )
        return trust

    @functools.cached_property
    def _references(self) -> References:
        return self.engine.cached_references or References(self.trust.references, self.trust.distance_limit)

    def _prepare(self, chip: Any, pixel_spacing: Any) -> Examined:
        run, stated = self.description, {} if pixel_spacing is None else {"pixel_spacing": pixel_spacing}
        source = chip.unchanged_source() if isinstance(chip, FileAmplitudes) else None
        if source or isinstance(chip, str | os.PathLike):
            path, given = source or (Path(chip), {})
            options = run.options_with(ReadOptions, {**self.reading, **given, **stated})
            return examine_record(_record_of(path, options), options, run)
        options = run.options_with(ReadOptions, {**self.reading, **stated})
        try:
            bands, spacing = clean_bands(chip, run.spec.bands), options.stated_spacing
            if np.ptp(bands) == 0:
                raise InputError("is blank: every pixel is the same or no-data")
            return examine(bands, north_up(spacing) if spacing else None, run)
        except InputError as error:
            raise InputError(f"the array: {error}") from None

    def classify_stream(self, examined: Iterator[Any], nearest: int = 0) -> Iterator[Any]:
        """A prediction for each `Examined`. Anything else, such as an error, passes through in its place."""

        def classify(batch: list[Any]) -> list[Any]:
            chips = [item.prepared for item in batch if isinstance(item, Examined)]
            stacked = Prepared(
                np.array([one.images for one in chips]), np.array([one.grains for one in chips])
            )
            answers = iter(self.classify_prepared(stacked, nearest))
            return [
                replace(next(answers), size=one.size) if isinstance(one, Examined) else one for one in batch
            ]

        if nearest:
            self._references  # noqa: B018 (if that takes TensorFlow, this thread must load it)
        checked = map(self._check_polarisations, examined)
        batches = iter(lambda: list(itertools.islice(checked, CHIPS_AT_ONCE)), [])
        return itertools.chain.from_iterable(map_in_threads(classify, batches))

    def _check_polarisations(self, item: Any) -> Any:
        """Passes the item on. Says, once for each, which polarisations are not the run's own."""
        if isinstance(item, Examined) and item.polarisations not in self._polarisations_met:
            self._polarisations_met.add(item.polarisations)
            own = self.description.polarisations
            if own and not any(all(map(may_be_alike, bands, item.polarisations)) for bands in own):
                learnt = " or ".join(map(describe_polarisations, own))
                given = describe_polarisations(item.polarisations)
                say(
                    f"The run learnt from {learnt}, but is given {given}. "
                    "Ships look different there, so its scores and confidences may not hold."
                )
        return item

    def _nearest(self, outputs: dict[str, np.ndarray], count: int) -> Iterator[tuple[Neighbour, ...]]:
        (features, limit), learnt = self._references, self.description.learnt
        for distances in scipy.spatial.distance.cdist(outputs["features"], features) / limit:
            indices = np.argsort(distances)[:count]
            yield tuple(Neighbour(learnt[at].name, learnt[at].label, float(distances[at])) for at in indices)


def load_model(run_dir: Path | str, **reading: Any) -> TrainedModel:
    """Opens a finished run. It runs no code from the folder.

    Args:
        run_dir: the run's folder.
        reading: overrides the `ReadOptions` that it was trained with, as `predict`'s flags do.

    Example:
        answers = load_model("runs/mine").classify(["a.tif", "b.tif"])
    """
    run = read_finished(run_dir)
    run = run.with_spacing(run.options_with(ReadOptions, reading))
    return TrainedModel(run, Path(run_dir), Engine(RunFolder(run_dir)), reading)


def read_for_serving(run_dir: Path | str, path: Path | str, **reading: Any) -> np.ndarray:
    """A file as the run's SavedModel takes it: amplitudes at the run's spacing, in a batch of one.

    Args:
        run_dir: the run's folder, of which only run.json is read.
        path: the chip.
        reading: overrides the run's `ReadOptions`.

    Example:
        answer = model.signatures["serving_default"](chips=read_for_serving("runs/mine", "ship.tif"))
    """
    run = RunFolder(run_dir).read_description()
    options = run.options_with(ReadOptions, reading)
    chip = load_chip(_record_of(Path(path), options), options)
    try:
        return at_run_spacing(chip.bands, run.with_spacing(options).spec, chip.spacing)[None]
    except InputError as error:
        raise ChipError(path, str(error)) from None


def read_finished(run_dir: Path | str) -> RunDescription:
    folder = RunFolder(run_dir)
    description = folder.read_description()
    if not folder.model.exists():
        raise InputError(f"{run_dir}: has no model.keras; repeat the command that made it, to write one")
    return description


def spacing_notes(run: RunDescription, options: ReadOptions) -> list[str]:
    if run.spec.spacing or not options.pixel_spacing:
        return []
    return ["The run's own chips stated no spacing, so they too are taken to have --pixel_spacing."]


def _record_of(path: Path, options: ReadOptions) -> ChipRecord:
    if path.is_dir():
        raise InputError(f"{path}: is a folder; pass its files, or use predict")
    return list_inputs(path, options).records[0]
