"""What the entry points share: flags in, one line and an exit status out."""

import gc
import io
import os
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NoReturn

from absl import flags

from sar_keras.config.flagfiles import expand_flags
from sar_keras.config.help_text import help_text
from sar_keras.config.settings import Settings, as_text, choices_of, flag_fields
from sar_keras.errors import InputError, explain, first_line
from sar_keras.utils.parallel import OWN_PROCESS

# The flags that the user gave, by name.
Given = dict[str, Any]


def run_command(
    main: Callable[[Given], int | None],
    usage: str | None,
    paths: Mapping[str, str],
    *settings: type[Settings],
    optional_paths: tuple[str, ...] = (),
    has_variants: bool = False,
) -> NoReturn:
    """Calls `main` with the flags given. `paths` maps each path flag to its meaning.

    With `has_variants`, the entry `variants` holds the flags that apply to each variant, by its name.
    """
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A class name that the terminal cannot show must not end a run.
        sys.stdout.reconfigure(errors="backslashreplace")
    # TensorFlow creates millions of long-lived objects, which every garbage collection would scan.
    gc.set_threshold(100_000)
    OWN_PROCESS.set()
    try:
        if {"-h", "-help", "--help", "--helpshort", "--helpfull"} & set(sys.argv):
            print(help_text(usage, _define(paths, settings), paths, settings), flush=True)
            sys.exit(0)
        arguments = list(expand_flags(sys.argv[1:]))
        if has_variants:
            given = _parse_variants(arguments, lambda: _define(paths, settings))
        else:
            given = _parse([flag for _, flag in arguments], _define(paths, settings))
        for name in paths:
            if name not in optional_paths and not given.get(name):
                raise InputError(f"--{name} is required: {paths[name]}")
        if not has_variants:
            for kind in settings:
                kind.pick(given)  # refuses a bad value before the heavy imports
        status = main(given) or 0
    except BrokenPipeError:
        os._exit(141)  # as other commands do under `| head`
    except (InputError, OSError, MemoryError) as error:
        _fail(explain(error), 2)
    except KeyboardInterrupt:
        _fail("interrupted; repeat the command to continue", 130)
    gc.freeze()  # skips a slow garbage collection at exit
    sys.exit(status)


def flags_in(flagfile: Path | str, kind: type[Settings]) -> Given:
    """For Python's callers. `flagfile` is a path or a shipped name."""
    return _parse([flag for _, flag in expand_flags([f"--flagfile={flagfile}"])], _define({}, (kind,)))


def report_failures(failures: list[str]) -> int:
    """The exit status of a command that continues past a bad file."""
    if failures:
        more = f" ({len(failures) - 1} more failed; the CSV has each reason)" if len(failures) > 1 else ""
        print(f"error: {failures[0]}{more}", file=sys.stderr)
    return 1 if failures else 0


def _define(paths: Mapping[str, str], settings: tuple[type[Settings], ...]) -> flags.FlagValues:
    # A private set of flags keeps TensorFlow's own out of --help.
    defined = flags.FlagValues()
    for name, meaning in paths.items():
        flags.DEFINE_string(name, None, meaning, flag_values=defined)
    for field in (field for kind in settings for field in flag_fields(kind)):
        meaning = field.metadata["meaning"]
        if field.type is bool:
            flags.DEFINE_bool(field.name, bool(field.default), meaning, flag_values=defined)
        else:
            choices = f"<{'|'.join(choices_of(field))}> " if choices_of(field) else ""
            flags.DEFINE_string(field.name, as_text(field.default), choices + meaning, flag_values=defined)
    return defined


def _parse_variants(arguments: list[tuple[str, str]], define: Callable[[], flags.FlagValues]) -> Given:
    names = dict.fromkeys(name for name, _ in arguments if name)
    plain = [(name, flag) for name, flag in arguments if not flag.startswith("--variant=")]
    variants = {
        name: _parse([flag for owner, flag in plain if owner in ("", name)], define()) for name in names
    }
    return _parse([flag for _, flag in plain], define()) | {"variants": variants}


def _parse(arguments: list[str], defined: flags.FlagValues) -> Given:
    try:
        stray = defined(["", *arguments])[1:]
    except flags.Error as error:
        raise InputError(f"{first_line(error).removeprefix('ERROR:: ')} (see --help)") from None
    if any(stray):
        raise InputError(f"unexpected argument {max(stray)!r}; flags are written --name=value (see --help)")
    return {name: defined[name].value for name in defined if defined[name].present}


def _fail(message: str, status: int) -> NoReturn:
    # A progress bar may have left the cursor in the middle of a line.
    start = "\r\033[K" if sys.stderr.isatty() else ""
    print(f"{start}error: {message}", file=sys.stderr, flush=True)
    if status == 130:
        # Worker threads may be in the middle of a chip; every file is already whole.
        sys.stdout.flush()
        os._exit(status)
    sys.exit(status)
