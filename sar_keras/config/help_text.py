"""What --help prints: the flags that most people need, and then the rest in groups."""

from collections import defaultdict
from collections.abc import Collection

from absl import flags

from sar_keras.config.settings import as_text

COMMON = (
    *(
        "input_scale",
        "pixel_spacing",
        "classes",
        "label",
        "method",
        "nearest",
        "land",
        "pfa",
        "snap",
        "repeats",
    ),
    *("simulate", "seed", "epochs", "weights", "corrections", "split_from"),
)
# Each group runs from this flag to the next group's, in the order that the settings are declared.
GROUP_STARTS = {
    "input_scale": "Reading files",
    "labels": "Classes",
    "simulate": "The split",
    "suppression": "What the network sees",
    "backbone": "The networks",
    "loss": "The loss",
    "optimizer": "Training",
    "flips": "Augmentation",
    "repeats": "The study",
    "devices": "Hardware",
}
FIRST = "Most used"


def help_text(usage: str | None, defined: flags.FlagValues, paths: Collection[str]) -> str:
    flagfile = "--flagfile=FILE\n    Reads flags from a file, or from a shipped one by name. Later flags win."
    groups: dict[str, list[str]] = defaultdict(list, {FIRST: []})
    group = "Other"
    for name in defined:
        group, default = GROUP_STARTS.get(name, group), defined[name].default
        head = f"--{name}" + (f" (default: {as_text(default)})" if default not in ("", None) else "")
        entry = f"{head}\n{flags.text_wrap(defined[name].help, 110, indent='    ')}"
        groups[FIRST if name in paths or name in COMMON else group].append(entry)
    groups[FIRST].append(flagfile)
    return "\n".join(
        [str(usage), *(f"{title}:\n" + "\n".join(entries) + "\n" for title, entries in groups.items())]
    )
