"""Cuts labelled chips from scenes for `train`, at an AIS export's positions or at boxes.

python -m sar_keras.cut --input=SCENE_OR_DIR --points=FILE --output_dir=OUT
python -m sar_keras.cut --input=SCENE_OR_DIR --boxes=PATH --output_dir=OUT [--clutter]
"""

from sar_keras.config.command_line import Given, run_command
from sar_keras.config.options import CutOptions
from sar_keras.errors import require_path

PATHS = {
    "input": "A Sentinel-1 product, zipped or not, a GeoTIFF, a plain image, or a folder of them.",
    "points": "AIS reports or labelled points: CSV, GeoJSON, Parquet or NMEA, or a folder of them.",
    "boxes": "In place of --points: a file or folder of COCO, Pascal VOC, YOLO, DOTA or CSV boxes.",
    "output_dir": "The set that is started or added to: chips/, manifest.csv and unmatched.csv.",
}


def main(given: Given) -> None:
    source = require_path(given.pop("input"), "input")
    from sar_keras.runs import cut

    cut(source, **given)


if __name__ == "__main__":
    run_command(main, __doc__, PATHS, CutOptions, optional_paths=("points", "boxes"))
