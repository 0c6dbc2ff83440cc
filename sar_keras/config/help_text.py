"""What --help prints: the flags that most people need, and then the rest in groups."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from absl import flags

from sar_keras.config.settings import Settings, as_text, flag_fields

MOST_USED = (
    *("input_scale", "pixel_spacing", "classes", "label", "method", "nearest", "land", "pfa", "snap"),
    *("repeats", "simulate", "seed", "epochs", "weights", "corrections", "split_from"),
)
FIRST_TITLE = "Most used"
FLAGFILE = "--flagfile=FILE\n    Reads flags from a file, or from a shipped one by name. Later flags win."


def help_text(
    usage: str | None, defined: flags.FlagValues, paths: Collection[str], settings: Sequence[type[Settings]]
) -> str:
    entries: dict[str, list[str]] = defaultdict(list)
    entries[FIRST_TITLE] = [_entry(defined[name]) for name in paths]
    for kind in settings:
        for field in flag_fields(kind):
            title = FIRST_TITLE if field.name in MOST_USED else kind.title_of(field.name)
            entries[title].append(_entry(defined[field.name]))
    entries[FIRST_TITLE].append(FLAGFILE)
    sections = [f"{title}:\n" + "\n".join(lines) + "\n" for title, lines in entries.items()]
    return "\n".join([str(usage), *sections])


def _entry(flag: flags.Flag) -> str:
    heading = f"--{flag.name}"
    if flag.default not in ("", None):
        heading += f" (default: {as_text(flag.default)})"
    return f"{heading}\n{flags.text_wrap(flag.help, 110, indent='    ')}"
