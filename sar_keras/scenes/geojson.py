"""GeoJSON as RFC 7946 has it: longitude, then latitude, in WGS 84."""

import json
import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from sar_keras.errors import InputError, first_line
from sar_keras.utils.storage import write_text
from sar_keras.utils.tables import MAX_BYTES
from sar_keras.utils.text import read_text


def read_features(path: Path) -> list[dict[str, Any]]:
    text = read_text(path, MAX_BYTES)
    try:
        content = json.loads(text, parse_constant=lambda _: None, parse_float=_finite)  # NaN is no JSON
        features = content["features"] if content["type"] == "FeatureCollection" else [content]
        features = [
            feature if feature["type"] == "Feature" else {"geometry": feature} for feature in features
        ]
        crs = str(((content.get("crs") or {}).get("properties") or {}).get("name", "CRS84"))
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{path}: is not GeoJSON ({first_line(error)}); export it again") from None
    except RecursionError:
        raise InputError(f"{path}: is nested too deeply to be GeoJSON; export it again") from None
    if not crs.endswith(("CRS84", "4326")):
        raise InputError(f"{path}: is in {crs}; export it in WGS 84 (EPSG:4326)")
    return [
        {
            "id": feature.get("id"),
            "geometry": feature.get("geometry"),
            "properties": feature.get("properties") or {},
        }
        for feature in features
    ]


def _finite(text: str) -> float | None:
    return number if math.isfinite(number := float(text)) else None


def write_points(path: Path, rows: Iterable[dict[str, Any]]) -> None:
    """A row with no longitude gets no geometry."""

    def feature(row: dict[str, Any]) -> str:
        point = {"type": "Point", "coordinates": [row["longitude"], row["latitude"]]}
        geometry = None if row["longitude"] is None else point
        return json.dumps(
            {"type": "Feature", "id": row["id"], "geometry": geometry, "properties": row}, allow_nan=False
        )

    features = ",\n".join(map(feature, rows))
    write_text(
        path, f'{{"type": "FeatureCollection", "generator": "sar_keras", "features": [\n{features}\n]}}\n'
    )
