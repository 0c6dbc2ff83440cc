"""The GeoTIFF tags that matter here: pixel spacing and the no-data value."""

import math

import tifffile

from sar_keras.chips.records import Spacing

PIXEL_SCALE, TIEPOINT, TRANSFORMATION, KEY_DIRECTORY, NODATA = 33550, 33922, 34264, 34735, 42113
GEO_TAGS = (PIXEL_SCALE, TIEPOINT, TRANSFORMATION, KEY_DIRECTORY, 34736, 34737, 42112, NODATA, 50844)
MODEL_TYPE_KEY, GEOGRAPHIC_CRS_KEY, PROJECTED_CRS_KEY, LINEAR_UNITS_KEY = 1024, 2048, 3072, 3076
GEOGRAPHIC, WEB_MERCATOR = 2, 3857
METRES_PER_UNIT = {9002: 0.3048, 9003: 1200 / 3937, 9036: 1000.0}
EARTH_RADIUS = 6_378_137.0


def nodata_of(tags: tifffile.TiffTags) -> float | None:
    text = tags.valueof(NODATA)
    return float(text) if text else None


def spacing_of(tags: tifffile.TiffTags) -> Spacing | None:
    """Ground metres a pixel, or None where the file has no map grid."""
    if matrix := tags.valueof(TRANSFORMATION):
        row_step, column_step, north = (matrix[1], matrix[5]), (matrix[0], matrix[4]), matrix[7]
    elif scale := tags.valueof(PIXEL_SCALE):
        row_step, column_step = (0.0, scale[1]), (scale[0], 0.0)
        north = tags.valueof(TIEPOINT, (0.0,) * 6)[4]
    else:
        return None
    east_unit, north_unit = _metres_per_map_unit(tags, north)
    rows, columns = (math.hypot(x * east_unit, y * north_unit) for x, y in (row_step, column_step))
    return (rows, columns) if 0 < rows * columns < math.inf else None


def _metres_per_map_unit(tags: tifffile.TiffTags, north: float) -> tuple[float, float]:
    directory = tags.valueof(KEY_DIRECTORY, ())
    keys = dict(zip(directory[4::4], directory[7::4], strict=False))
    if keys.get(MODEL_TYPE_KEY, GEOGRAPHIC if GEOGRAPHIC_CRS_KEY in keys else None) == GEOGRAPHIC:
        degree = math.radians(EARTH_RADIUS)
        return degree * math.cos(math.radians(north)), degree
    if keys.get(PROJECTED_CRS_KEY) == WEB_MERCATOR:
        unit = 1 / math.cosh(north / EARTH_RADIUS)
    else:
        unit = METRES_PER_UNIT.get(keys.get(LINEAR_UNITS_KEY, 0), 1.0)
    return unit, unit
