"""Measures the matching of ships to AIS, and the reading of a day's AIS.

python tools/benchmark_ais.py --data=DIR [--parts=fleets,opensarship,harbour,tables] [--harbour=FILE]

DIR holds sentinel1-safe/ and opensarship/. FILE is a MarineCadastre CSV of an hour or more in one harbour.
`fleets` and `tables` write up to 3 GB to the temporary folder. Linux only. Run nothing else meanwhile.
"""

import argparse
import csv
import tempfile
import zipfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import pyarrow as pa
import rasterio
import scipy
from ais_fleets import KNOT, Fleet, Radar, make_fleet, moved, write_fleet_product, write_reports
from ais_tables import SCENE_CORNER, SCENE_NAME, write_day, write_nmea
from pyarrow import csv as arrow_csv
from pyarrow import parquet
from timing import time_command

from sar_keras.ais.expectation import Expected, expect_vessels
from sar_keras.ais.matching import match
from sar_keras.ais.near_scenes import reports_for
from sar_keras.ais.times import format_time
from sar_keras.config.options import CutOptions, ReadOptions
from sar_keras.runs import detect
from sar_keras.scenes.products import list_products
from sar_keras.scenes.scene import open_scene
from sar_keras.scenes.scene_bands import SceneReading
from sar_keras.utils.console import silenced

SEEDS = (11, 12, 13)  # the constants were set on 0


def tally_fleet(ships: list[dict[str, Any]], fleet: Fleet) -> Counter:
    """A detection is the ship that is imaged nearest to it."""
    truths = scipy.spatial.KDTree(fleet.pixels).query([(ship["row"], ship["column"]) for ship in ships])[1]
    counts = Counter(fleet.kinds[~fleet.is_dark].tolist()) + Counter(dark=int(fleet.is_dark.sum()))
    for ship, truth in zip(ships, truths, strict=True):
        if ship["mmsi"]:
            vessel = int(ship["mmsi"]) % 10**6
            counts[fleet.kinds[vessel], "right" if vessel == truth else "wrong"] += 1
        elif ship["ais_status"] == "dark":
            counts["dark" if fleet.is_dark[truth] else fleet.kinds[truth], "called dark"] += 1
    return counts


def describe_tally(counts: Counter, kinds: tuple[str, ...]) -> str:
    parts = [
        f"{kind} ({counts[kind]}): {counts[kind, 'right'] / counts[kind]:.1%} matched, "
        f"{counts[kind, 'wrong']} wrongly, {counts[kind, 'called dark'] / counts[kind]:.1%} called dark"
        for kind in kinds
    ]
    return "; ".join(
        [*parts, f"dark ({counts['dark']}): {counts['dark', 'called dark'] / counts['dark']:.1%} found"]
    )


def fleets(given: argparse.Namespace) -> Iterator[str]:
    (source,) = (given.data / "sentinel1-safe").iterdir()
    radar = Radar(next(source.glob("annotation/*-vv-*")))
    tallies = defaultdict[str, Counter](Counter)
    for random in map(np.random.default_rng, SEEDS):
        with tempfile.TemporaryDirectory() as scratch, silenced():
            folder = Path(scratch)
            fleet = make_fleet(radar, random)
            product = write_fleet_product(source, folder, radar, fleet, random)
            unknown = (
                folder / f"radar_{radar.annotation.time_at(radar.annotation.shape[0] / 2):%Y%m%dT%H%M%S}.tif"
            )
            unknown.hardlink_to(next(product.glob("measurement/*")))
            for reports, has_later in (("one report", False), ("a report either side", True)):
                write_reports(folder / "ais.csv", radar, fleet, has_later, random)
                for geometry, scene in (("the product", product), ("its TIFF alone", unknown)):
                    ships = detect(scene, folder / "ships.csv", ais=folder / "ais.csv").ships
                    tallies[f"{geometry}, {reports}"] += tally_fleet(ships, fleet)
    for name, counts in tallies.items():
        yield f"{name}: {describe_tally(counts, ('steady', 'anchored', 'turning'))}"


def match_places(
    table: Path, time: float, lonlat: np.ndarray, lengths: np.ndarray
) -> tuple[list[str], Expected]:
    """Each ship's MMSI, or its status, in a blank Sentinel-1 scene round them that has no annotation."""
    (west, south), (east, north) = lonlat.min(axis=0) - 0.1, lonlat.max(axis=0) + 0.1
    path = table.with_name(f"S1A_IW_GRDH_1SDV_{datetime.fromtimestamp(time, UTC):%Y%m%dT%H%M%S}.tif")
    placing = {
        "crs": "EPSG:4326",
        "transform": rasterio.Affine((east - west) / 500, 0, west, 0, (south - north) / 500, north),
    }
    with rasterio.open(path, "w", "GTiff", 500, 500, 1, dtype="uint16", **placing) as dataset:
        dataset.write(np.ones((1, 500, 500), np.uint16))
    products = list_products(path)[0]
    reading = SceneReading(ReadOptions())
    with silenced():
        scene = open_scene(products[0], reading)
        reports = reports_for(table, "ais", products, reading, None)
    expected = expect_vessels(reports, scene, products, CutOptions.snap)
    matches = match(expected, expected.frame.to_pixels(lonlat), lengths, CutOptions.snap)
    owners = dict(zip(matches.ships.tolist(), expected.vessels, strict=True))
    answers = [
        owners[ship].mmsi if ship in owners else "dark" if is_dark else "ambiguous"
        for ship, is_dark in enumerate(matches.is_dark)
    ]
    return answers, expected


def match_opensarship(folder: Path) -> tuple[Counter, np.ndarray]:
    """Real reports and real positions in the image, against the authors' matches. Lengths are not used.

    Also gives the metres from each ship at 5 knots or more to its vessel, without and with the displacement.
    """
    counts: Counter = Counter()
    distances = []
    for file in sorted(folder.rglob("Ship.xml")):
        ships = list(ElementTree.fromstring(file.read_text().replace(r"<\ShipList>", "</ShipList>").strip()))
        names = ("MMSI", "Time", "Longitude", "Latitude", "Sog", "Cog", "Length")
        cells = [[ship.findtext(f"AISShipInformation/{name}") or "" for name in names] for ship in ships]
        places = np.array(
            [[one.findtext(f".//Center_{axis}") for axis in ("longitude", "latitude")] for one in ships],
            float,
        )
        times = [datetime.strptime(f"{one.findtext('.//Time_UTC')}Z", "%Y/%m/%d.%H:%M:%S%z") for one in ships]
        time = float(np.median([one.timestamp() for one in times]))
        with tempfile.TemporaryDirectory() as scratch:
            with (table := Path(scratch, "ais.csv")).open("w", newline="") as stream:
                csv.writer(stream).writerows([names, *cells])
            answers, expected = match_places(table, time, places, np.full(len(ships), np.nan))
        for answer, (mmsi, *_) in zip(answers, cells, strict=True):
            counts["the same" if answer == mmsi else "another vessel" if answer.isdigit() else answer] += 1
        is_moving = np.linalg.norm(expected.motion.velocity, axis=1) >= 5 * KNOT
        predictions = np.array([expected.coordinates, expected.frame.from_pixels(expected.pixels)])
        misses = expected.frame.metres_from(places[expected.rows], predictions)
        distances.append(np.linalg.norm(misses, axis=2)[:, is_moving])
    return counts, np.hstack(distances)


def opensarship(given: argparse.Namespace) -> Iterator[str]:
    counts, distances = match_opensarship(given.data / "opensarship")
    yield f"OpenSARShip, {counts.total()} ships: {dict(counts.most_common())}"
    without, displaced = np.median(distances, axis=1)
    yield f"{distances.shape[1]} moving ships: a median of {without:.0f} m out, or {displaced:.0f} displaced"


def harbour(given: argparse.Namespace) -> Iterator[str]:
    """Real tracks. Each vessel is put where a hidden report has it, displaced as on an ascending pass."""
    if not given.harbour:
        return
    tracks = defaultdict(list)
    random = np.random.default_rng(0)
    with given.harbour.open() as stream:
        for row in csv.DictReader(stream):
            tracks[row["MMSI"]].append((datetime.fromisoformat(f"{row['BaseDateTime']}Z").timestamp(), row))
    start = min(track[0][0] for track in tracks.values())
    along = np.array([0.975, -0.22])
    for title, sides in (("reports before", (-1,)), ("reports either side", (-1, 1))):
        counts: Counter = Counter()
        for time in start + 60 * np.arange(35, 60, 4):
            hidden = {mmsi: min(track, key=lambda one: abs(one[0] - time)) for mmsi, track in tracks.items()}
            hidden = {mmsi: one for mmsi, one in hidden.items() if abs(one[0] - time) < 120}
            cells = [
                [row[name] or "nan" for name in ("LON", "LAT", "SOG", "COG", "Length")]
                for _, row in hidden.values()
            ]
            lonlat, knots, degrees, lengths = np.split(np.array(cells, float), [2, 3, 4], axis=1)
            courses = np.radians(degrees % 409.6)
            receding = knots * KNOT * (np.sin(courses) * along[0] - np.cos(courses) * along[1])
            places = moved(lonlat, -72 * receding * along + random.normal(0, 25, lonlat.shape))
            is_dark = random.random(len(hidden)) < 1 / 3
            with tempfile.TemporaryDirectory() as scratch:
                with (table := Path(scratch, "ais.csv")).open("w", newline="") as stream:
                    writer = csv.DictWriter(stream, list(row))
                    writer.writeheader()
                    for mmsi in np.array(list(hidden))[~is_dark]:
                        # Each track is moved in time, so that its hidden report is of the scene's moment.
                        for seconds, row in tracks[mmsi]:
                            if np.sign(after := seconds - hidden[mmsi][0]) in sides:
                                writer.writerow(row | {"BaseDateTime": format_time(time + after)})
                measured = lengths[:, 0] * random.lognormal(0, 0.2, len(lengths)) + 10
                answers, _ = match_places(table, time, places, measured)
            for answer, mmsi, speed, dark in zip(answers, hidden, knots[:, 0], is_dark, strict=True):
                kind = "dark" if dark else "under way" if speed >= 2 else "moored"
                counts[kind] += 1
                if answer.isdigit():
                    own = "under way" if float(hidden[answer][1]["SOG"]) >= 2 else "moored"
                    counts[own, "right" if answer == mmsi else "wrong"] += 1
                counts[kind, "called dark"] += answer == "dark"
        yield f"harbour, {title}: {describe_tally(counts, ('under way', 'moored'))}"


def tables(_: argparse.Namespace) -> Iterator[str]:
    """The whole of `detect --ais`, on a scene so small that nearly all its time goes to the table."""
    with tempfile.TemporaryDirectory() as scratch:
        scene = Path(scratch, SCENE_NAME)
        random = np.random.default_rng(0)
        placing = {"crs": "EPSG:4326", "transform": rasterio.transform.from_origin(*SCENE_CORNER, 2e-3, 1e-3)}
        with rasterio.open(scene, "w", "GTiff", 1500, 1500, 1, dtype="float32", **placing) as dataset:
            dataset.write(random.gamma(4, 1, (1, 1500, 1500)))

        def timed(title: str, path: Path) -> str:
            cost = time_command("detect", input=scene, ais=path, output=Path(scratch, "a.csv"), land="none")
            return f"{title}, {path.stat().st_size / 1e9:.2f} GB: {cost}"

        for style in ("MarineCadastre", "Danish"):
            write_day(day := Path(scratch, "day.csv"), style, 2e9, random)
            yield timed(style, day)
            with zipfile.ZipFile(
                zipped := day.with_suffix(".zip"), "w", zipfile.ZIP_DEFLATED, compresslevel=1
            ) as archive:
                archive.write(day, day.name)
            yield timed(f"{style}, zipped", zipped)
            batches = arrow_csv.open_csv(day)
            columnar = day.with_suffix(".parquet")
            with parquet.ParquetWriter(columnar, batches.schema) as writer:
                for batch in batches:
                    writer.write_table(pa.Table.from_batches([batch]))
            yield timed(f"{style}, Parquet", columnar)
        write_nmea(log := Path(scratch, "day.nmea"), 2e9, random)
        yield timed("NMEA", log)


def main() -> None:
    parts = {part.__name__: part for part in (fleets, opensarship, harbour, tables)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--harbour", type=Path)
    parser.add_argument("--parts", default=",".join(parts))
    given = parser.parse_args()
    for name in given.parts.split(","):
        for line in parts[name](given):
            print(line, flush=True)


if __name__ == "__main__":
    main()
