"""Runs jobs in worker processes, so that a run that the system kills does not end the study."""

import functools
import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Generator, Sequence
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Any

from sar_keras.errors import InputError
from sar_keras.studies.job import Job, run_job
from sar_keras.studies.prepared import PreparedChips
from sar_keras.utils.backend import share_cores
from sar_keras.utils.parallel import count_cores

# Each job as it ends, with why it failed or an empty string.
Endings = Generator[tuple[Job, str], None, None]


def run_locally(jobs: Sequence[Job], workers: int) -> Endings:
    waiting = deque(jobs)
    workers = min(workers, len(jobs))
    cores_each = max(1, count_cores() // workers)
    networks = _fewest_trained_networks(jobs)
    context = multiprocessing.get_context("spawn")
    processes: dict[Any, BaseProcess] = {}
    busy: dict[Any, Job] = {}
    try:
        while waiting or busy:
            while waiting and len(processes) < workers:
                ours, theirs = context.Pipe()
                processes[ours] = context.Process(
                    target=_serve, args=(theirs, networks, cores_each), daemon=True
                )
                processes[ours].start()
                theirs.close()
            for pipe in processes:
                if waiting and pipe not in busy:
                    busy[pipe] = waiting.popleft()
                    pipe.send(busy[pipe])
            for pipe in wait(list(busy)):
                yield busy.pop(pipe), _receive(pipe, processes)
    finally:
        for process in processes.values():
            process.kill()
            process.join()


def _fewest_trained_networks(jobs: Sequence[Job]) -> int:
    open_once = functools.cache(PreparedChips.open)
    try:
        return min(job.describe(open_once(job.prepared)).trained_networks for job in jobs)
    except (InputError, OSError):
        return 1  # that job's worker will say what is wrong, and the other runs go on


def _receive(pipe: Any, processes: dict[Any, BaseProcess]) -> str:
    try:
        return pipe.recv()
    except (EOFError, ConnectionError):
        process = processes.pop(pipe)
        process.join()
        return f"its process died (status {process.exitcode}), perhaps for lack of memory; repeat the command"


def _serve(pipe: Connection, networks: int, cores: int) -> None:
    # The parent handles Ctrl-C, and this process ends when the parent does.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    share_cores(networks, cores)
    try:
        while True:
            pipe.send(run_job(pipe.recv()))
    except (EOFError, ConnectionError):
        return


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
