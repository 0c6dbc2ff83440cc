"""Times this checkout beside an earlier commit, with default settings. Run nothing else meanwhile.

python tools/benchmark_release.py --data_dir=DIR [--commit=2b6e4f9]

DIR is a folder of class folders of TIFF chips. Each side trains its own run, and predicts with that.
"""

import argparse
import csv
import functools
import io
import random
import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
from timing import take_turns, time_command

from sar_keras.chips import read_chip
from sar_keras.utils.backend import start_backend

ROOT = Path(__file__).parents[1]
ROUNDS = 3
RAW_BATCH = 16
TESTED = 150
CLASSIFY = """
import pathlib, sys, time
from sar_keras.runs import load_model
model = load_model(sys.argv[1])
paths = list(pathlib.Path(sys.argv[2]).rglob("*.tif*"))
started = time.perf_counter()
for path in paths:
    model.classify(path)
print(1000 * (time.perf_counter() - started) / len(paths))
"""
# From a side's code and its run to a time.
Job = Callable[[Path, Path], float]


def unpack(commit: str, folder: Path) -> Path:
    archive = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
    return folder


def show(what: str, then: float, now: float, unit: str) -> None:
    print(f"| {what} | {then:.3g} {unit} | {now:.3g} {unit} | {then / now:.1f} |", flush=True)


def copy_test_chips(data: Path, run: Path, folder: Path) -> Path:
    with (run / "split.csv").open(newline="") as stream:
        names = [row["path"] for row in csv.DictReader(stream) if row["split"] == "test"]
    for name in random.Random(0).sample(names, min(TESTED, len(names))):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(data / name, folder / name)
    return folder


def time_predict(source: Path, code: Path, run: Path) -> float:
    return time_command("predict", code, run_dir=run, input=source, output=run.with_suffix(".csv")).seconds


def time_evaluate(chips: Path, code: Path, run: Path) -> float:
    return time_command(
        "evaluate", code, run_dir=run, data_dir=chips, output_dir=run.with_suffix(".out")
    ).seconds


def time_classify(chips: Path, code: Path, run: Path) -> float:
    return float(subprocess.check_output([sys.executable, "-c", CLASSIFY, run, chips], cwd=code))


def median_of_rounds(job: Job, sides: dict[Path, Path]) -> tuple[float, float]:
    then, now = np.median([[job(code, run) for code, run in sides.items()] for _ in range(ROUNDS)], axis=0)
    return then, now


def time_saved_models(models: list[Path], files: list[Path]) -> list[float]:
    """Milliseconds a raw chip."""
    start_backend()
    import tensorflow as tf

    chips = [read_chip(path) for path in files[: 2 * RAW_BATCH]]
    batch = tf.constant(
        np.stack([one for one in chips if one.shape == chips[0].shape][:RAW_BATCH])[..., None]
    )
    loaded = {str(path): tf.saved_model.load(str(path)) for path in models}
    rivals = {
        name: functools.partial(one.signatures["serving_default"], chips=batch)
        for name, one in loaded.items()
    }
    return [1000 * float(np.median(one)) / len(batch) for one in take_turns(rivals, 3 * ROUNDS).values()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data_dir", type=Path, required=True)
    parser.add_argument("--commit", default="2b6e4f9")
    given = parser.parse_args()
    data = given.data_dir.absolute()
    files = sorted(data.rglob("*.tif*"))
    print(f"| | {given.commit} | now | ratio |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        sides = {
            unpack(given.commit, Path(scratch, "code")): Path(scratch, "then"),
            ROOT: Path(scratch, "now"),
        }
        for code in sides:  # untimed: it compiles the code, and brings the chips into memory
            time_command("audit", code, data_dir=data, output_dir=Path(scratch, "audits", sides[code].name))
        then, now = (time_command("train", code, data_dir=data, run_dir=run) for code, run in sides.items())
        show("`train`", then.seconds, now.seconds, "s")
        tested = copy_test_chips(data, sides[ROOT], Path(scratch, "tested"))
        jobs: dict[str, Job] = {
            "`predict`, one chip": functools.partial(time_predict, files[0]),
            f"`predict`, {len(files)} chips": functools.partial(time_predict, data),
            f"`evaluate`, {TESTED} chips": functools.partial(time_evaluate, tested),
        }
        for what, job in jobs.items():
            show(what, *median_of_rounds(job, sides), "s")
        show(
            "`classify`, a call a chip",
            *median_of_rounds(functools.partial(time_classify, tested), sides),
            "ms",
        )
        models = [run / "saved_model" for run in sides.values()]
        before, after = time_saved_models(models, files)
        show("the SavedModel, a raw chip", before, after, "ms")
        before, after = (sum(part.stat().st_size for part in one.rglob("*")) / 1e6 for one in models)
        show("the SavedModel's size", before, after, "MB")


if __name__ == "__main__":
    main()
