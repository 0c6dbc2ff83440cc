"""What the benchmarks share: a command's time and memory, and rivals that take turns. Linux only."""

import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

CALLS_A_TURN = 4
# A process starts with its parent's peak memory, so the parent must be a small one.
LAUNCHER = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**20)
"""


class Cost(NamedTuple):
    seconds: float
    gibibytes: float  # the peak of the largest process

    def __str__(self) -> str:
        return f"{self.seconds:.{int(self.seconds < 10)}f} s, {self.gibibytes:.1f} GiB"


def time_python(*arguments: object, code_dir: Path | None = None) -> Cost:
    """From its start to its exit. The sar_keras in `code_dir` comes before the installed one."""
    line = [sys.executable, "-c", LAUNCHER, sys.executable, *map(str, arguments)]
    if (result := subprocess.run(line, stdout=subprocess.PIPE, cwd=code_dir)).returncode:
        sys.exit(f"{' '.join(map(str, arguments))} failed")
    return Cost(*map(float, result.stdout.split()))


def time_command(verb: str, code_dir: Path | None = None, **flags: object) -> Cost:
    given = (f"--{name}={value}" for name, value in flags.items())
    return time_python("-m", f"sar_keras.{verb}", *given, code_dir=code_dir)


def take_turns(rivals: Mapping[str, Callable[[], object]], rounds: int) -> dict[str, np.ndarray]:
    """Seconds a call, in each round."""
    seconds: dict[str, list[float]] = {name: [] for name in rivals}
    for _ in range(rounds):
        for name, call in rivals.items():
            call()  # untimed: it traces, or waits out the rival's spinning threads
            started = time.perf_counter()
            for _ in range(CALLS_A_TURN):
                call()
            seconds[name].append((time.perf_counter() - started) / CALLS_A_TURN)
    return {name: np.array(values) for name, values in seconds.items()}
