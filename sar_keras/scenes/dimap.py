"""The BEAM-DIMAP header in which SNAP keeps a GeoTIFF's band names, times and pass. GDAL does not read it."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from xml.etree import ElementTree

from dateutil import parser

DIMAP_TAG = 65000


@dataclass(frozen=True)
class SnapHeader:
    band_names: tuple[str, ...]  # empty unless there is one for each of the file's bands
    nodata: float | None
    time: datetime | None  # the scene's middle
    is_ascending: bool | None
    looks_left: bool


def read_snap_header(path: Path, band_count: int) -> SnapHeader | None:
    import tifffile

    with tifffile.TiffFile(path) as tiff:
        text = tiff.pages.first.tags.valueof(DIMAP_TAG)
    if not isinstance(text, str) or "<Dimap_Document" not in text:
        return None
    root = ElementTree.fromstring(text[text.index("<Dimap_Document") :])
    bands = list(root.iter("Spectral_Band_Info"))
    if len(bands) != band_count:  # virtual bands may not have been written
        bands = [band for band in bands if band.findtext("VIRTUAL_BAND") != "true"]
    names = tuple(band.findtext("BAND_NAME") or "" for band in bands)
    nodata, time = None, None
    if bands and bands[0].findtext("NO_DATA_VALUE_USED") == "true":
        nodata = float(bands[0].findtext("NO_DATA_VALUE") or "nan")
    with suppress(ValueError):
        start, stop = (
            parser.parse(f"{root.findtext(f'.//PRODUCT_SCENE_RASTER_{end}_TIME')} UTC")
            for end in ("START", "STOP")
        )
        time = start + (stop - start) / 2
    return SnapHeader(
        band_names=names if len(names) == band_count else (),
        nodata=nodata,
        time=time,
        is_ascending={"ascending": True, "descending": False}.get(_attribute(root, "PASS")),
        looks_left=_attribute(root, "antenna_pointing") == "left",
    )


def _attribute(root: ElementTree.Element, name: str) -> str:
    return (root.findtext(f".//MDATTR[@name='{name}']") or "").strip().lower()
