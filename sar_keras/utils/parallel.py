"""Work on chips across all cores. Decoders, OpenCV and NumPy release the interpreter lock."""

import itertools
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


# Set by our commands. A caller's own process is not ours to configure.
OWN_PROCESS = threading.Event()


def count_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_background(work: Callable[[], Result]) -> Future[Result]:
    """Starts it in a thread of its own, for which neither an error nor Ctrl-C has to wait."""
    pool = ThreadPoolExecutor(1)
    started = pool.submit(work)
    pool.shutdown(wait=False)
    return started


def read_ahead(items: Iterable[Item]) -> Iterator[Item]:
    """Makes each item, which may not be None, in another thread while the one before it is used."""
    iterator = iter(items)
    with ThreadPoolExecutor(1) as pool:
        pending = pool.submit(next, iterator, None)
        while (item := pending.result()) is not None:
            pending = pool.submit(next, iterator, None)
            yield item


def map_in_threads(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Results in order. Unlike `Executor.map` it works only a little ahead, so memory stays flat."""
    remaining = iter(items)
    first_two = list(itertools.islice(remaining, 2))
    if len(first_two) < 2:  # starting a thread takes about as long as a chip does
        yield from map(function, first_two)
        return
    workers = count_cores()
    pending: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(workers) as pool:
        for item in itertools.chain(first_two, remaining):
            pending.append(pool.submit(function, item))
            if len(pending) > 4 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
