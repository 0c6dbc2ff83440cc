"""Expands `--flagfile`. Unlike absl, it finds a nested file beside its parent, and knows about variants."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from sar_keras.errors import InputError
from sar_keras.utils.text import read_text

MAX_BYTES = 1_000_000
SHIPPED = Path(__file__).parents[1] / "configs"


def expand_flags(arguments: Iterable[str], within: tuple[Path, ...] = ()) -> Iterator[tuple[str, str]]:
    """Yields each argument with the variant that it belongs to, or with "".

    A variant lasts from its `--variant=NAME` to the next one, or to the end of the file that names it.
    """
    remaining = iter(arguments)
    variants = [""]
    for argument in remaining:
        special = re.fullmatch(r"--?(flagfile|variant)(?:=(.*))?", argument)
        if not special:
            yield variants[-1], argument
            continue
        value = next(remaining, "") if special[2] is None else special[2]
        if not value or (special[1] == "variant" and value in variants):
            place = f"{within[-1]}: " if within else ""
            raise InputError(f"{place}each --{special[1]} needs a name of its own; got {value!r}")
        if special[1] == "variant":
            variants.append(value)
            yield value, f"--variant={value}"
        else:
            path = _find(Path(value).expanduser(), within)
            for inner, flag in expand_flags(_read(path), (*within, path)):
                yield inner or variants[-1], flag


def _find(path: Path, within: tuple[Path, ...]) -> Path:
    """Looks in the working folder, then beside the flagfile that names it, then among the shipped ones."""
    places = [path]
    if within:
        places.append(within[-1].parent / path)
    shipped_name = path.relative_to("configs") if path.is_relative_to("configs") else path
    for folder in (SHIPPED, SHIPPED / "studies"):
        places += [folder / shipped_name, folder / f"{shipped_name}.cfg"]
    found = next((place for place in places if place.exists() and not place.is_dir()), None)
    if not found:
        shipped = ", ".join(sorted(file.stem for file in SHIPPED.glob("*.cfg")))
        raise InputError(f"{path}: no such file; give --flagfile a file, or a shipped name such as {shipped}")
    if any(found.samefile(outer) for outer in within):
        raise InputError(f"{found}: includes itself; remove that --flagfile line")
    return found


def _read(path: Path) -> list[str]:
    lines = (line.strip() for line in read_text(path, MAX_BYTES).splitlines())
    return [line for line in lines if line and not line.startswith(("#", "//"))]
