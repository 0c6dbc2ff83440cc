"""The two XML files of an OpenSARShip scene: its ships, and its pixel spacing."""

import math
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from sar_keras.chips.records import Spacing
from sar_keras.datasets.layouts.identities import parse_mmsi
from sar_keras.errors import InputError
from sar_keras.utils.tables import MAX_BYTES

REMEDY = "restore it from the dataset's archive"


@dataclass(frozen=True)
class ShipEntry:
    mmsis: tuple[str, ...] = ()
    fine_type: str = ""
    incidence: float | None = None  # degrees


def read_ships(path: Path) -> dict[tuple[int, int], ShipEntry]:
    """Entries by the ship's centre (x, y), which is also in its file's name."""
    entries = {}
    for number, ship in enumerate(_parse(path).iterfind(".//{*}ship"), 1):
        x, y, incidence = (_number(_text(ship, tag)) for tag in ("Center_x", "Center_y", "Incidence"))
        if x is None or y is None:
            raise InputError(f"{path}: ship {number} has no Center_x and Center_y; {REMEDY}")
        fine_type = _text(ship, "Elaborated_type")
        entries[round(x), round(y)] = ShipEntry(
            parse_mmsi(_text(ship, "MMSI"), f"{path}, ship {number}"),
            "" if fine_type.upper() in ("NA", "N/A") else fine_type,
            incidence if incidence and 0 < incidence < 90 else None,
        )
    return entries


def read_spacing(scene: Path) -> Spacing | None:
    # Version 1 spells the name so; version 2 names the file after the scene.
    names = ("metedata.xml", f"{scene.name.lower()}.xml")
    path = next((path for path in sorted(scene.iterdir()) if path.name.lower() in names), None)
    if path is None:
        return None
    values: dict[str, str] = {}
    for attribute in _parse(path).iterfind(".//{*}attrib"):
        values.setdefault(attribute.get("name", "").strip(), attribute.get("value", ""))
    if not {"azimuth_spacing", "range_spacing"} & values.keys():
        return None
    rows, columns = (_number(values.get(name, "")) for name in ("azimuth_spacing", "range_spacing"))
    if not (rows and columns and rows > 0 and columns > 0):
        raise InputError(f"{path}: azimuth_spacing and range_spacing must be positive numbers; {REMEDY}")
    return rows, columns


def _parse(path: Path) -> ElementTree.Element:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path}: is over the limit of {MAX_BYTES // 10**6} MB; {REMEDY}")
    try:
        # Some published files close with a backslash.
        return ElementTree.fromstring(path.read_bytes().replace(rb"<\ShipList>", b"</ShipList>").lstrip())
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise InputError(f"{path}: is not well-formed XML ({error}); {REMEDY}") from None


def _text(ship: ElementTree.Element, tag: str) -> str:
    return " ".join(ship.findtext(f".//{{*}}{tag}", "").split())


def _number(text: str) -> float | None:
    try:
        return float(text) if math.isfinite(float(text)) else None
    except ValueError:
        return None
