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


def count_rows(arrays: NamedArrays) -> int:
    return len(next(iter(arrays.values())))


def split_rows(arrays: NamedArrays, size: int) -> list[dict[str, np.ndarray]]:
    return [take_rows(arrays, rows) for rows in batch_slices(count_rows(arrays), size)]


def join_rows(batches: Sequence[NamedArrays]) -> dict[str, np.ndarray]:
    return {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}


def batches_of(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    """For a stream, of which only one batch is taken at a time."""
    remaining = iter(items)
    while batch := list(itertools.islice(remaining, size)):
        yield batch
