"""A finished run, loaded for use."""

import functools
import itertools
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from sar_keras.chips.amplitudes import clean_bands
from sar_keras.chips.arrays import array_record, is_batch
from sar_keras.chips.bands import describe_polarisations, may_be_alike
from sar_keras.chips.georeference import north_up
from sar_keras.chips.reading import FileAmplitudes
from sar_keras.chips.records import ChipRecord, Spacing
from sar_keras.config.options import EvidenceOptions, InputScale, ReadOptions
from sar_keras.config.settings import UNSET, Unset
from sar_keras.errors import ChipError, InputError
from sar_keras.evaluation.evidence import ClassMap
from sar_keras.inference.engine import Engine
from sar_keras.inference.examining import Examined, examine, examine_record, record_of
from sar_keras.inference.onnx_cache import References
from sar_keras.inference.prediction import Neighbour, Prediction, predictions_from
from sar_keras.preparation import Prepared
from sar_keras.preparation.voter_planning import VoterPlan
from sar_keras.runs.description import RunDescription
from sar_keras.runs.folder import RunFolder
from sar_keras.utils.batching import batch_slices, batches_of, join_rows
from sar_keras.utils.console import say
from sar_keras.utils.neighbours import nearest_neighbours
from sar_keras.utils.parallel import map_in_threads

if TYPE_CHECKING:
    from sar_keras.ensemble.postprocessing import Postprocessing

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
        self,
        amplitudes: np.ndarray,
        pixel_spacing: float | Spacing | None = None,
        nearest: int = 0,
        input_scale: InputScale | Unset = UNSET,
    ) -> Any: ...

    @overload
    def classify(
        self,
        amplitudes: str | os.PathLike,
        pixel_spacing: float | Spacing | None = None,
        nearest: int = 0,
        input_scale: InputScale | Unset = UNSET,
    ) -> Prediction: ...

    @overload
    def classify(
        self,
        amplitudes: list[Any],
        pixel_spacing: float | Spacing | None = None,
        nearest: int = 0,
        input_scale: InputScale | Unset = UNSET,
    ) -> list[Prediction]: ...

    def classify(
        self, amplitudes: Any, pixel_spacing: Any = None, nearest: int = 0, input_scale: Any = UNSET
    ) -> Any:
        """A prediction for one chip, or a list of them for a list or a batch.

        Args:
            amplitudes: a file, an array, a list of either, or an array whose first axis is the chip. A file,
                or what `read_chip` returned for it, is read as `predict` reads it. Any other array holds
                amplitudes, unless `input_scale` says otherwise.
            pixel_spacing: metres per pixel, or (rows, columns), for chips that state none.
            nearest: how many of the nearest training chips to list.
            input_scale: what the pixels hold: amplitude, intensity or db.

        Example:
            prediction = load_model("runs/mine").classify("ship.tif", nearest=3)
            print(prediction.label, prediction.confidence, prediction.unfamiliar)
        """
        # A list of rows is one chip.
        is_many = isinstance(amplitudes, list | tuple) and all(
            isinstance(item, ChipLike) and getattr(item, "ndim", 2) > 1 for item in amplitudes
        )
        is_many = is_many or (isinstance(amplitudes, np.ndarray) and is_batch(amplitudes))
        chips = amplitudes if is_many else [amplitudes]
        stated = {} if pixel_spacing is None else {"pixel_spacing": pixel_spacing}
        stated |= ReadOptions.given_in({"input_scale": input_scale})
        examined = map_in_threads(lambda chip: self._examine(chip, stated), chips)
        outcomes = list(self.classify_stream(examined, EvidenceOptions(nearest=nearest).nearest))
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
        outputs = self.run(chips.images)
        if speckle_model := self.description.speckle_model:
            by_speckle = speckle_model.unfamiliarity(chips.speckle)
            outputs["unfamiliarity"] = np.maximum(outputs["unfamiliarity"], by_speckle)
        predictions = predictions_from(outputs, self.description.classes)
        if not nearest:
            return predictions
        neighbours = self._nearest(outputs["features"], nearest)
        return [
            replace(prediction, nearest=own) for prediction, own in zip(predictions, neighbours, strict=True)
        ]

    def run(self, images: np.ndarray) -> dict[str, np.ndarray]:
        """The classifier's outputs for prepared chips."""
        batches = [images[rows] for rows in batch_slices(len(images), CHIPS_AT_ONCE)]
        return join_rows(list(map_in_threads(self.engine.run, batches)))

    def network_of(self, voter: VoterPlan) -> Any:
        """The keras.Model of one of `description.voters`."""
        return self.classifier.get_layer(voter.name)

    @functools.cached_property
    def class_map(self) -> ClassMap:
        """Its Grad-CAM. TensorFlow is loaded only if the ONNX cache lacks that."""
        if self.engine.cache and self.engine.cache.grad_cam:
            return self.engine.cache.grad_cam
        classifier = self.classifier  # which starts the back end
        from sar_keras.evaluation.grad_cam import grad_cam

        return grad_cam(self.description.networks_in(classifier))

    @property
    def has_unbiased_features(self) -> bool:
        """Whether it keeps features of its training chips that never learnt their labels."""
        is_any_frozen = any(voter.is_frozen for voter in self.description.voters)
        return is_any_frozen or RunFolder(self.run_dir).starting_features.exists()

    @functools.cached_property
    def postprocessing(self) -> "Postprocessing | None":
        classifier = self.classifier  # which starts the back end
        from sar_keras.ensemble.postprocessing import read_postprocessing

        return read_postprocessing(classifier)

    def require_postprocessing(self) -> "Postprocessing":
        if not self.postprocessing:
            raise InputError(
                f"{self.run_dir}: is of an earlier format, without its training chips' features; train it "
                "again, with its flags.cfg as --flagfile and a new --run_dir"
            )
        return self.postprocessing

    @functools.cached_property
    def _references(self) -> References:
        if self.engine.cache and self.engine.cache.references:
            return self.engine.cache.references
        postprocessing = self.require_postprocessing()
        return References(postprocessing.references, postprocessing.distance_limit)

    def _examine(self, chip: Any, stated: Mapping[str, Any]) -> Examined:
        run = self.description
        source = chip.unchanged_source() if isinstance(chip, FileAmplitudes) else None
        if source or isinstance(chip, str | os.PathLike):
            path, read_with = source or (Path(chip), {})
            options = run.options_with(ReadOptions, {**self.reading, **read_with, **stated})
            return examine_record(record_of(path, options), options, run)
        options = run.options_with(ReadOptions, {**self.reading, **stated})
        if "input_scale" in stated:
            return examine_record(array_record(chip, "the array"), options, run)
        spacing = options.stated_spacing
        try:
            bands = clean_bands(chip, run.spec.bands)
            if np.ptp(bands) == 0:
                raise InputError("is blank: every pixel is the same or no-data")
            return examine(bands, north_up(spacing) if spacing else None, run)
        except InputError as error:
            raise InputError(f"the array: {error}") from None

    def classify_stream(self, items: Iterator[Any], nearest: int = 0) -> Iterator[Any]:
        """A prediction for each `Examined`. Anything else, such as an error, passes through in its place."""

        def classify(batch: list[Any]) -> list[Any]:
            chips = [item.prepared for item in batch if isinstance(item, Examined)]
            if not chips:
                return batch
            predictions = iter(self.classify_prepared(Prepared.stack(chips), nearest))
            return [
                replace(next(predictions), size=item.size) if isinstance(item, Examined) else item
                for item in batch
            ]

        if nearest:
            self._references  # noqa: B018 (this may load TensorFlow, which must happen in this thread)
        batches = batches_of(map(self._check_polarisations, items), CHIPS_AT_ONCE)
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

    def _nearest(self, features: np.ndarray, count: int) -> Iterator[tuple[Neighbour, ...]]:
        references = self._references
        learnt = self.description.learnt
        for indices, distances in zip(*nearest_neighbours(features, references.features, count), strict=True):
            yield tuple(
                Neighbour(learnt[index].name, learnt[index].label, float(distance / references.limit))
                for index, distance in zip(indices, distances, strict=True)
            )
