"""Messages and progress bars."""

import sys
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm


def say(message: str) -> None:
    tqdm.write(message)
    sys.stdout.flush()


def progress(items: Iterable[Any] | None, description: str, unit: str = "chip", **options: Any) -> tqdm:
    """A bar with time left. It redraws rarely in a log file, where every redraw is kept."""
    interval = 0.2 if sys.stderr.isatty() else 15
    return tqdm(
        items, description, unit=unit, mininterval=interval, maxinterval=60, leave=False, **options
    )
