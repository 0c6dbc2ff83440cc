"""What identifies a vessel, as tables and XML files spell it: its MMSI, or a group."""

import re
from collections.abc import Mapping

from sar_keras.errors import InputError

NOT_KNOWN = ("", "na", "n/a", "#n/a", "nan", "null", "none", "unknown", "-", "-1")
GROUP_COLUMNS = ("group", "vessel_id", "imo")


def parse_mmsi(text: str, source: str) -> tuple[str, ...]:
    """The vessel's number, or nothing where it is unknown."""
    if scientific := re.fullmatch(r"(\d)[.,]?(\d*)e\+?(\d+)", text, re.IGNORECASE):
        if len(scientific[2]) >= (decimals := int(scientific[3])):
            return (scientific[1] + scientific[2][:decimals],)
        raise InputError(f"{source}: MMSI {text} has been rounded; format the column as text and save again")
    if text.lower() in NOT_KNOWN:
        return ()
    digits = re.sub(r"[\s,.']", "", re.sub(r"[.,]0{1,2}$", "", text))
    if not digits.isdecimal():
        raise InputError(f"{source}: MMSI {text!r} is not a number; correct it or leave it empty")
    return (str(int(digits)),) if int(digits) else ()


def group_of(row: Mapping[str, str]) -> str:
    """From the first of a row's `GROUP_COLUMNS` that gives one. Empty if none does."""
    cells = {name: row.get(name, "") for name in GROUP_COLUMNS}
    if cells["imo"][:1].isdigit():
        cells["imo"] = f"imo{cells['imo']}"
    return next(filter(None, map(plain_group, cells.values())), "")


def plain_group(text: str) -> str:
    """One spelling for each group. AIS sends an IMO number of 0 for a vessel that has none."""
    # A spreadsheet may write a number as 9,321,483 or 17.0.
    text = re.sub(r"^((imo)?\d+)[.,]0$", r"\1", text.casefold())
    if re.fullmatch(r"(imo)?\d{1,3}([\s,.']\d{3}){2,}", text):
        text = re.sub(r"\W", "", text)
    if imo := re.fullmatch(r"imo[ :]*(\d+)", text):
        number = str(int(imo[1]))
        # Its seven digits need no prefix, and many tables give none.
        return "" if number == "0" else number if len(number) == 7 else f"imo{number}"
    return "" if text in NOT_KNOWN else text


def is_numbered(group: str) -> bool:
    """Whether it is only a count, such as 3 or g3, and not a name or a registry's number."""
    return bool(re.fullmatch(r"(g|group)?[ _-]?\d{1,6}", group))
