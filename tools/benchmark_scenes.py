"""Measures detection, hull sizes against OpenSARShip's AIS, and a full-size scene's time and memory.

python tools/benchmark_scenes.py --data=DIR [--parts=pictures,clutter,ships,seas,shores,faintest,sizes,speed]

DIR holds ssdd-scenes/, hrsid/, opensarship/ and sentinel1-safe/. `speed` writes generated products of up to
2 GB to the temporary folder. Linux only. Run nothing else meanwhile.
"""

import argparse
import shutil
import tempfile
import zipfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import rasterio
import scipy
from sea_scenes import LOOKS, PITCH, SEA_LEVELS, coast, empty_seas, real_chips, real_sea, with_ships
from timing import time_command, time_python

from sar_keras.ais.detection_rows import lengths_differ
from sar_keras.chips.georeference import Georeference
from sar_keras.chips.reading import load_chip
from sar_keras.chips.tiff import write_tiff
from sar_keras.config.options import ReadOptions
from sar_keras.datasets.layouts import list_inputs
from sar_keras.runs import cut, detect, train
from sar_keras.scenes.boxes.scoring import describe_scores
from sar_keras.scenes.sentinel1 import Annotation
from sar_keras.sidelobe.hull_size import measure_hull
from sar_keras.utils.console import silenced

# The one GRD scene that took no part in setting the constants of the detector or of `measure_hull`.
HELD_OUT_SCENE = "36F7"
HIT_PIXELS = 15
STRIP = 1024
# The north-western corners of squares of 30 km.
COASTS = {
    "Piraeus": (23.5, 38.05),
    "Palau": (134.25, 7.5),
    "Dover": (1.1, 51.25),
    "Singapore": (103.6, 1.35),
    "Stockholm's skerries": (18.7, 59.5),
}


def detections(source: Path, **flags: Any) -> list[dict[str, Any]]:
    with tempfile.TemporaryDirectory() as scratch, silenced():
        return detect(source, Path(scratch, "ships.csv"), **flags).ships


def positions_in(amplitudes: np.ndarray, georeference: Georeference | None = None) -> np.ndarray:
    """Of the ships that `detect` finds, with no flags, in a file of VV and perhaps VH at 10 m."""
    with tempfile.TemporaryDirectory() as scratch:
        names = ["VV", "VH"][: amplitudes.shape[-1]]
        profile = (georeference or Georeference.local((10, 10))).as_profile()
        write_tiff(
            path := Path(scratch, "scene.tif"), amplitudes.round().astype(np.uint16), names=names, **profile
        )
        return np.reshape([(ship["row"], ship["column"]) for ship in detections(path)], (-1, 2))


def detection_f1(folder: Path, counts: Callable[[str], bool] = bool, run_dir: Path | None = None) -> str:
    """`counts` picks images by name."""
    with tempfile.TemporaryDirectory() as scratch, silenced():
        boxes = some_boxes(folder, counts, Path(scratch, "boxes.csv"))
        scores = detect(folder, Path(scratch, "ships.csv"), run_dir, boxes=boxes).scores
    return describe_scores(scores or {})


def some_boxes(folder: Path, counts: Callable[[str], bool], path: Path) -> Path:
    header, *rows = folder.with_suffix(".csv").read_text().splitlines()
    path.write_text("\n".join([header, *filter(counts, rows)]))
    return path


def is_even(name: str) -> bool:
    """Whether an HRSID tile is of an even-numbered scene."""
    return int(name[1:5]) % 2 == 0


def is_odd(name: str) -> bool:
    return not is_even(name)


def clutter(data: Path) -> Iterator[str]:
    """One run, on SSDD's training images and HRSID's even scenes, with the detector's clutter."""
    with tempfile.TemporaryDirectory() as scratch:
        chips, run_dir = Path(scratch, "chips"), Path(scratch, "run")
        with silenced():
            for folder, counts in ((data / "ssdd-scenes" / "tune", bool), (data / "hrsid", is_even)):
                boxes = some_boxes(folder, counts, Path(scratch, "boxes.csv"))
                cut(folder, output_dir=chips, boxes=boxes, clutter=True)
            train(chips, run_dir, test_fraction=0)
        for part in ("offshore", "inshore"):
            yield f"SSDD {part}: {detection_f1(data / 'ssdd-scenes' / part, run_dir=run_dir)}"
        yield f"HRSID, odd scenes: {detection_f1(data / 'hrsid', is_odd, run_dir)}"


def pictures(data: Path) -> Iterator[str]:
    for part in ("tune", "offshore", "inshore"):
        yield f"SSDD {part}: {detection_f1(data / 'ssdd-scenes' / part)}"
    yield f"HRSID, even scenes (tuning): {detection_f1(data / 'hrsid', is_even)}"
    yield f"HRSID, odd scenes: {detection_f1(data / 'hrsid', is_odd)}"


def ships(data: Path) -> Iterator[str]:
    """A hit is a detection within 150 m of a chip's centre."""
    by_scene = real_chips(data / "opensarship")
    random = np.random.default_rng(1)
    for kind, is_held_out in (("tuning", False), ("held out", True)):
        chips = [
            chip for name, own in by_scene.items() if (HELD_OUT_SCENE in name) == is_held_out for chip in own
        ]
        sea = real_sea(chips, 12 * PITCH, random)
        scene, places = with_ships(sea, chips)
        for bands, count in (("VV and VH", 2), ("VV", 1)):
            found = positions_in(scene[..., :count])
            hits = (scipy.spatial.distance.cdist(places[:, :2], found).min(axis=1) <= HIT_PIXELS).sum()
            false_alarms = len(positions_in(sea[..., :count]))
            area = sea[..., 0].size / 1e4
            yield (
                f"OpenSARShip, {kind}, {bands}: {hits} of {len(chips)} ships, and {len(found) - hits} "
                f"other detections; {false_alarms} false alarms in {area:.0f} km2 of bare sea"
            )


def seas(_: Path) -> Iterator[str]:
    for name, sea in empty_seas(4000, np.random.default_rng(1)):
        yield f"{name}: {len(positions_in(sea)) / sea[..., 0].size * 1e6:.2f} false alarms in 100 km2"


def shores(_: Path) -> Iterator[str]:
    for name, corner in COASTS.items():
        amplitudes, georeference, ships, kilometres = coast(*corner, 3000, np.random.default_rng(1))
        found = positions_in(amplitudes, georeference)
        hits = (scipy.spatial.KDTree(found).query(ships)[0] <= HIT_PIXELS / 3).sum()
        yield f"{name}, {kilometres:.0f} km: {hits} of {len(ships)} ships, {len(found) - hits} false alarms"


def faintest(_: Path) -> Iterator[str]:
    """Boats of a few pixels, blurred to the resolution of IW GRDH, in plain speckle."""
    random = np.random.default_rng(1)

    def speckle() -> np.ndarray:
        echoes = random.standard_normal((2 * round(LOOKS), 1500, 1500, 2), np.float32)
        intensity = (scipy.ndimage.gaussian_filter(echoes, (0, 0.75, 0.75, 0)) ** 2).mean(axis=0)
        return intensity / intensity.mean()

    sea = speckle()
    corners = 50 + 71 * np.indices((20, 20)).reshape(2, -1).T
    for length, width in ((2, 1), (4, 1), (10, 2)):
        boats = np.zeros(sea.shape[:2])
        for top, left in corners:
            boats[top : top + length, left : left + width] = 1
        boats = scipy.ndimage.gaussian_filter(boats, 0.85)[..., None]
        shares = []
        for decibels in range(9, 22, 3):
            found = positions_in(SEA_LEVELS * np.sqrt(sea * (1 + 10 ** (decibels / 10) * boats)))
            hits = (scipy.spatial.KDTree(found).query(corners)[0] <= HIT_PIXELS).mean()
            shares.append(f"{hits:.0%} at {decibels} dB")
        yield f"{10 * length} x {10 * width} m: {', '.join(shares)}"


def size_errors(folder: Path) -> dict[str, str]:
    errors = defaultdict(list)
    reading = ReadOptions(polarisation="co")
    flagged: Counter = Counter()
    for record in list_inputs(folder, reading).records:
        text = (record.path.parents[1] / "Ship.xml").read_text().replace(r"<\ShipList>", "</ShipList>")
        [ship, *_] = (
            one
            for one in ElementTree.fromstring(text.strip()).iter("ship")
            if record.path.stem.endswith(f"_x{one.findtext('.//Center_x')}_y{one.findtext('.//Center_y')}")
        )
        truth = [float(ship.findtext(f".//{tag}") or 0) for tag in ("Length", "Width")]
        chip = load_chip(record, reading)
        if (
            min(truth) > 0
            and chip.to_ground is not None
            and (size := measure_hull(chip.amplitudes, chip.to_ground))
        ):
            kind = (
                "SLC"
                if "SLC" in record.scene
                else "GRD, reported"
                if HELD_OUT_SCENE in record.scene
                else "GRD, tuning"
            )
            errors[kind].append(np.abs(np.subtract([size.length_m, size.width_m], truth)))
            flagged[kind] += lengths_differ(size.length_m, truth[0])
    return {
        kind: "length {:.1f} m, width {:.1f} m".format(*np.mean(each, axis=0))
        + f", {len(each)} ships, {flagged[kind]} flagged"
        for kind, each in errors.items()
    }


def sizes(data: Path) -> Iterator[str]:
    for kind, errors in size_errors(data / "opensarship").items():
        yield f"mean error, {kind}: {errors}"


def write_product(data: Path, folder: Path, height: int, width: int, **profile: Any) -> tuple[Path, int]:
    """The real product's XML files, with real ships in real sea for pixels. Returns it and its ship count."""
    (source,) = (data / "sentinel1-safe").iterdir()
    product = Path(shutil.copytree(source, folder / source.name, copy_function=shutil.copyfile))
    product.chmod(0o755)
    (product / "measurement").mkdir()
    chips = [chip for own in real_chips(data / "opensarship").values() for chip in own if len(chip) < PITCH]
    random = np.random.default_rng(0)
    sea = np.hstack(np.split(real_sea(chips, 5 * STRIP, random), 5))[:, :width].astype(np.uint16)
    tops, spots = range(0, height, STRIP), range(500, width - 3 * PITCH, 1250)
    offsets = random.integers([STRIP - PITCH, 2 * PITCH], size=(len(tops), len(spots), 2))
    profile |= {"gcps": Annotation.read(next(product.glob("annotation/*.xml"))).grid, "crs": "EPSG:4326"}
    for band, name in enumerate(("vv", "vh")):
        path = product / "measurement" / f"{next(product.glob(f'annotation/*-{name}-*')).stem}.tiff"
        with rasterio.open(path, "w", "GTiff", width, height, 1, dtype="uint16", **profile) as dataset:
            for number, top in enumerate(tops):
                strip = np.roll(sea, 977 * number, axis=1)
                for index, left in enumerate(spots if top + STRIP <= height else []):
                    down, across = offsets[number, index]
                    window = np.s_[down : down + PITCH, left + across : left + across + PITCH]
                    chip = chips[(len(spots) * number + index) % len(chips)]
                    strip[window] = with_ships(strip[window], [chip])[0]
                dataset.write(
                    strip[: height - top, :, band], 1, window=((top, min(top + STRIP, height)), (0, width))
                )
    return product, height // STRIP * len(spots)


def time_detect(source: Path, bands: list[str], ship_count: int, **flags: Any) -> str:
    output = source.with_name("ships.csv")
    ours = time_command("detect", input=source, output=output, **flags)
    theirs = time_python("-c", f"import rasterio\nfor band in {bands!r}: rasterio.open(band).read()")
    found = len(output.read_text().splitlines()) - 1
    return (
        f"{found} detections of {ship_count} ships, {ours}, {ours.seconds / theirs.seconds:.1f} times a read"
    )


def speed(data: Path) -> Iterator[str]:
    for height, width in ((5280, 7900), (16_700, 25_000)):
        for kind, profile in (("deflated", {"compress": "deflate", "zlevel": 1}), ("not compressed", {})):
            with tempfile.TemporaryDirectory() as scratch:
                product, count = write_product(data, Path(scratch), height, width, **profile)
                files = sorted(product.glob("measurement/*"))
                title = f"{width} x {height}"
                yield f"{title}, {kind}: {time_detect(product, list(map(str, files)), count)}"
                if profile:
                    one_band = time_detect(product, [str(files[1])], count, polarisation="vv")
                    yield f"{title}, {kind}, VV: {one_band}"
                    continue
                with zipfile.ZipFile(f"{product}.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
                    for file in product.rglob("*"):
                        archive.write(file, file.relative_to(scratch))
                members = [f"/vsizip/{product}.zip/{file.relative_to(scratch)}" for file in files]
                yield f"{title}, zipped: {time_detect(Path(f'{product}.zip'), members, count)}"


def main() -> None:
    parts = {part.__name__: part for part in (pictures, clutter, ships, seas, shores, faintest, sizes, speed)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--parts", default=",".join(parts))
    given = parser.parse_args()
    for name in given.parts.split(","):
        for line in parts[name](given.data):
            print(line, flush=True)


if __name__ == "__main__":
    main()
