"""Who the vessels are. Each one's type, length and identity are joined from whichever rows have them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress

import numpy as np
import pyarrow as pa

from sar_keras.ais.reading.cells import as_texts, parse_measure
from sar_keras.ais.reports import Vessel
from sar_keras.ais.ship_types import is_vessel, type_names
from sar_keras.datasets.layouts.folders import PART_NAMES
from sar_keras.datasets.layouts.identities import GROUP_COLUMNS, group_of, parse_mmsi
from sar_keras.errors import InputError
from sar_keras.scenes.blobs import LONGEST_SHIP

IDENTITIES = ("mmsi", "vessel_id", "imo")
STATIC = ("mmsi", *GROUP_COLUMNS, "split", "label", "length", "to_bow", "to_stern", "station")
# A type is the vessel's if this share of the rows that give one agree.
AGREEMENT = 0.8
TALLIES_AT_ONCE = 16

Cells = Mapping[str, str]


class Register:
    """Numbers the vessels from 0. A row that identifies none is a vessel of its own."""

    def __init__(self) -> None:
        self._numbers: dict[Hashable, int] = {}
        self._rows: dict[Hashable, list[tuple[Cells, int]]] = defaultdict(list)  # each with how often it came
        self._tallies: list[pa.Table] = []
        self.is_timed = False
        self.has_ais_types = False

    def tally(self, columns: Mapping[str, pa.Array]) -> None:
        """Takes note of a batch of rows, wherever and whenever they are."""
        if not columns.keys() & set(IDENTITIES):
            return
        names = [name for name in STATIC if name in columns]
        distinct = pa.table({name: columns[name] for name in names}).group_by(names, use_threads=False)
        counted = distinct.aggregate([([], "count_all")])
        texts = {name: as_texts(counted[name].combine_chunks()) for name in names}
        self._tallies.append(pa.table(texts | {"count": counted["count_all"]}))
        if len(self._tallies) > TALLIES_AT_ONCE:
            self._tallies = [self._merged_tallies()]

    def numbers_of(
        self, columns: Mapping[str, pa.Array], count: int, place: Callable[[int], str]
    ) -> np.ndarray:
        """The vessel of each of the rows that are kept. `place` names a row's line."""
        identities = {name: as_texts(columns[name]) for name in self._identity_columns if name in columns}
        rows = pa.table(identities | {"row": np.arange(count)})
        numbers = np.full(count, -1)
        if identities:
            groups = rows.group_by(list(identities), use_threads=False).aggregate([("row", "list")])
            members = groups["row_list"].combine_chunks()
            firsts = members.values.take(members.offsets[:-1]).to_pylist()
            keys = map(self._key_of, groups.select(list(identities)).to_pylist(), map(place, firsts))
            of_group = [self._numbers.setdefault(key, len(self._numbers)) if key else -1 for key in keys]
            numbers[members.values.to_numpy()] = np.repeat(of_group, members.value_lengths().to_numpy())
        unknown = np.flatnonzero(numbers < 0)
        statics = {name: as_texts(columns[name].take(unknown)) for name in STATIC if name in columns}
        for index, cells in zip(unknown, pa.table(statics | {"row": unknown}).to_pylist(), strict=True):
            numbers[index] = key = len(self._numbers)
            self._numbers[key] = key
            self._rows[key].append((cells, 1))
        return numbers

    def vessels(self, place: Callable[[int], str]) -> list[Vessel]:
        """By their numbers. `place` names a vessel's line."""
        for cells in self._merged_tallies().to_pylist() if self._tallies else []:
            with suppress(InputError):  # a bad MMSI matters only in the rows that are kept
                if key := self._key_of(cells, ""):
                    self._rows[key].append((cells, cells["count"]))
        every_row = [cells for rows in self._rows.values() for cells, _ in rows]
        names = type_names({cells.get("label", "") for cells in every_row}, self.has_ais_types)
        # A column that names no part at all, such as a current's `set`, is no split.
        has_split = any(cells.get("split", "").lower() in PART_NAMES for cells in every_row)
        return [
            _vessel_from(
                self._rows[key], names, _split_of(self._rows[key], place(number)) if has_split else ""
            )
            for key, number in self._numbers.items()
        ]

    def __len__(self) -> int:
        return len(self._numbers)

    @property
    def _identity_columns(self) -> tuple[str, ...]:
        """Without times, two rows of one IMO number can only be two sightings."""
        return IDENTITIES if self.is_timed else ("mmsi",)

    def _key_of(self, cells: Cells, place: str) -> str:
        if mmsi := "".join(parse_mmsi(cells.get("mmsi", ""), place)):
            return mmsi
        group = group_of({name: cells.get(name, "") for name in self._identity_columns})
        return group and f"group {group}"

    def _merged_tallies(self) -> pa.Table:
        table = pa.concat_tables(self._tallies, promote_options="default")
        names = [name for name in table.column_names if name != "count"]
        merged = table.group_by(names, use_threads=False).aggregate([("count", "sum")])
        return pa.table({name: merged[name].fill_null("") for name in names} | {"count": merged["count_sum"]})


def _vessel_from(rows: list[tuple[Cells, int]], names: dict[str, str], split: str) -> Vessel:
    def votes(value_of: Callable[[Cells], Hashable]) -> Counter:
        counts: Counter = Counter()
        for cells, count in rows:
            if value := value_of(cells):
                counts[value] += count
        return counts

    def commonest(counts: Counter) -> str:
        return max(counts, key=lambda value: counts[value], default="")

    first_cells, _ = rows[0]
    mmsi = "".join(parse_mmsi(first_cells.get("mmsi", ""), ""))
    types = votes(lambda cells: names[cells.get("label", "")])
    as_vessel = votes(lambda cells: is_vessel(mmsi, cells.get("station", ""))).total()
    return Vessel(
        mmsi=mmsi,
        label=commonest(types),
        has_several_types=types[commonest(types)] < AGREEMENT * types.total(),
        length=float(commonest(votes(_length_of)) or np.nan),
        group=commonest(votes(group_of)),
        split=split,
        is_vessel=2 * as_vessel >= sum(count for _, count in rows),
    )


def _length_of(cells: Cells) -> float:
    """0 where it is unknown, as AIS itself has it."""
    whole, to_bow, to_stern = (
        parse_measure(cells.get(name, "")) for name in ("length", "to_bow", "to_stern")
    )
    return next((length for length in (whole, to_bow + to_stern) if 0 < length <= LONGEST_SHIP), 0)


def _split_of(rows: list[tuple[Cells, int]], place: str) -> str:
    texts = {cells.get("split", "").lower() for cells, _ in rows} - {""}
    if unknown := sorted(texts - PART_NAMES.keys()):
        raise InputError(f"{place}: split must be train, validation, test or empty; got {unknown[0]!r}")
    parts = sorted({PART_NAMES[text] for text in texts})
    if len(parts) > 1:
        raise InputError(f"{place}: this vessel is in both {parts[0]} and {parts[1]}; keep it on one side")
    return parts[0] if parts else ""
