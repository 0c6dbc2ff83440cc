"""Text files as editors and spreadsheets save them."""

import codecs
from pathlib import Path

from sar_keras.errors import InputError

ENCODINGS = ["utf-8", "windows-1252"]  # tried in turn, unless a byte-order mark says UTF-16


def read_text(path: Path, max_bytes: int) -> str:
    if path.stat().st_size > max_bytes:
        raise InputError(f"{path}: is over the limit of {max_bytes // 10**6} MB; check the name, or split it")
    return _decode(path, path.read_bytes())[0]


def decode_start(path: Path, start: bytes) -> tuple[str, str]:
    """The text of a file's first bytes, and the encoding in which to read the rest."""
    # The last character may have been cut in two.
    text, encoding = _decode(path, start.rstrip(bytes(range(128, 256))))
    return text, "utf-16" if encoding.startswith("utf-16") else encoding


def _decode(path: Path, content: bytes) -> tuple[str, str]:
    from bs4 import UnicodeDammit

    if content in (b"", codecs.BOM_UTF8):
        return "", ENCODINGS[0]
    decoded = UnicodeDammit(content, user_encodings=ENCODINGS)
    text = decoded.unicode_markup or ""
    if "\0" in text or decoded.contains_replacement_characters:
        raise InputError(f"{path}: is not text in UTF-8, UTF-16 or Windows-1252; save it as UTF-8")
    return text, decoded.original_encoding or ENCODINGS[0]
