"""Goes through `detect`'s scenes: finds each one's ships, gives them their types, and checks them by AIS."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sar_keras.ais.coverage import missing_cover
from sar_keras.ais.detection_rows import AIS_COLUMNS, mark_by_ais
from sar_keras.ais.expectation import Expected, expect_vessels
from sar_keras.ais.reports import Reports
from sar_keras.config.options import CutOptions
from sar_keras.errors import InputError, name_some
from sar_keras.inference.box_check import TRUTH_COLUMNS, BoxCheck
from sar_keras.inference.prediction_table import prediction_cells
from sar_keras.inference.scene_reading import reading_for_run, takes_calibrated
from sar_keras.inference.ship_rows import COLUMNS, box_cells, chip_shape_for, describe_ships
from sar_keras.inference.trained_model import TrainedModel
from sar_keras.reports.scene_page import SceneSection
from sar_keras.scenes.detection import CLUTTER, detect_ships, overview_of
from sar_keras.scenes.land import Land
from sar_keras.scenes.points import Points, locate, none_inside, seems_swapped
from sar_keras.scenes.products import Product
from sar_keras.scenes.scene import Scene
from sar_keras.utils.console import say

Row = dict[str, Any]
# Under a half, since F1 gains from any candidate whose chance of being a ship is over half of F1.
MIN_SHIP_PROBABILITY = 1 / 3


@dataclass(kw_only=True)
class SceneSearch:
    products: list[Product]  # all of the command's scenes
    reading: Mapping[str, Any]  # the flags that the user gave for reading them
    land: Land
    pfa: float
    points: Points | None  # taken in place of detections
    reports: Reports | None
    truth: BoxCheck | None
    model: TrainedModel | None
    nearest: int
    sections: list[SceneSection] = field(default_factory=list, init=False)
    _ais_faults: list[str] = field(default_factory=list, init=False)  # of the scenes that AIS does not cover
    _points_located: set[int] = field(default_factory=set, init=False)
    _points_seem_swapped: bool = field(default=False, init=False)

    @property
    def classes(self) -> list[str]:
        return self.model.description.classes if self.model else []

    @property
    def ships(self) -> list[Row]:
        return [ship for section in self.sections for ship in section.ships]

    @property
    def knows_clutter(self) -> bool:
        """Whether the run judges the detector's candidates. Points are all kept."""
        return CLUTTER in self.classes and not self.points

    def add(self, scene: Scene) -> None:
        """Adds the scene's section."""
        shown = self._as_the_run_reads_it(scene)
        chip_shape = chip_shape_for(shown, self.model)
        expected = self._expected_vessels(scene)
        notes = [scene.describe()]
        if self.points:
            found = None
            positions, extra_cells = self._points_in(scene, self.points)
            overview = overview_of(scene)
        else:
            found = detect_ships(scene, self.land, self.pfa, is_keen=self.knows_clutter)
            positions, overview = found.positions, found.overview
            extra_cells = [
                {"score": round(float(score), 1), **box_cells(box)}
                for score, box in zip(found.scores, found.boxes, strict=True)
            ]
            notes += found.notes

        ships, pictures = describe_ships(shown, scene, positions, chip_shape, self.model, self.nearest)
        if found and self.knows_clutter:
            kept = np.flatnonzero([_ship_probability(ship) > MIN_SHIP_PROBABILITY for ship in ships])
            notes.append(f"{len(ships) - len(kept)} candidate(s) dropped by the run as clutter")
            found = found.take(kept)
            ships = [_as_a_ship(ships[index], self.classes) for index in kept]
            extra_cells = [extra_cells[index] for index in kept]
            pictures = [pictures[index] for index in kept if index < len(pictures)]
        first_id = 1 + sum(len(section.ships) for section in self.sections)
        empty_ais_cells = dict.fromkeys(AIS_COLUMNS if self.reports else ())
        for number, (ship, extra) in enumerate(zip(ships, extra_cells, strict=True), first_id):
            ship |= {"id": number} | empty_ais_cells | extra

        name = scene.product.name
        summary = "; ".join(notes)
        say(f"{name}: {len(ships)} {'SIMULATED ' if scene.is_simulated else ''}ship(s); {summary}.")
        section = SceneSection(name, scene.shape, overview, ships, pictures, summary, scene.is_simulated)
        if self.reports and expected:
            section.undetected, section.ais_summary = mark_by_ais(
                ships, found, expected, self.reports, self.classes
            )
            say(f"By AIS: {section.ais_summary}.")
        if self.truth:
            sureness = [
                _ship_probability(ship) if self.knows_clutter else ship["score"] or 0 for ship in ships
            ]
            section.missed = self.truth.mark(scene, ships, np.array(sureness, float))
        self.sections.append(section)

    def failures(self) -> list[str]:
        """Once every scene is added: the points that lay in none, and the scenes that AIS did not cover."""
        outside = self._points_outside(self.points) if self.points else []
        return outside + [f"{fault}. Its ships have no ais_status" for fault in self._ais_faults]

    def _as_the_run_reads_it(self, scene: Scene) -> Scene:
        if not self.model:
            return scene
        run = self.model.description
        return scene.reread(reading_for_run(run, self.reading), takes_calibrated(run))

    def _expected_vessels(self, scene: Scene) -> Expected | None:
        """None without reports that cover the scene. Refuses reports that cover none of the scenes."""
        if not self.reports:
            return None
        expected = expect_vessels(self.reports, scene, self.products, CutOptions.snap)
        if fault := missing_cover(expected):
            self._ais_faults.append(f"{self.reports.path}: {fault}")
            if len(self._ais_faults) == len(self.products):
                raise InputError(self._ais_faults[0])
            return None
        return expected

    def _points_in(self, scene: Scene, points: Points) -> tuple[np.ndarray, list[Row]]:
        """Their positions, and the cells that each passes on."""
        pixels = locate(points, scene, self.products)
        inside = np.flatnonzero(scene.holds(pixels)).tolist()
        self._points_located.update(inside)
        if not inside and seems_swapped(points, scene):
            self._points_seem_swapped = True
        return pixels.T[inside].round(1), [self._cells_of_point(points, index) for index in inside]

    def _cells_of_point(self, points: Points, index: int) -> Row:
        """A point keeps its own id. Any other column that has one of our names gets the prefix point_."""
        ours = set(COLUMNS) - {"id"}
        if self.model:
            ours.update(prediction_cells(self.classes, None, nearest=100))
        if self.reports:
            ours.update(AIS_COLUMNS)
        if self.truth:
            ours.update(TRUTH_COLUMNS)
        cells = points.others(index)
        if cells.get("id") in (None, ""):
            cells.pop("id", None)
        return {f"point_{name}" if name in ours else name: cell for name, cell in cells.items()}

    def _points_outside(self, points: Points) -> list[str]:
        lines = [
            line for index, (line, _) in enumerate(points.table.rows) if index not in self._points_located
        ]
        if not lines:
            return []
        if not self._points_located:
            raise none_inside(points.path, self._points_seem_swapped)
        listed = name_some(map(str, lines), 5)
        return [f"{points.path}: {len(lines)} point(s) outside the scene were left out (at {listed})"]


def _ship_probability(candidate: Row) -> float:
    """One that the run could not judge is kept."""
    return 1 - (candidate[f"p_{CLUTTER}"] or 0)


def _as_a_ship(ship: Row, classes: list[str]) -> Row:
    """Clutter can be the likeliest class of a candidate that is kept."""
    if ship["label"] != CLUTTER:
        return ship
    label = max((name for name in classes if name != CLUTTER), key=lambda name: ship[f"p_{name}"])
    return ship | {"label": label, "confidence": ship[f"p_{label}"]}
