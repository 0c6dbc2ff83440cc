"""Opens tables of positions of any size, to be read in batches: CSV, Parquet, NMEA and GeoJSON."""

import io
import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa
import shapely
from pyarrow import csv

from sar_keras.ais.reading import nmea
from sar_keras.ais.reading.columns import COLUMNS, columns_to_read
from sar_keras.errors import InputError, first_line
from sar_keras.scenes.archives import archive_of, list_members, open_file
from sar_keras.scenes.points import MAP, PIXEL, features_as_table, is_geojson
from sar_keras.utils.tables import Table, find_header, read_table
from sar_keras.utils.text import decode_start

COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}
PARQUET = (".parquet", ".geoparquet", ".pq")
TABLES = (".csv", ".tsv", ".txt", ".nmea", ".nm4", ".ais", ".log", ".geojson", *PARQUET)
# A CSV of up to this size may have been through a spreadsheet, so a slower, tolerant reader takes it.
SMALL_BYTES = 1_000_000
START_BYTES = 2**16
BATCH_BYTES = 2**22
BATCH_ROWS = 2**16
# The columns that make a row the header. A table with no positions may still give ship types.
HEADERS = (MAP, PIXEL, {name: COLUMNS[name] for name in ("mmsi", "label")})

# A batch's columns by their number in the header, and each row's line.
Batch = tuple[dict[int, pa.Array], np.ndarray]


@dataclass
class TableFile:
    path: Path
    header: list[str]
    batches: Iterator[Batch]
    unit: str = "line"  # what its rows are counted in
    is_small: bool = False
    broken_lines: list[int] = field(default_factory=list)  # which grows as it is read


def list_tables(path: Path) -> list[Path]:
    """In a folder or a zip, the files that are named as tables. Any other file is taken for one."""
    if path.is_dir():
        files = sorted(file for file in path.rglob("*") if file.is_file())
    elif path.suffix.lower() == ".zip":
        files = list_members(path)
    else:
        return [path]
    tables = []
    for file in files:
        if any(part.startswith((".", "__MACOSX")) for part in file.relative_to(path).parts):
            continue
        if file.suffix.lower() == ".zip" and path.is_dir():
            tables += list_tables(file)
        elif _kind_of(file) in TABLES:
            tables.append(file)
    return tables


def open_table(path: Path, scene_times: list[float]) -> TableFile | None:
    """None if it has no header that we know. `scene_times` save decoding most of an NMEA log."""
    is_plain = not archive_of(path) and path.suffix.lower() not in COMPRESSIONS
    if is_plain and is_geojson(path):
        return _whole(features_as_table(path), "feature")
    if _kind_of(path) in PARQUET:
        return _parquet(path)
    with _opened(path) as stream:
        start = stream.read(START_BYTES)
    if nmea.SENTENCE.search(start.lstrip().partition(b"\n")[0]):
        return _nmea(path, scene_times)
    text, encoding = decode_start(path, start)
    for required in HEADERS:
        if found := find_header(path, text, required):
            if is_plain and path.stat().st_size <= SMALL_BYTES:
                return _whole(read_table(path, required, COLUMNS), "line")
            return _streamed_csv(path, *found, encoding)
    return _nmea(path, scene_times) if nmea.SENTENCE.search(start) else None


def _kind_of(path: Path) -> str:
    name = path.with_suffix("") if path.suffix.lower() in COMPRESSIONS else path
    return name.suffix.lower()


@contextmanager
def _opened(path: Path) -> Iterator[pa.NativeFile]:
    compression = COMPRESSIONS.get(path.suffix.lower())
    with open_file(path) as file, _arrow_errors(path), pa.input_stream(file, compression) as stream:
        yield stream


@contextmanager
def _arrow_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise InputError(f"{path}: is damaged or cut short ({first_line(error)}); get it again") from None


def _whole(table: Table, unit: str) -> TableFile:
    columns = {
        at: pa.array(["" if cells[at] is None else str(cells[at]) for _, cells in table.rows], pa.string())
        for at in columns_to_read(table.header)
    }
    lines = np.array([line for line, _ in table.rows], int)
    return TableFile(table.path, table.header, iter([(columns, lines)]), unit, is_small=True)


def _blocks_of(path: Path, encoding: str) -> Iterator[bytes]:
    """Runs of whole lines, in UTF-8. One bad byte in a vessel's name must not stop a day's file."""
    with _opened(path) as stream:
        text = io.TextIOWrapper(stream, encoding, errors="replace")
        while block := text.read(BATCH_BYTES) + text.readline(START_BYTES):
            yield (block if block.endswith("\n") else f"{block}\n").encode()


def _streamed_csv(path: Path, separator: str, line: int, header: list[str], encoding: str) -> TableFile:
    wanted = columns_to_read(header)
    broken = list[int]()
    names = [str(at) for at in range(len(header))]
    as_text = csv.ConvertOptions(
        column_types=dict.fromkeys(names, pa.string()), include_columns=[names[at] for at in wanted]
    )

    def parse(block: bytes) -> tuple[pa.Table, list[int]]:
        """Its rows, and which of its lines, from 0, have too few cells or too many."""
        skipped = []

        def skip(row: csv.InvalidRow) -> str:
            skipped.append(row.number - 1)
            return "skip"

        # On one thread, or a broken row's number is unknown.
        reading = csv.ReadOptions(use_threads=False, block_size=len(block) + 1, column_names=names)
        parsing = csv.ParseOptions(delimiter=separator, ignore_empty_lines=False, invalid_row_handler=skip)
        with _arrow_errors(path):
            return csv.read_csv(
                pa.BufferReader(_without_stray_quotes(block)), reading, parsing, as_text
            ), skipped

    def batches() -> Iterator[Batch]:
        blocks = _blocks_of(path, encoding)
        first = line + 1
        below_header = next(blocks).split(b"\n", line)[-1]
        for table, skipped in map(parse, filter(None, itertools.chain([below_header], blocks))):
            lines = first + np.arange(len(table) + len(skipped))
            broken.extend(lines[skipped].tolist())
            first += len(lines)
            if len(table):
                columns = (column.combine_chunks() for column in table.columns)
                yield dict(zip(wanted, columns, strict=True)), np.delete(lines, skipped)

    return TableFile(path, header, batches(), broken_lines=broken)


def _without_stray_quotes(block: bytes) -> bytes:
    """AIS allows a quotation mark in a name. One that is never closed would swallow the lines after it."""
    if b'"' not in block:
        return block
    characters = np.frombuffer(block, np.uint8).copy()
    quotes = np.flatnonzero(characters == ord('"'))
    lines = np.searchsorted(np.flatnonzero(characters == ord("\n")), quotes)
    characters[quotes[np.bincount(lines)[lines] % 2 == 1]] = ord(" ")
    return characters.tobytes()


def _parquet(path: Path) -> TableFile:
    from pyarrow import parquet

    with open_file(path) as file, _arrow_errors(path):
        schema = parquet.read_schema(file)
    names = [
        column.name for column in schema if not pa.types.is_nested(column.type) and column.name != "geometry"
    ]
    # GeoParquet, as MarineCadastre's is, has its positions in a column of WKB.
    geometry = ["geometry"] if "geometry" in schema.names else []
    header = [*names, *(MAP if geometry else ())]
    wanted = [at for at in columns_to_read(header) if at < len(names)]

    def batches() -> Iterator[Batch]:
        first = 1
        with open_file(path) as file, _arrow_errors(path):
            reader = parquet.ParquetFile(file, buffer_size=BATCH_BYTES, pre_buffer=False)
            for batch in reader.iter_batches(BATCH_ROWS, columns=[*(names[at] for at in wanted), *geometry]):
                columns = {at: batch[names[at]] for at in wanted}
                if geometry:
                    columns |= dict(enumerate(_coordinates_of(path, batch["geometry"]), len(names)))
                yield columns, np.arange(first, first + len(batch))
                first += len(batch)

    return TableFile(path, header, batches(), "row")


def _coordinates_of(path: Path, geometry: pa.Array) -> list[pa.Array]:
    try:
        points = shapely.from_wkb(geometry.to_numpy(zero_copy_only=False))
    except (shapely.errors.ShapelyError, TypeError):
        raise InputError(f"{path}: its geometry is not WKB; add longitude and latitude columns") from None
    return [pa.array(shapely.get_x(points)), pa.array(shapely.get_y(points))]


def _nmea(path: Path, scene_times: list[float]) -> TableFile:
    broken: list[int] = []

    def batches() -> Iterator[Batch]:
        rows = nmea.decode_log(path, _blocks_of(path, "utf-8"), scene_times, broken)
        while some := list(itertools.islice(rows, BATCH_ROWS)):
            numbers, times, *fields = zip(*some, strict=True)
            yield (
                dict(enumerate([pa.array(times), *(pa.array(field, pa.float64()) for field in fields)])),
                np.array(numbers),
            )

    return TableFile(path, nmea.HEADER, batches(), broken_lines=broken)
