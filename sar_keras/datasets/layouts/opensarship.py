"""OpenSARShip 1 and 2 as unzipped. Of a ship's four stored forms, only `Patch` is read."""

import math
import os
import re
from collections import defaultdict
from pathlib import Path

from sar_keras.chips.names import CHANNELS
from sar_keras.chips.records import ChipRecord
from sar_keras.config.options import DataOptions
from sar_keras.datasets.layouts.opensarship_xml import ShipEntry, read_ships, read_spacing
from sar_keras.datasets.listing import Listing
from sar_keras.errors import InputError

SCENE_NAME = re.compile(r"S1[A-Z]_\w\w_(?P<product>GRD|SLC)._1S(?P<mode>[SD][VH])", re.IGNORECASE)
PATCH_NAME = re.compile(r"(?P<label>.+)_x(?P<x>\d+)_y(?P<y>\d+)", re.IGNORECASE)
BAND_ORDER = {"DV": ("vh", "vv"), "DH": ("hh", "hv"), "SV": ("vv",), "SH": ("hh",)}


def scene_folder(file: Path) -> Path:
    # Not resolve(): a linked patch belongs to the scene that holds the link.
    return Path(os.path.normpath(file.absolute())).parent.parent


def is_patch(file: Path) -> bool:
    if file.absolute().parent.name.lower() != "patch" or not PATCH_NAME.fullmatch(file.stem):
        return False
    return bool(SCENE_NAME.search(scene_folder(file).name) or _ship_list(scene_folder(file)))


def split_patches(files: list[Path]) -> tuple[list[Path], list[Path]]:
    """The patches, and the files that lie in no scene. A ship's other three forms are in neither."""
    patches = list(filter(is_patch, files))
    scenes = set(map(scene_folder, patches))
    return patches, [file for file in files if scene_folder(file) not in scenes]


def list_ships(root: Path, patches: list[Path], options: DataOptions) -> Listing:
    """Each ship once, even if its scene is in both versions."""
    by_scene = defaultdict(list)
    for patch in patches:
        by_scene[scene_folder(patch)].append(patch)
    ships = {
        (record.scene, record.path.stem.rpartition("_x")[2]): record
        for folder, own in by_scene.items()
        for record in _list_scene(root, folder, own, options)
    }
    repeats = len(patches) - len(ships)
    notes = [f"Left out {repeats} ship(s) that are stored twice."] if repeats else []
    return Listing("OpenSARShip", list(ships.values()), notes)


def list_labelled(data_dir: Path, patches: list[Path], options: DataOptions) -> Listing:
    ships = list_ships(data_dir, patches, options)
    labelled = [record for record in ships.records if record.label or record.problem]
    if not labelled:
        raise InputError(f"{data_dir}: no Ship.xml gives an Elaborated_type; use --labels=coarse")
    untyped = len(ships.records) - len(labelled)
    notes = [f"Left out {untyped} ship(s) with no fine type in Ship.xml."] if untyped else []
    return Listing("OpenSARShip", labelled, notes + ships.notes)


def _ship_list(folder: Path) -> Path | None:
    return next((path for path in folder.iterdir() if path.name.lower() == "ship.xml"), None)


def _list_scene(data_dir: Path, folder: Path, patches: list[Path], options: DataOptions) -> list[ChipRecord]:
    scene = SCENE_NAME.search(folder.name)
    if not scene:
        raise InputError(f"{folder}: the scene's name (S1A_IW_...) says what its bands are; restore it")
    order = BAND_ORDER[scene["mode"].upper()]
    asked = options.polarisation
    is_complex = scene["product"].upper() == "SLC"

    def bands_of(name: str) -> tuple[int, ...]:
        at = [
            index for index, polarisation in enumerate(order) if polarisation in CHANNELS.get(name, (name,))
        ]
        return tuple(
            band for index in at for band in ((2 * index, 2 * index + 1) if is_complex else (index,))
        )

    def polarisation_of(bands: tuple[int, ...]) -> str:
        return order[bands[0] // 2 if is_complex else bands[0]] if bands else ""

    own_channel = options.run_channels[0] if options.run_channels else "co"
    first = bands_of(own_channel if asked in ("auto", "both", "each") else asked)
    second = bands_of("cross") if asked == "both" or (asked == "auto" and not options.band) else ()
    problem = ""
    if not first or (asked == "both" and not second):
        wanted = own_channel if asked == "each" else asked
        problem = f"its scene has only {' and '.join(order).upper()}, not --polarisation={wanted}"
    ship_list = _ship_list(folder)
    entries = read_ships(ship_list) if ship_list else {}
    scene_spacing = read_spacing(folder)

    records = []
    for patch in patches:
        name = PATCH_NAME.fullmatch(patch.stem)
        assert name, "is_patch has matched it"
        entry = entries.get((int(name["x"]), int(name["y"])), ShipEntry())
        spacing = scene_spacing
        if spacing and is_complex and entry.incidence:
            # SLC columns are spaced in slant range; a ship's length lies along the ground.
            spacing = (spacing[0], spacing[1] / math.sin(math.radians(entry.incidence)))
        cross = ChipRecord(patch, bands=second, polarisation=polarisation_of(second)) if second else None
        records.append(
            ChipRecord(
                patch,
                name=patch.relative_to(data_dir).as_posix(),
                label=entry.fine_type if options.labels == "fine" else name["label"],
                mmsis=entry.mmsis,
                scene=folder.name,
                bands=first or bands_of("co"),
                polarisation=polarisation_of(first),
                cross=cross,
                spacing=spacing,
                problem=problem,
            )
        )
    return records
