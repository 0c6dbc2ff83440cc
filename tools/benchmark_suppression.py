"""Measures the three suppression methods and prints the table in docs/suppression.md.

python tools/benchmark_suppression.py --data=DIR

DIR holds fusar5/, opensarship/ and ssdd/ (chips/ and hulls/).
Run nothing else meanwhile: the last rows are times.
"""

import argparse
import time
from collections.abc import Callable
from dataclasses import astuple
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from scipy import ndimage

from sar_keras.chips import read_chip
from sar_keras.chips.reading import load_chip
from sar_keras.chips.ship_search import FLOOD_SHARE
from sar_keras.config.options import DataOptions, ReadOptions
from sar_keras.datasets.layouts import list_inputs
from sar_keras.datasets.overlaps import connect, find_overlaps
from sar_keras.datasets.simulator import SHIP_TYPES, SimulatedChip, simulate_chip
from sar_keras.datasets.survey import survey_dataset
from sar_keras.sidelobe import METHODS, measure_quality, suppress

Outlined = list[tuple[np.ndarray, np.ndarray]]
LINE = 35
TIMED_CHIPS = 40


def ssdd_halves(folder: Path) -> tuple[Outlined, Outlined]:
    """The tuning half and the reported half. The second leaves out the ships that are in the first too."""
    survey = survey_dataset(folder, DataOptions(classes=("chips",)))
    # The halves were cut by shared pixels alone, and hull's constants were tuned on that first half.
    overlaps = find_overlaps([chip.fingerprint for chip in survey.chips])
    sets = connect(len(survey.chips), [(one.first, one.second) for one in overlaps])
    groups = survey.groups()
    halves: tuple[list[int], list[int]] = ([], [])
    for number in np.unique(sets):
        min(halves, key=len).extend(np.flatnonzero(sets == number).tolist())

    def outlined(indices: list[int]) -> Outlined:
        paths = [survey.chips[index].record.path for index in indices]
        return [(read_chip(path), read_chip(folder / "hulls" / path.name) > 0) for path in paths]

    return outlined(halves[0]), outlined([one for one in halves[1] if groups[one] not in groups[halves[0]]])


def mean_iou(chips: Outlined, method: str) -> str:
    masks = [(suppress(chip, method).mask, hull) for chip, hull in chips]
    return f"{np.mean([(mask & hull).sum() / (mask | hull).sum() for mask, hull in masks]):.3f}"


def energy_shares(chips: list[SimulatedChip], method: str) -> list[str]:
    shares = []
    for chip in chips:
        mask = suppress(chip.amplitudes, method).mask
        energy = chip.ship_alone**2
        removed = energy[~chip.hull & ~mask].sum() / energy[~chip.hull].sum()
        shares.append((removed, energy[chip.hull & mask].sum() / energy[chip.hull].sum()))
    return [f"{share:.1%}" for share in np.mean(shares, axis=0)]


def on_real_chips(chips: list[np.ndarray], method: str) -> dict[str, str]:
    blank = flooded = adapted = 0
    qualities = []
    for chip in chips:
        result = suppress(chip, method)
        blank += not result.image.any()
        flooded += result.mask.mean() > FLOOD_SHARE
        adapted += bool(result.adaptations)
        qualities.append(astuple(measure_quality(chip, result.mask)))
    quality = "{:.4f}, {:.4f}, {:.2f}".format(*np.mean(qualities, axis=0))
    return {"blank": str(blank), "flooded": str(flooded), "adapted": str(adapted), "quality": quality}


def scipy_line_medians(binary: np.ndarray) -> None:
    for footprint in (np.ones((1, LINE)), np.ones((LINE, 1)), np.eye(LINE), np.eye(LINE)[::-1]):
        ndimage.median_filter(binary, footprint=footprint)


def milliseconds(chips: list[np.ndarray]) -> dict[str, float]:
    """Mean time a chip on one thread, interleaved. SciPy gets the binary map, which is its fastest case."""
    cv2.setNumThreads(1)
    totals = dict.fromkeys(["scipy", *METHODS], 0.0)
    for chip in chips:
        binary = suppress(chip, "maxmedian").stages["binary map"].view(np.uint8)
        jobs: dict[str, Callable[[], object]] = {
            method: partial(suppress, chip, method) for method in METHODS
        }
        for name, job in (jobs | {"scipy": partial(scipy_line_medians, binary)}).items():
            started = time.perf_counter()
            job()
            totals[name] += 1000 * (time.perf_counter() - started) / len(chips)
    return totals


def read_all(folder: Path) -> list[np.ndarray]:
    return [
        load_chip(record, ReadOptions()).amplitudes for record in list_inputs(folder, ReadOptions()).records
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    data = parser.parse_args().data
    tuning, reported = ssdd_halves(data / "ssdd")
    random = np.random.default_rng(0)
    simulated = [simulate_chip(label, random, side) for label in SHIP_TYPES for side in (128, 256) * 50]
    fusar, opensarship = read_all(data / "fusar5"), read_all(data / "opensarship")
    times = milliseconds([chip for chip in fusar if chip.shape == (512, 512)][:: len(fusar) // TIMED_CHIPS])

    columns = []
    for method in METHODS:
        removed, kept = energy_shares(simulated, method)
        large, small = on_real_chips(fusar, method), on_real_chips(opensarship, method)
        speed_up = times["scipy"] / times[method]
        columns.append(
            {
                f"mean IoU, SSDD's reported half ({len(reported)} chips)": mean_iou(reported, method),
                f"mean IoU, SSDD's tuning half ({len(tuning)})": mean_iou(tuning, method),
                f"simulated ({len(simulated)}): sidelobe energy removed": removed,
                f"simulated ({len(simulated)}): hull energy kept": kept,
                f"fusar5 ({len(fusar)}): blank, flooded": f"{large['blank']}, {large['flooded']}",
                f"fusar5 ({len(fusar)}): adapted": large["adapted"],
                f"opensarship ({len(opensarship)}): blank": small["blank"],
                f"opensarship ({len(opensarship)}): adapted": small["adapted"],
                "fusar5: mean UR, DR, C": large["quality"],
                "ms a 512x512 chip": f"{times[method]:.1f}",
                f"times faster than SciPy's four medians ({times['scipy']:.0f} ms)": f"{speed_up:.0f}",
                "cost against maxmedian": f"{times[method] / times['maxmedian']:.1f}",
            }
        )
    print(f"| measure | {' | '.join(METHODS)} |\n{'|---' * (1 + len(METHODS))}|")
    for measure in columns[0]:
        print(f"| {measure} | {' | '.join(column[measure] for column in columns)} |")


if __name__ == "__main__":
    main()
