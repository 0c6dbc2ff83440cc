"""Zip archives, read in place. A file in one has a path as if the archive were a folder."""

import functools
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from sar_keras.errors import InputError, first_line

MAX_MEMBERS = 10_000
MAX_UNPACKED_BYTES = 16_000_000_000
# No part may lead out of the archive, or mean anything to GDAL.
PLAIN_NAME = re.compile(r"(\w[\w.+ ()-]*/)*\w[\w.+ ()-]*")


def archive_of(path: Path) -> Path | None:
    return next(
        (parent for parent in path.parents if parent.suffix.lower() == ".zip" and parent.is_file()), None
    )


def list_members(archive: Path) -> list[Path]:
    with _archive_errors(archive), zipfile.ZipFile(archive) as opened:
        members = opened.infolist()
    if len(members) > MAX_MEMBERS or sum(member.file_size for member in members) > MAX_UNPACKED_BYTES:
        raise InputError(
            f"{archive}: is over the limit of {MAX_MEMBERS:,} files or {MAX_UNPACKED_BYTES // 10**9} GB "
            "unpacked; give one product to an archive"
        )
    return sorted({archive / member.filename for member in members if PLAIN_NAME.fullmatch(member.filename)})


@contextmanager
def open_file(path: Path) -> Iterator[IO[bytes]]:
    """In an archive or not."""
    if archive := archive_of(path):
        name = path.relative_to(archive).as_posix()
        with _archive_errors(archive), zipfile.ZipFile(archive) as opened, opened.open(name) as stream:
            yield stream
    else:
        with path.open("rb") as stream:
            yield stream


def verify_checksum(member: Path) -> None:
    """GDAL would read damaged pixels and report no error."""
    status = (archive_of(member) or member).stat()
    _read_to_end(member.absolute(), (status.st_size, status.st_ctime_ns))


@functools.cache  # a scene is opened once to find its AIS, and again to be searched
def _read_to_end(member: Path, _version: tuple[int, int]) -> None:
    with open_file(member) as stream:
        while stream.read(1 << 22):
            pass


def gdal_name(member: Path) -> str:
    archive = archive_of(member)
    assert archive, "the caller has checked"
    if re.search("[{}]", str(archive.absolute())):
        raise InputError(f"{archive}: cannot be read with a brace in its path; rename or move it")
    return f"/vsizip/{{{archive.absolute()}}}/{member.relative_to(archive).as_posix()}"


@contextmanager
def _archive_errors(archive: Path) -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError) as error:
        raise InputError(
            f"{archive}: is damaged or cut short ({first_line(error)}); download it again"
        ) from None
