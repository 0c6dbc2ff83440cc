"""The folder that `cut` adds to. The user's edits to its manifest, and removals from it, are kept."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import filelock
import numpy as np

from sar_keras.chips.names import CUT_CHIP, cut_position
from sar_keras.datasets.layouts.manifest import LABEL, OPTIONAL, PATH
from sar_keras.utils.ledger import Ledger
from sar_keras.utils.outputs import claim_folder, claim_trees, remove_untouched
from sar_keras.utils.storage import write_csv
from sar_keras.utils.tables import Table, plain_columns, read_table

MANIFEST = "manifest.csv"
UNMATCHED = "unmatched.csv"
COLUMNS = ("path", "label", "mmsi", "scene")  # and group and split, once a chip has them
UNMATCHED_COLUMNS = ("line", "mmsi", "ship_type", "scene", "reason")
SAME_SHIP_PIXELS = 5
Rows = list[dict[str, str]]


@dataclass(frozen=True)
class NewChip:
    cells: dict[str, str]  # of its row in the manifest, without the empty ones
    write: Callable[[Path], None]

    @classmethod
    def at(
        cls,
        scene: str,
        position: np.ndarray,
        number: int,
        cells: dict[str, str],
        write: Callable[[Path], None],
    ) -> Self:
        """`number` tells apart two chips of one place."""
        row, column = np.floor(position).astype(int)
        cells = {"path": f"chips/{scene}/r{row}_c{column}_{number}.tif"} | cells
        return cls({key: cell.strip() for key, cell in cells.items() if cell.strip()}, write)

    @property
    def name(self) -> str:
        return self.cells["path"]


@dataclass(frozen=True)
class NewScene:
    name: str  # from `TrainingSet.name_for`
    identity: str
    chips: Iterable[NewChip]


@dataclass
class Changes:
    """What adding a scene's chips did."""

    added: Rows
    kept_as_edited: int = 0
    left_removed: int = 0


def claim_set(folder: Path) -> None:
    """Refuses a folder whose manifest or chips are not a set's."""
    is_set = "cut" in Ledger(folder).commands
    ledger = claim_folder(folder, "cut", [] if is_set else [MANIFEST, UNMATCHED])
    claim_trees(ledger, ["chips"])
    _read_manifest(folder)


@contextmanager
def opened_set(folder: Path) -> Iterator["TrainingSet"]:
    """Waits for any other `cut` that is adding to it."""
    folder.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(folder / ".lock"):
        yield TrainingSet(folder)


class TrainingSet:
    """The ledger has each chip's `scene_id`, and its `row` as `cut` last wrote that to the manifest."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._ledger = Ledger(folder, "cut")
        ids = {
            _scene_of(chip): entry["scene_id"]
            for chip, entry in self._ledger.entries.items()
            if "scene_id" in entry
        }
        self._id_of = {scene: its_id for scene, its_id in ids.items() if self._has_folder(scene)}
        self._name_of = {its_id: scene for scene, its_id in reversed(self._id_of.items())}
        self._folded_names = set(map(str.casefold, self._id_of))

    def name_for(self, name: str, scene_id: str) -> str:
        """What a scene is called here. Two scenes whose files have one name must not replace each other."""
        if self._id_of.get(name) == scene_id:
            return name
        if scene_id not in self._name_of:
            is_taken = name.casefold() in self._folded_names
            self._name_of[scene_id] = f"{name}-{scene_id[-6:]}" if is_taken else name
            self._folded_names.add(self._name_of[scene_id].casefold())
        return self._name_of[scene_id]

    def add_scenes(self, scenes: Iterable[NewScene]) -> list[Changes]:
        """Replaces each scene's untouched rows and chips by its new ones. The manifest is written once."""
        earlier: dict[str, set[str]] = defaultdict(set)
        for name in self._ledger.entries:
            earlier[_scene_of(name)].add(name)
        # Deleting a scene's folder of chips starts it afresh: no row then counts as removed.
        removable = {scene: names for scene, names in earlier.items() if self._has_folder(scene)}
        rows = self._rows_by_scene()
        changes = {
            scene.name: self._write_chips(scene, *self._edits(scene.name, rows, removable))
            for scene in scenes
        }

        # Writing chips takes time, so the user's edits are looked for once more.
        rows = self._rows_by_scene()
        replaced: set[str] = set()
        for scene, change in changes.items():
            edited, removed = self._edits(scene, rows, removable)
            theirs = {cells["path"] for cells in edited + removed}
            change.added = [cells for cells in change.added if cells["path"] not in theirs]
            replaced |= earlier[scene] - theirs
        added = [cells for change in changes.values() for cells in change.added]
        if changes:
            self._write_manifest(replaced, added)
        stale = replaced - {cells["path"] for cells in added}
        for cells in added:
            self._ledger.note(cells["path"], row=cells)
        for name in stale:
            self._ledger.note(name, row=None)
        remove_untouched(self._ledger, stale)
        return list(changes.values())

    def list_unmatched(self, scenes: set[str], rows: list[list[str]]) -> None:
        """Replaces the rows of these scenes."""
        others = []
        if self._ledger.is_untouched(UNMATCHED):
            table = read_table(self._folder / UNMATCHED, plain_columns(*UNMATCHED_COLUMNS))
            others = [list(row.values()) for _, row in table if row["scene"] not in scenes]
        with self._ledger.writing(UNMATCHED) as scratch:
            write_csv(scratch, UNMATCHED_COLUMNS, others + rows)

    def _has_folder(self, scene: str) -> bool:
        return (self._folder / "chips" / scene).is_dir()

    def _write_chips(self, scene: NewScene, edited: Rows, removed: Rows) -> Changes:
        changes = Changes([])
        for chip in scene.chips:
            if same := [cells["path"] for cells in edited if _is_same_ship(chip.cells, cells)]:
                changes.kept_as_edited += 1
                self._refresh(same[0], chip, scene.identity)
            elif any(_is_same_ship(chip.cells, cells) for cells in removed):
                changes.left_removed += 1
            else:
                self._write(chip, chip.name, scene.identity)
                changes.added.append(chip.cells)
        return changes

    def _write(self, chip: NewChip, name: str, scene_id: str) -> None:
        with self._ledger.writing(name, scene_id=scene_id) as scratch:
            chip.write(scratch)

    def _refresh(self, name: str, chip: NewChip, scene_id: str) -> None:
        """Rewrites an edited row's chip if it is missing, or is unedited and of the same place."""
        is_same_place = cut_position(name) == cut_position(chip.name)
        if not (self._folder / name).exists() or (is_same_place and self._ledger.is_free(name)):
            self._write(chip, name, scene_id)

    def _rows_by_scene(self) -> dict[str, Rows] | None:
        """None where there is no manifest."""
        if not (manifest := _read_manifest(self._folder)):
            return None
        by_scene = defaultdict(list)
        for cells in _rows_of(manifest):
            by_scene[_scene_of(cells["path"])].append(cells)
        return by_scene

    def _edits(
        self, scene: str, by_scene: dict[str, Rows] | None, removable: dict[str, set[str]]
    ) -> tuple[Rows, Rows]:
        """The scene's rows that are the user's, as they now are, and those that the user has removed."""
        if by_scene is None:
            return [], []
        rows = by_scene.get(scene, [])
        edited = [
            self._as_written(cells["path"]) | cells
            for cells in rows
            if cells != self._as_written(cells["path"]) or not self._ledger.is_free(cells["path"])
        ]
        unlisted = removable.get(scene, set()) - {cells["path"] for cells in rows}
        return edited, list(filter(None, map(self._as_written, unlisted)))

    def _as_written(self, name: str) -> dict[str, str]:
        entry = self._ledger.entries.get(name, {})
        # A set of 0.3.0 recorded only names. All its chips were listed, and any row may have been edited.
        is_unrecorded = entry and "sha256" not in entry and "row" not in entry
        return {"path": name} if is_unrecorded else entry.get("row") or {}

    def _write_manifest(self, replaced: set[str], new_rows: list[dict[str, str]]) -> None:
        manifest = _read_manifest(self._folder)
        old = manifest or Table(self._folder / MANIFEST, [], {}, [])
        rows_before = _rows_of(old)
        if manifest and [cells for cells in rows_before if cells["path"] in replaced] == new_rows:
            return
        header = list(old.header)
        positions = dict(old.positions)
        for name in dict.fromkeys([*COLUMNS, *(name for cells in new_rows for name in cells)]):
            if name not in positions:
                positions[name] = len(header)
                header.append(name)
        rows = [
            cells[: len(old.header)] + [""] * (len(header) - len(old.header))
            for (_, cells), named in zip(old.rows, rows_before, strict=True)
            if named["path"] not in replaced
        ]
        name_at = {position: name for name, position in positions.items()}
        rows += [[cells.get(name_at.get(at, ""), "") for at in range(len(header))] for cells in new_rows]
        with self._ledger.writing(MANIFEST, keeps_edits=True) as scratch:
            write_csv(scratch, header, rows, old.separator, old.title)


def _read_manifest(folder: Path) -> Table | None:
    path = folder / MANIFEST
    return read_table(path, PATH | LABEL, OPTIONAL) if path.exists() and path.stat().st_size else None


def _rows_of(manifest: Table) -> list[dict[str, str]]:
    """Each row's path, and its cells that are not empty: ours by name, and the user's by number."""
    name_at = {position: name for name, position in manifest.positions.items()}
    return [
        {name_at.get(at, str(at)): cell for at, cell in enumerate(cells) if cell}
        | {"path": cells[manifest.positions["path"]].replace("\\", "/").removeprefix("./")}
        for _, cells in manifest.rows
    ]


def _scene_of(chip: str) -> str:
    return match["scene"] if (match := CUT_CHIP.fullmatch(chip)) else ""


def _is_same_ship(one: dict[str, str], other: dict[str, str]) -> bool:
    if one.get("mmsi") and one["mmsi"] == other.get("mmsi"):
        return True
    here, there = cut_position(one["path"]), cut_position(other["path"])
    return bool(here and there and math.dist(here, there) <= SAME_SHIP_PIXELS)
