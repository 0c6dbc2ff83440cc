"""Labels chips with a trained run. Exits with 1 if some files got no label; their rows say why.

python -m sar_keras.predict --run_dir=RUN --input=FILE_OR_DIR --output=FILE.csv

Flags that are not given keep the values that the run was trained with.
"""

from sar_keras.config.command_line import Given, report_failures, run_command
from sar_keras.config.options import EvidenceOptions, ReadOptions
from sar_keras.errors import require_path

PATHS = {
    "run_dir": "A finished run.",
    "input": "A chip, or a folder that is searched for chips.",
    "output": "The CSV file to write.",
    "evidence": "An HTML file to write too, with each prediction's Grad-CAM, for up to 500 chips.",
}


def main(given: Given) -> int:
    run_dir, source = (require_path(given.pop(flag), flag) for flag in ("run_dir", "input"))
    from sar_keras.runs import predict

    return report_failures(predict(run_dir, source, **given).failures)


if __name__ == "__main__":
    run_command(main, __doc__, PATHS, EvidenceOptions, ReadOptions, optional_paths=("evidence",))
