"""Decodes a log of NMEA sentences, each with the time at which it was received.

Decoding is slow, so most position reports are passed over by their time alone.
"""

import functools
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from sar_keras.ais.footprint import WINDOW
from sar_keras.ais.reading.cells import seconds_of
from sar_keras.errors import InputError

# As pyais calls them.
FIELDS = ["mmsi", "msg_type", "lon", "lat", "speed", "course", "ship_type", "to_bow", "to_stern"]
HEADER = ["time", *FIELDS]
# A payload's first character is its message's number, and the next six hold the MMSI.
SENTENCE = re.compile(
    rb"![A-Z]{2}VD[MO],(?P<parts>\d),(?P<part>\d),(?P<sequence>\d?,\w?),(?P<kind>.?)(?P<sender>[^*]{0,6})[^*]*\*\w\w"
)
POSITIONS = b"123BCK"  # messages 1, 2, 3, 18, 19 and 27
STATICS = b"5H"  # messages 5 and 24
STATIC_START = re.compile(rb"VD[MO],[12],1,\d?,\w?,(?P<payload>[5H][^,]*)")
# The time is in a tag block, or before the sentence, or last on its line.
TAG_TIME = re.compile(rb"c:(\d{10})")
PADDING = b" \t\r,;[]\"'\xef\xbb\xbf"
# Further than this many seconds from a scene, one report a minute from each vessel is enough.
DENSE_SECONDS = 120
LONG_RANGE = 27
LONG_RANGE_NO_SPEED = 63
FORMAT_BYTES = 2**14  # from each end of a block, which show whether its lines have tags
PART_BYTES = 1000  # within which a message's second part follows its first


def decode_log(
    path: Path, blocks: Iterable[bytes], scene_times: list[float], broken: list[int]
) -> Iterator[tuple[Any, ...]]:
    """Each message's line, and then its cells under HEADER. Adds the lines that do not decode to `broken`.

    `blocks` are runs of whole lines.
    """
    seconds_from_scene = functools.lru_cache(2**12)(lambda text: _seconds_from_scene(text, scene_times))
    first_parts: dict[bytes, bytes] = {}
    last_minutes: dict[bytes, float] = {}
    for number, line in _lines_to_look_at(blocks, scene_times):
        if not (sentence := SENTENCE.search(line)):
            if b"VD" in line:
                broken.append(number)
            continue
        parts, part, sequence, kind, sender = sentence.groups()
        time = ""
        message = [sentence[0]]
        if parts == b"2" and part == b"1":
            first_parts[sequence] = sentence[0] if kind in STATICS else b""
            continue
        if parts == b"2" and (first := first_parts.pop(sequence, b"")):
            message.insert(0, first)
        elif parts == b"1" and kind in POSITIONS:
            if not (time := _time_of(line, sentence)):
                raise InputError(f"{path}, line {number}: has no time; log each sentence with its UTC time")
            gap = seconds_from_scene(time)
            if gap > WINDOW or (gap > DENSE_SECONDS and last_minutes.get(sender) == gap // 60):
                continue
            last_minutes[sender] = gap // 60
        elif parts != b"1" or kind not in STATICS:
            continue
        if cells := _decode(*message):
            yield number, time, *cells
        else:
            broken.append(number)


def _lines_to_look_at(blocks: Iterable[bytes], scene_times: list[float]) -> Iterator[tuple[int, bytes]]:
    """With their numbers. Of a block whose tags are all far from the scenes, only new static messages."""
    near = (range(int(time - WINDOW) // 1000, int(time + WINDOW) // 1000 + 1) for time in scene_times)
    near_tag = re.compile(
        b"c:(?:%b)" % b"|".join({b"%d" % thousand for thousands in near for thousand in thousands})
    )
    seen: set[bytes] = set()
    number = 1
    for block in blocks:
        ends = block[:FORMAT_BYTES] + block[-FORMAT_BYTES:]
        if near_tag.search(block) or len(TAG_TIME.findall(ends)) + 1 < ends.count(b",1,1,"):
            yield from enumerate(block.split(b"\n"), number)
            number += block.count(b"\n")
            continue
        counted = 0
        for static in STATIC_START.finditer(block):
            if static["payload"] not in seen:
                seen.add(static["payload"])
                start = block.rfind(b"\n", 0, static.start()) + 1
                number += block.count(b"\n", counted, start)
                counted = start
                first, *following = block[start : block.find(b"\n", start + PART_BYTES)].split(b"\n")
                yield number, first
                yield from (later for later in enumerate(following, number + 1) if b",2,2," in later[1])
        number += block.count(b"\n", counted)


def _seconds_from_scene(text: str, scene_times: list[float]) -> float:
    try:
        readings = {seconds_of(text, day_first) for day_first in (False, True)}
    except ValueError:
        return 0  # so that it is kept, and refused with its line
    return min((abs(seconds - time) for seconds in readings for time in scene_times), default=0)


def _time_of(line: bytes, sentence: re.Match[bytes]) -> str:
    before, after = line[: sentence.start()], line[sentence.end() :]
    if tagged := TAG_TIME.search(before):
        return tagged[1].decode()
    before = before.partition(b"\\")[0].strip(PADDING)
    return (before or after.rpartition(b",")[2].strip(PADDING)).decode(errors="replace")


@functools.lru_cache(2**16)  # a vessel repeats its static message every six minutes
def _decode(*sentences: bytes) -> tuple[float | None, ...]:
    """Empty if it is damaged."""
    import pyais

    try:
        message = pyais.decode(*sentences, error_if_checksum_invalid=True)
    except (pyais.exceptions.AISBaseException, ValueError):
        return ()
    values = {name: getattr(message, name, None) for name in FIELDS}
    if message.msg_type == LONG_RANGE and values["speed"] == LONG_RANGE_NO_SPEED:
        values["speed"] = None
    return tuple(None if value is None else float(value) for value in values.values())
