"""Cuts chips into batches, and joins the results."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TypeVar

import numpy as np

Item = TypeVar("Item")
# Arrays whose first axis is the chip.
NamedArrays = Mapping[str, np.ndarray]


def batch_slices(count: int, size: int) -> list[slice]:
    return [slice(start, start + size) for start in range(0, count, size)]


def take_rows(arrays: NamedArrays, rows: slice | np.ndarray) -> dict[str, np.ndarray]:
    return {name: values[rows] for name, values in arrays.items()}


def join_rows(batches: Sequence[NamedArrays]) -> dict[str, np.ndarray]:
    return {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}


def batches_of(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    """For a stream, of which only one batch is taken at a time."""
    remaining = iter(items)
    while batch := list(itertools.islice(remaining, size)):
        yield batch
