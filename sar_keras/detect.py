"""Finds the ships in scenes, measures them and, with a run, gives each its type.

python -m sar_keras.detect --input=SCENE_OR_DIR --output=FILE.geojson|FILE.csv [--run_dir=RUN] [--ais=AIS]

It also writes FILE.html, with --ais FILE.undetected.csv, and with --boxes FILE.scores.json. With a run, flags
that are not given keep the values that it was trained with. Exits with 1 if some of --points lie in no scene,
or --ais misses a scene.
"""

from sar_keras.config.command_line import Given, report_failures, run_command
from sar_keras.config.options import EvidenceOptions, ReadOptions, SearchOptions, TimeOptions
from sar_keras.errors import require_path

PATHS = {
    "input": "A Sentinel-1 product, zipped or not, a GeoTIFF, a plain image, or a folder of them.",
    "output": "The .geojson or .csv file to write.",
    "run_dir": "A finished run, to give each ship its type.",
    "points": "A CSV or GeoJSON file of positions, which are taken in place of detections.",
    "ais": "AIS reports, which tell matched ships from dark ones: CSV, Parquet or NMEA, or a folder of them.",
    "boxes": "The true ships, to score the detections by: COCO, Pascal VOC, YOLO, DOTA or CSV boxes.",
}


def main(given: Given) -> int:
    source = require_path(given.pop("input"), "input")
    from sar_keras.runs import detect

    return report_failures(detect(source, **given).failures)


if __name__ == "__main__":
    run_command(
        main,
        __doc__,
        PATHS,
        SearchOptions,
        TimeOptions,
        EvidenceOptions,
        ReadOptions,
        optional_paths=("run_dir", "points", "ais", "boxes"),
    )
