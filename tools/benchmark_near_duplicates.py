"""The share of each kind of copy that the audit joins to its original, and the audit's time by size.

python tools/benchmark_near_duplicates.py --data_dir=DIR [--sizes=1000,10000]
"""

import argparse
import io
import itertools
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image, ImageFilter, ImageOps

from sar_keras.chips.reading import load_chip
from sar_keras.config.options import ReadOptions
from sar_keras.datasets.fingerprint import fingerprint
from sar_keras.datasets.layouts import list_inputs
from sar_keras.datasets.near_duplicates import find_near_duplicates
from sar_keras.datasets.overlaps import connect
from sar_keras.datasets.simulator import simulate_chip
from sar_keras.utils.parallel import map_in_threads

COPIED = 100
Change = Callable[[Image.Image, np.random.Generator], Image.Image]


def as_jpeg(image: Image.Image) -> Image.Image:
    image.save(encoded := io.BytesIO(), "JPEG", quality=75)
    return Image.open(encoded)


def cropped(image: Image.Image, random: np.random.Generator) -> Image.Image:
    left, top, right, bottom = map(round, random.uniform(0, 0.06, 4) * (image.size * 2))
    return ImageOps.mirror(image.crop((left, top, image.width - right, image.height - bottom)))


def noised(image: Image.Image, random: np.random.Generator) -> Image.Image:
    return Image.fromarray(
        (np.asarray(image) + random.normal(0, 6, image.size[::-1])).clip(0, 255).astype(np.uint8)
    )


KINDS: dict[str, Change] = {
    "flipped, as JPEG": lambda image, _: as_jpeg(ImageOps.mirror(image)),
    "turned by any angle": lambda image, random: image.rotate(
        random.uniform(0, 360), Image.Resampling.BILINEAR
    ),
    "resized by 0.6 to 1.5": lambda image, random: ImageOps.scale(image, random.uniform(0.6, 1.5)),
    "flipped, up to 6% cropped off each side": cropped,
    "flipped and brightened": lambda image, _: ImageOps.flip(
        image.point(lambda level: min(255, 1.4 * level))
    ),
    "blurred by a pixel": lambda image, _: image.filter(ImageFilter.GaussianBlur(1)),
    "noised by 6 grey levels": noised,
}


def duplicate_sets(chips: list[np.ndarray]) -> np.ndarray:
    fingerprints = list(map_in_threads(lambda chip: fingerprint(chip.astype(np.float32)), chips))
    links = find_near_duplicates(fingerprints, [""] * len(chips), [""] * len(chips))
    return connect(len(chips), [(link.first, link.second) for link in links])


def share_found(chips: list[np.ndarray], change: Change) -> float:
    """`chips` are 8-bit. All are searched, and up to COPIED of them have a copy."""
    random = np.random.default_rng(1)
    chosen = random.permutation(len(chips))[:COPIED]
    sets = duplicate_sets(chips + [np.asarray(change(Image.fromarray(chips[i]), random)) for i in chosen])
    return float(np.mean(sets[chosen] == sets[len(chips) :]))


def as_bytes(amplitudes: np.ndarray) -> np.ndarray:
    return (amplitudes / np.quantile(amplitudes, 0.9995) * 255).clip(0, 255).astype(np.uint8)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data_dir", type=Path, required=True)
    parser.add_argument("--sizes", default="", help="numbers of simulated chips to time the search on")
    given = parser.parse_args()
    records = list_inputs(given.data_dir, ReadOptions()).records
    chips = [as_bytes(load_chip(record, ReadOptions()).amplitudes) for record in records]
    for name, change in KINDS.items():
        print(f"{name}: {share_found(chips, change):.0%}", flush=True)
    random = np.random.default_rng(0)
    for size in map(int, filter(None, given.sizes.split(","))):
        labels = itertools.islice(itertools.cycle(("Carrier", "Fishing", "Tanker")), size)
        chips = [simulate_chip(label, random).amplitudes for label in labels]
        started = time.perf_counter()
        joined = size - len(set(duplicate_sets(chips)))
        print(f"{size} chips: {time.perf_counter() - started:.1f} s; {joined} falsely joined", flush=True)


if __name__ == "__main__":
    main()
