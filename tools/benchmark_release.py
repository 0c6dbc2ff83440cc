"""Times this checkout beside an earlier commit, with default settings. Run nothing else meanwhile.

python tools/benchmark_release.py --data_dir=DIR [--commit=2b6e4f9]

DIR is a folder of class folders of TIFF chips. Each side trains its own run, and predicts with that.
"""

import argparse
import functools
import io
import subprocess
import tarfile
import tempfile
from pathlib import Path

import numpy as np
from timing import take_turns, time_command

from sar_keras.chips import read_chip
from sar_keras.utils.backend import start_backend

ROOT = Path(__file__).parents[1]
ROUNDS = 3
RAW_BATCH = 16


def unpack(commit: str, folder: Path) -> Path:
    archive = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
    return folder


def show(what: str, then: float, now: float, unit: str) -> None:
    print(f"| {what} | {then:.3g} {unit} | {now:.3g} {unit} | {then / now:.1f} |", flush=True)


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
        for what, source in (("one chip", files[0]), (f"{len(files)} chips", data)):
            rounds = [
                [
                    time_command(
                        "predict", code, run_dir=run, input=source, output=run.with_suffix(".csv")
                    ).seconds
                    for code, run in sides.items()
                ]
                for _ in range(ROUNDS)
            ]
            before, after = np.median(rounds, axis=0)
            show(f"`predict`, {what}", before, after, "s")
        models = [run / "saved_model" for run in sides.values()]
        before, after = time_saved_models(models, files)
        show("the SavedModel, a raw chip", before, after, "ms")
        before, after = (sum(part.stat().st_size for part in one.rglob("*")) / 1e6 for one in models)
        show("the SavedModel's size", before, after, "MB")


if __name__ == "__main__":
    main()
