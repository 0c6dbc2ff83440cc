"""The settings of reading, selecting and splitting chips, and of the commands that train nothing."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from sar_keras.config.settings import Settings, derived, setting
from sar_keras.errors import InputError

VALIDATION_SHARE = 0.15

# The types of the Python functions' keywords.
InputScale = Literal["auto", "amplitude", "intensity", "db"]
Polarisation = Literal["auto", "both", "co", "cross", "vv", "vh", "hh", "hv", "each"]
PixelSpacing = float | Sequence[float]
LabelLevel = Literal["coarse", "fine"]
SuppressionMethod = Literal["hull", "maxmedian", "radon"]
ExportFormat = Literal["onnx", "litert", "serving"]


@dataclass(frozen=True, kw_only=True)
class ReadOptions(Settings):
    """How a file's numbers become amplitudes."""

    TITLE = "Reading files"

    input_scale: InputScale = setting(
        "auto",
        "What the pixels hold. auto follows the product, or a name such as Sigma0_VV or VV_dB. Without "
        "either, it assumes amplitude and refuses negative values, which may be dB.",
    )
    band: str = setting(
        "",
        "For files of several bands: the band to use, counted from 1; or two, such as 1,2, with the "
        "co-polarised one first; or 'complex' for a real and imaginary pair.",
    )
    polarisation: Polarisation = setting(
        "auto",
        "co is VV or HH, and cross is VH or HV. each takes every file as a chip of its own, and the co "
        "band of OpenSARShip. auto is both if every chip has both, and otherwise each.",
    )
    nodata: float | None = setting(None, "A pixel value that means no data, for files that do not say.")
    pixel_spacing: tuple[float, ...] = setting(
        (),
        "Metres per pixel, or ROWS,COLUMNS, for chips whose files do not say. With a run, it also applies "
        "to the run's training chips if they did not say.",
        0.001,
        1000,
    )
    # The channels that a run was trained on (co, cross or both). It takes them from any file that names them.
    run_channels: tuple[str, ...] = derived(())
    # Whether --input_scale=auto goes by the names of bands and files. A stored run keeps its own rule.
    infers_scale: bool = derived(True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not re.fullmatch(r"|complex|([1-9][0-9]*)(, ?(?!\1$)[1-9][0-9]*)?", self.band):
            raise InputError(
                f"--band must be a number from 1, two such as 1,2, or 'complex'; got {self.band!r}"
            )
        if len(self.pixel_spacing) > 2:
            raise InputError(f"--pixel_spacing takes one number or two; got {len(self.pixel_spacing)}")

    @property
    def stated_spacing(self) -> tuple[float, float] | None:
        return (self.pixel_spacing[0], self.pixel_spacing[-1]) if self.pixel_spacing else None


@dataclass(frozen=True, kw_only=True)
class SuppressOptions(ReadOptions):
    method: SuppressionMethod = setting(
        "hull", "hull is our method. maxmedian is that of paper 1, and radon is that paper's baseline."
    )


@dataclass(frozen=True, kw_only=True)
class DataOptions(ReadOptions):
    """Which chips of a dataset are used, and under which labels."""

    TITLE = "Classes"

    labels: LabelLevel = setting(
        "coarse",
        "fine takes FUSAR-Ship's subcategories (by folder or name) or OpenSARShip's finer types.",
    )
    rename: tuple[str, ...] = setting((), "OLD:NEW,OLD:NEW renames classes; the same NEW twice merges them.")
    classes: tuple[str, ...] = setting((), "The classes to keep, by their names after --rename. Empty: all.")
    min_class_size: int = setting(0, "Leave out classes of fewer chips than this.", 0)
    corrections: str = setting(
        "", "A CSV of path and label, as review.html saves. An empty label drops the chip."
    )
    skip_unreadable: bool = setting(False, "Continue without files that cannot be read, and list them.")

    def __post_init__(self) -> None:
        super().__post_init__()
        for rule in self.rename:
            if not re.fullmatch(r"[^:]+:[^:]+", rule):
                raise InputError(f"--rename takes OLD:NEW pairs with commas between them; got {rule!r}")


@dataclass(frozen=True, kw_only=True)
class EnrolOptions(DataOptions):
    label: str = setting("", "The class of every chip in --data_dir, which then needs no class folders.")


@dataclass(frozen=True, kw_only=True)
class EvidenceOptions(Settings):
    nearest: int = setting(0, "List this many of the nearest training chips with each prediction.", 0, 100)


@dataclass(frozen=True, kw_only=True)
class ExportOptions(Settings):
    format: ExportFormat = setting("onnx", "The runtime that will load the model.")
    int8: bool = setting(False, "For onnx: 8-bit convolutions, calibrated and checked on the run's chips.")


@dataclass(frozen=True, kw_only=True)
class SplitOptions(DataOptions):
    """Which chips are trained on, validated on and tested."""

    TITLE = "The split"

    simulate: bool = setting(False, "Train on built-in simulated chips instead of --data_dir.")
    seed: int = setting(0, "Decides the split, the starting weights and every random draw.", 0, 2**30)
    split_from: str = setting(
        "",
        "An earlier run. Its chips stay in their parts of the split, and the report compares the two runs.",
    )
    test_fraction: float = setting(0.25, "The share of each class that is tested. 0 trains on all.", 0, 0.9)
    group_by: Literal["auto", "vessel", "scene"] = setting(
        "auto", "What a split keeps together. auto is scene if scenes are known and can test every class."
    )
    draw: tuple[str, ...] = setting(
        (), "Use only this many chips, drawn by --seed: N for every class, or CLASS:N,CLASS:N. Empty: all."
    )
    picked: bool = setting(False, "Use only chips that show one focused hull, judged by their pixels alone.")
    folds: int = setting(0, "Cut the chips into this many folds, in place of --test_fraction.", 0, 100)
    fold: int | None = setting(
        None,
        "The one fold that is tested. Empty: each in turn, and train then makes a model of all the chips.",
        1,
    )
    validation_fraction: float | None = setting(
        None,
        "The share of the training chips that is held out for validation. Empty: 0.15, or 0 if no chips "
        "are tested.",
        0,
        0.9,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        for rule in self.draw:
            if not re.fullmatch(r"(.+: *)?[1-9][0-9]{0,8}", rule):
                raise InputError(f"--draw takes N, or CLASS:N pairs with commas between them; got {rule!r}")
        if self.split_from and (self.folds or self.draw):
            raise InputError("--split_from takes its chips from that run; pass --folds=0 --draw=")
        if self.folds == 1 or (self.fold or 1) > max(self.folds, 1):
            raise InputError(f"--folds must be 2 or more, and at least --fold; got {self.folds}")

    def changes_from(self, earlier: Mapping[str, Any]) -> dict[str, Any]:
        changes = super().changes_from(earlier)
        if not self.folds:
            changes.pop("fold", None)  # it means nothing then
        return changes

    @property
    def is_cross_validated(self) -> bool:
        """Whether every fold is tested, each by a model of its own."""
        return bool(self.folds and not self.fold)

    @property
    def test_share(self) -> float:
        return 1 / self.folds if self.folds else self.test_fraction

    @property
    def validation_share(self) -> float:
        if self.validation_fraction is not None:
            return self.validation_fraction
        return VALIDATION_SHARE if self.test_share else 0.0


@dataclass(frozen=True, kw_only=True)
class DeviceOptions(Settings):
    """Where a run trains. A run does not store this, so it can resume on other hardware."""

    TITLE = "Hardware"

    devices: int = setting(1, "How many GPUs share each batch of a run.", 1)


@dataclass(frozen=True, kw_only=True)
class SearchOptions(Settings):
    """How ships are detected in a scene."""

    pfa: float = setting(
        1e-9,
        "The probability that a cell of empty sea is over the detector's threshold. Higher finds fainter "
        "ships, and more false alarms.",
        1e-20,
        1e-2,
    )
    land: str = setting(
        "coast",
        "What is left out as land: coast, a built-in coastline for georeferenced scenes; none; a GeoJSON "
        "file of polygons; or a mask that is not 0 on land.",
    )


@dataclass(frozen=True, kw_only=True)
class TimeOptions(Settings):
    scene_time: str = setting(
        "", "When the scene was taken, as 2024-01-31T10:16:46Z, if the product does not say."
    )


@dataclass(frozen=True, kw_only=True)
class CutOptions(ReadOptions, SearchOptions, TimeOptions):
    snap: float = setting(
        500.0,
        "How many metres a ship may lie from its point, beyond what the vessel's motion explains. 0 skips "
        "detection, and cuts at the points themselves.",
        0,
    )
    clutter: bool = setting(
        False,
        "With --boxes: add the detector's candidates that lie in no box, as the class Clutter. detect then "
        "looks more keenly with that run, and lets it throw the clutter out.",
    )


@dataclass(frozen=True, kw_only=True)
class SimulateOptions(Settings):
    seed: int = setting(0, "The seed of the simulation.", 0, 2**30)
    dark: int = setting(0, "How many of the 81 ships send no AIS.", 0, 81)
