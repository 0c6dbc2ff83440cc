"""A generated day of AIS, in the layouts of MarineCadastre, of the Danish Maritime Authority and of NMEA."""

from pathlib import Path
from typing import Any

import numpy as np
import pyais
import pyarrow as pa
from pyarrow import compute, csv

DAY = 1_709_596_800  # 5 March 2024
SCENE_NAME = "scene_20240305T063000.tif"
SCENE_CORNER = (-33.0, 45.0)
ROWS_AT_ONCE = 200_000
MARINE_CADASTRE = {
    "Heading": 511.0,
    "VesselName": "NORTHERN PETREL",
    "IMO": "IMO9000001",
    "CallSign": "WXY1234",
}
MARINE_CADASTRE |= {"Status": 0, "Width": 12, "Draft": 4.5, "Cargo": 70, "TransceiverClass": "A"}
DANISH = {"Type of mobile": "Class A", "Navigational status": "Under way using engine", "ROT": 0.0}
DANISH |= {"Heading": 211, "IMO": "Unknown", "Callsign": "OXY12", "Name": "NORTHERN PETREL", "Width": 12}
DANISH |= {"Type of position fixing device": "GPS", "Destination": "SKAGEN", "ETA": "06/03/2024 12:00:00"}
DANISH |= {"Data source type": "AIS", "A": 60, "B": 20, "C": 6, "D": 6}


def write_day(path: Path, style: str, size: float, random: np.random.Generator) -> None:
    """MarineCadastre's are out of order and a tenth near the scene. The Danish are in order and half near."""
    is_danish = style == "Danish"
    count, spread = (4000, 4.5) if is_danish else (15_000, 10.5)
    homes = np.add(SCENE_CORNER, [1.5, -0.75]) + random.uniform(-0.5, 0.5, (count, 2)) * [
        spread * 1.4,
        spread * 0.8,
    ]
    with path.open("wb") as stream:
        while stream.tell() < size:
            vessels = random.integers(count, size=ROWS_AT_ONCE)
            shares = random.random(ROWS_AT_ONCE)
            if is_danish:
                shares = (stream.tell() + np.sort(shares) * ROWS_AT_ONCE * 190) / size
            times = pa.array((DAY + 86_400 * shares).astype("datetime64[s]"))
            lonlat = (homes[vessels] + random.normal(0, 1e-4, (ROWS_AT_ONCE, 2))).round(5)
            motion = {
                "SOG": random.integers(3, size=ROWS_AT_ONCE) / 10,
                "COG": random.integers(3600, size=ROWS_AT_ONCE) / 10,
            }
            columns = {"MMSI": 999_000_000 + vessels, **motion, "Length": 20 + vessels % 200}
            if is_danish:
                columns |= {
                    "# Timestamp": compute.strftime(times, "%d/%m/%Y %H:%M:%S"),
                    "Latitude": lonlat[:, 1],
                }
                columns |= {
                    "Longitude": lonlat[:, 0],
                    "Ship type": np.array(["Cargo", "Tanker"])[vessels % 2],
                }
            else:
                columns |= {"BaseDateTime": compute.strftime(times, "%Y-%m-%dT%H:%M:%S"), "LAT": lonlat[:, 1]}
                columns |= {"LON": lonlat[:, 0], "VesselType": 70 + 10 * (vessels % 2)}
            others = DANISH if is_danish else MARINE_CADASTRE
            table = pa.table(columns | {name: pa.repeat(cell, ROWS_AT_ONCE) for name, cell in others.items()})
            csv.write_csv(
                table, stream, csv.WriteOptions(include_header=not stream.tell(), quoting_style="none")
            )


def write_nmea(path: Path, size: float, random: np.random.Generator) -> None:
    """Under tag blocks, in order of time. One message in twenty is static, and takes two lines."""
    homes = np.add(SCENE_CORNER, [1.5, -0.75]) + random.uniform(-2, 2, (1999, 2))
    messages = []
    for number in range(100_000):
        longitude, latitude = homes[vessel := number % len(homes)] + random.normal(0, 1e-4, 2)
        content: dict[str, Any] = {"mmsi": 999_000_000 + vessel, "type": 1 if number % 20 else 5}
        content |= {"lon": longitude, "lat": latitude, "speed": 0, "ship_type": 70}
        messages.append("\n".join(pyais.encode_dict(content, sentence_type="VDM")))
    count = int(size / 78)
    with path.open("w") as stream:
        for number in range(count):
            time = DAY + 86_400 * number // count
            stream.write(f"\\s:2573135,c:{time}*00\\{messages[number % len(messages)]}\n")
