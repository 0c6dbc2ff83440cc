"""Measures detection on SSDD, hull sizes against OpenSARShip's AIS, and a full-size scene's time and memory.

python tools/benchmark_scenes.py --data=DIR [--run_dir=RUN]

DIR holds ssdd-scenes/ and opensarship/. With a run that was trained on simulated chips at 3 m, it also writes
two generated scenes, of up to 700 MB, and times `detect` on them. Linux only. Run nothing else meanwhile.
"""

import argparse
import csv
import tempfile
from collections import defaultdict
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import rasterio
from timing import time_command, time_python

from sar_keras.chips.layouts import list_inputs
from sar_keras.chips.reading import load_chip
from sar_keras.chips.simulator import SHIP_TYPES, simulate_chip
from sar_keras.config.options import ReadOptions
from sar_keras.scenes.detection import detect_ships
from sar_keras.scenes.scene import list_scenes, open_scene
from sar_keras.scenes.simulator import PLACEMENT
from sar_keras.sidelobe.hull_size import measure_hull

# The one GRD scene that took no part in setting the constants of `measure_hull`.
REPORTED_SCENE = "36F7"
STRIP = 256


def detection_f1(folder: Path) -> str:
    """A hit is a centre inside a box that no other has claimed."""
    boxes, hits, found = defaultdict(list), 0, 0
    with folder.with_suffix(".csv").open() as stream:
        for row in csv.DictReader(stream):
            boxes[row["image"]].append([float(row[name]) for name in ("top", "left", "height", "width")])
    ships = sum(map(len, boxes.values()))
    for record in list_scenes(folder, ReadOptions()).records:
        for position in detect_ships(open_scene(record, ReadOptions())).positions:
            found += 1
            if inside := [
                box
                for box in boxes[record.name]
                if np.all(np.abs(2 * (position - box[:2]) - box[2:]) <= box[2:])
            ]:
                hits += 1
                boxes[record.name].remove(inside[0])
    return f"F1 {2 * hits / (found + ships):.3f}; {hits} of {ships} ships, and {found - hits} false alarms"


def size_errors(folder: Path) -> dict[str, str]:
    errors, reading = defaultdict(list), ReadOptions(polarisation="co")
    for record in list_inputs(folder, reading).records:
        text = (record.path.parents[1] / "Ship.xml").read_text().replace(r"<\ShipList>", "</ShipList>")
        [ship, *_] = (
            one
            for one in ElementTree.fromstring(text.strip()).iter("ship")
            if record.path.stem.endswith(f"_x{one.findtext('.//Center_x')}_y{one.findtext('.//Center_y')}")
        )
        truth, chip = (
            [float(ship.findtext(f".//{tag}") or 0) for tag in ("Length", "Width")],
            load_chip(record, reading),
        )
        if (
            min(truth) > 0
            and chip.to_ground is not None
            and (size := measure_hull(chip.amplitudes, chip.to_ground))
        ):
            kind = (
                "SLC"
                if "SLC" in record.scene
                else "GRD, reported"
                if REPORTED_SCENE in record.scene
                else "GRD, tuning"
            )
            errors[kind].append(np.abs(np.subtract([size.length_m, size.width_m], truth)))
    return {
        kind: "length {:.1f} m, width {:.1f} m".format(*np.mean(each, axis=0)) + f", {len(each)} ships"
        for kind, each in errors.items()
    }


def write_scene(path: Path, height: int, width: int, ships: int) -> None:
    """16-bit, deflated, and in strips as Sentinel-1's files are."""
    random, profile = np.random.default_rng(0), {"dtype": "uint16", "compress": "deflate", "zlevel": 1}
    sea, strips = 100 * np.sqrt(random.gamma(4.4, 1 / 4.4, (STRIP, width))), height // STRIP
    with rasterio.open(path, "w", "GTiff", width, height, 1, **profile, **PLACEMENT.as_profile()) as dataset:
        for number, top in enumerate(range(0, height, STRIP)):
            strip = np.roll(sea, random.integers(width), axis=1)
            count = (min(number + 1, strips) * ships) // strips - min(number, strips) * ships // strips
            for left in 512 * random.choice(width // 512, count, replace=False):
                ship = 1000 * simulate_chip(random.choice(list(SHIP_TYPES)), random).ship_alone
                strip[64:192, left + 192 : left + 320] = np.hypot(
                    strip[64:192, left + 192 : left + 320], ship
                )
            dataset.write(
                strip[: height - top].astype(np.uint16),
                1,
                window=((top, min(top + STRIP, height)), (0, width)),
            )


def time_detect(run_dir: Path, height: int, width: int, ships: int) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        write_scene(scene := Path(scratch, "scene.tif"), height, width, ships)
        output = Path(scratch, "ships.csv")
        ours = time_command("detect", input=scene, output=output, run_dir=run_dir, pixel_spacing=3)
        theirs = time_python("-c", f"import rasterio; rasterio.open({str(scene)!r}).read()")
        found = len(output.read_text().splitlines()) - 1
    return f"{found} of {ships} ships, {ours}, {ours.seconds / theirs.seconds:.1f} times a read"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--run_dir", type=Path)
    given = parser.parse_args()
    for part in ("tune", "offshore", "inshore"):
        print(f"{part}: {detection_f1(given.data / 'ssdd-scenes' / part)}", flush=True)
    for kind, errors in size_errors(given.data / "opensarship").items():
        print(f"mean error, {kind}: {errors}", flush=True)
    for size in ((5280, 7900, 30), (16_700, 25_000, 300)) if given.run_dir else ():
        print(f"{size[1]} x {size[0]}: {time_detect(given.run_dir, *size)}", flush=True)


if __name__ == "__main__":
    main()
