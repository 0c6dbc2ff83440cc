"""Reads the reports near a command's scenes, which are first opened for their places and times."""

from contextlib import closing
from datetime import datetime
from pathlib import Path

from sar_keras.ais.footprint import Footprint
from sar_keras.ais.reports import Reports
from sar_keras.scenes.products import Product
from sar_keras.scenes.scene import open_scene
from sar_keras.scenes.scene_bands import SceneReading


def reports_for(
    path: Path, flag: str, products: list[Product], reading: SceneReading, time: datetime | None
) -> Reports:
    # Here, so that the other commands start without PyArrow.
    from sar_keras.ais.reading.collecting import read_reports

    footprints = []
    for product in products:
        with closing(open_scene(product, reading, time)) as scene:
            footprints.append(Footprint.of(scene))
    return read_reports(path, flag, footprints)
