"""Removes sidelobes and sea from chips. Exits with 1 if some files failed; quality.csv says why.

python -m sar_keras.suppress --input=FILE_OR_DIR --output_dir=OUT [--method=maxmedian|radon|hull]
"""

from sar_keras.config.command_line import Given, report_failures, run_command
from sar_keras.config.options import SuppressOptions
from sar_keras.errors import require_path

PATHS = {
    "input": "A chip, or a folder that is searched for chips.",
    "output_dir": "The folder that gets suppressed/, masks/, quality.csv and gallery.html.",
}


def main(given: Given) -> int:
    source = require_path(given.pop("input"), "input")
    from sar_keras.commands.suppress import suppress_files

    return report_failures(suppress_files(source, **given))


if __name__ == "__main__":
    run_command(main, __doc__, PATHS, SuppressOptions)
