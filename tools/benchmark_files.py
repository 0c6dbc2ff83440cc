"""Times files to labels, as whole commands: `predict` beside a plain PyTorch script.

pip install torch
python tools/benchmark_files.py --run_dir=RUN --input=DIR

RUN is a default run on long hulls, such as fusar5's, and DIR holds TIFF chips of one band. Run nothing
else meanwhile.
"""

import argparse
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from timing import time_command, time_python

ROUNDS = 3
SCRIPT = Path(__file__).with_name("torch_predict.py")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--run_dir", type=Path, required=True)
    parser.add_argument("--input", type=Path, required=True)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        ours, theirs = Path(scratch, "ours.csv"), Path(scratch, "theirs.csv")
        rivals = {
            "`predict`": partial(
                time_command, "predict", run_dir=given.run_dir, input=given.input, output=ours
            ),
            "PyTorch, ResNet18 at 224 pixels": partial(time_python, SCRIPT, given.input, theirs, "resnet18"),
            "PyTorch, the same networks": partial(time_python, SCRIPT, given.input, theirs, "same"),
        }
        seconds = np.median([[run().seconds for run in rivals.values()] for _ in range(ROUNDS)], axis=0)
    print("| | time | over ours |\n|---|---|---|")
    for name, own in zip(rivals, seconds, strict=True):
        print(f"| {name} | {own:.1f} s | {own / seconds[0]:.1f} |")


if __name__ == "__main__":
    main()
