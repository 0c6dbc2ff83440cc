"""Reads a CSV table as spreadsheets save it."""

import csv
import io
import itertools
import math
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sar_keras.errors import InputError, name_some
from sar_keras.utils.storage import FORMULA_STARTS
from sar_keras.utils.text import read_text

MAX_BYTES = 100_000_000
MAX_TITLE_ROWS = 30
# Each column that we read, with the headers that people give it. The first that a table has is taken.
Columns = Mapping[str, Sequence[str]]


class NoHeaderError(InputError):
    """No row of a table names the columns that are needed."""


@dataclass(frozen=True)
class Table:
    path: Path
    header: list[str]  # as written
    positions: dict[str, int]  # of the columns that were asked for and found
    rows: list[tuple[int, list[Any]]]  # with their line numbers
    separator: str = ","
    title: str = ""  # the lines above the header

    def __iter__(self) -> Iterator[tuple[int, dict[str, str]]]:
        return ((line, {name: cells[at] for name, at in self.positions.items()}) for line, cells in self.rows)

    @property
    def other_columns(self) -> dict[str, int]:
        return {name: at for at, name in enumerate(self.header) if name and at not in self.positions.values()}


def read_table(path: Path, required: Columns, optional: Columns | None = None) -> Table:
    text = read_text(path, MAX_BYTES)
    if found := find_header(path, text, required):
        separator, line, header = found
        positions = find_columns(header, {**required, **(optional or {})})
        rows = [row for row in _rows(path, text, separator, strict=True, after=line) if row[1] != header]
        title = "".join(itertools.islice(io.StringIO(text, newline=""), line - 1))
        return _checked(Table(path, header, positions, rows, separator, title))
    wanted = " and ".join(f"one '{name}' column" for name in required)
    others = [
        f"{name} may be headed {name_some(heads[1:6])}" for name, heads in required.items() if heads[1:]
    ]
    raise NoHeaderError(f"{path}: needs a header row with {wanted}{''.join(f'; {hint}' for hint in others)}")


def find_header(path: Path, text: str, required: Columns) -> tuple[str, int, list[str]] | None:
    """The separator, and the line and cells of the first row that names every required column.

    Case, spaces and `_` do not count.
    """
    # Excel's "sep=;" line is blanked, so that line numbers hold.
    text = re.sub(r'\A"?sep=."?', "", text)
    for separator in ",;\t|":
        for line, header in itertools.islice(_rows(path, text, separator, strict=False), MAX_TITLE_ROWS):
            if len(find_columns(header, required)) == len(required):
                return separator, line, header
    return None


def plain_columns(*names: str) -> Columns:
    return {name: (name,) for name in names}


def _key(header: str) -> str:
    # SNAP writes a column's type after its name.
    return re.sub(r":(integer|double|float|string|point)$|[\W_]", "", header.casefold())


def find_columns(header: list[str], columns: Columns) -> dict[str, int]:
    keys = [_key(cell) for cell in header]
    found = {
        name: [keys.index(_key(heading)) for heading in heads if _key(heading) in keys]
        for name, heads in columns.items()
    }
    return {name: positions[0] for name, positions in found.items() if positions}


def _checked(table: Table) -> Table:
    keys = [_key(cell) for cell in table.header]
    width = len(table.header)
    for position in table.positions.values():
        if keys.count(keys[position]) > 1:
            raise InputError(
                f"{table.path}: has two '{table.header[position]}' columns; rename or remove one"
            )
    for line, cells in table.rows:
        if any(cells[width:]):
            raise InputError(
                f"{table.path}, line {line}: has more cells than the header; quote any separator"
            )
        if len(cells) <= max(table.positions.values()):
            raise InputError(
                f"{table.path}, line {line}: has fewer cells than the header; complete or remove it"
            )
        cells += [""] * (width - len(cells))
    return table


def _rows(
    path: Path, text: str, separator: str, strict: bool, after: int = 0
) -> Iterator[tuple[int, list[str]]]:
    lines = itertools.islice(io.StringIO(text, newline=None), after, None)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    try:
        for row in reader:
            if any(cells := [_plain(cell) for cell in row]):
                yield after + reader.line_num, cells
    except csv.Error as error:
        if strict:
            place = f"{path}, line {after + reader.line_num}"
            raise InputError(f"{place}: {error}; check its quotation marks") from None


def _plain(cell: str) -> str:
    """Also undoes the apostrophe that our own tables put before a would-be formula."""
    cell = cell.strip()
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(FORMULA_STARTS) else cell


def parse_number(cell: str) -> float:
    """With a decimal point or comma. NaN for a cell that is empty or says that it is. Raises ValueError."""
    text = unicodedata.normalize("NFKC", cell).replace(",", ".").replace("\N{MINUS SIGN}", "-")
    return math.nan if text.lower() in ("", "na", "n/a", "#n/a", "null") else float(text)
