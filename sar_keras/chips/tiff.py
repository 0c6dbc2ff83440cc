"""TIFFs and GeoTIFFs, through rasterio."""

import io
import logging
import math
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from rasterio.enums import ColorInterp, MaskFlags
from rasterio.io import DatasetReader, MemoryFile
from rasterio.windows import Window

from sar_keras.chips.georeference import Georeference
from sar_keras.chips.provenance import Provenance
from sar_keras.chips.raster import Raster, bands_last, check_shape

# GDAL would otherwise open side files (.msk, .ovr, .aux.xml), which can name any other file or URL.
THIS_FILE_ONLY = {
    "GDAL_DISABLE_READDIR_ON_OPEN": "EMPTY_DIR",
    "GDAL_PAM_ENABLED": "NO",
    "PROJ_NETWORK": "OFF",
}
# GDAL's own default is a twentieth of the machine's memory.
CACHE_BYTES = 128_000_000
GEOTIFF_TAGS = (33550, 33922, 34264, 34735, 34736, 34737, 42112, 42113)

warnings.filterwarnings("ignore", category=rasterio.errors.NotGeoreferencedWarning)
logging.getLogger("rasterio").setLevel(logging.CRITICAL)


def this_file_only(**options: str) -> rasterio.Env:
    """Every use of a dataset belongs inside this, since GDAL looks for side files only once it needs them."""
    return rasterio.Env(**THIS_FILE_ONLY, GDAL_CACHEMAX=CACHE_BYTES, **options)


def open_dataset(path: Path, name_in_archive: str = "") -> DatasetReader:
    """Opens a local file with the GeoTIFF driver alone, so that it cannot stand for another file or a URL."""
    if name_in_archive:
        return rasterio.open(name_in_archive, driver="GTiff", sharing=False)
    with suppress(rasterio.RasterioIOError, UnicodeEncodeError):
        # rasterio.open would set up an environment again, which takes as long as reading a chip.
        dataset = DatasetReader(str(path.absolute()), driver="GTiff", sharing=False)
        if not dataset.subdatasets:
            return dataset
        dataset.close()
    return rasterio.open(io.BytesIO(_repacked(path)), driver="GTiff")


@contextmanager
def open_tiff(path: Path) -> Iterator[DatasetReader]:
    with this_file_only(), open_dataset(path) as dataset:
        yield dataset


def decode_tiff(path: Path) -> Raster:
    with open_tiff(path) as dataset:
        check_shape(path, (*dataset.shape, dataset.count))
        # The JPEG codec makes up the missing end of a file.
        if dataset.compression == rasterio.enums.Compression.jpeg and is_cut_short(dataset, path):
            raise EOFError("it is cut short")
        georeference = Georeference.of(dataset)
        to_ground = (
            georeference.to_ground(dataset.height / 2 - 0.5, dataset.width / 2 - 0.5)
            if georeference
            else None
        )
        return replace(read_raster(dataset), to_ground=to_ground)


def read_raster(dataset: DatasetReader, window: Window | None = None) -> Raster:
    pixels = np.moveaxis(dataset.read(window=window), 0, -1)
    nodata = dataset.nodata
    kinds = dataset.colorinterp
    is_colour = kinds[0] == ColorInterp.red
    if kinds[0] == ColorInterp.palette:
        is_colour = "MINISWHITE" not in dataset.tags(ns="IMAGE_STRUCTURE")
        pixels = _palette(dataset, is_colour)[pixels[..., 0]] * (pixels[..., :1] != nodata)
        nodata = None
    # Writers call any three or four float bands RGB or RGBA, but those are never pictures.
    is_picture = pixels.dtype.kind == "u"
    has_mask = dataset.mask_flag_enums[0] == [MaskFlags.per_dataset]
    is_scaled = set(dataset.scales) != {1} or any(dataset.offsets)
    return Raster(
        pixels,
        "TIFF",
        is_colour=is_colour and is_picture,
        has_alpha=kinds[-1] == ColorInterp.alpha and is_picture and dataset.count == pixels.shape[-1],
        nodata=nodata,
        mask=dataset.read_masks(1, window=window) > 0 if has_mask else None,
        scaling=np.array([dataset.scales, dataset.offsets]) if is_scaled else None,
        band_names=tuple(name or "" for name in dataset.descriptions),
        provenance=Provenance.from_tags(dataset.tags()),
    )


def write_tiff(
    path: Path,
    pixels: np.ndarray,
    like: Path | None = None,
    names: Sequence[str] = (),
    provenance: Provenance | None = None,
    **profile: Any,
) -> None:
    """`pixels` is one band or (height, width, bands). Georeference, tags and scaling are copied from `like`.

    `profile` holds rasterio's creation options, and may hold a `mask` that is false where there is no data.
    """
    bands = np.moveaxis(np.atleast_3d(pixels), -1, 0)
    mask = profile.pop("mask", None)
    profile |= dict(zip(("count", "height", "width"), bands.shape, strict=True))
    with ExitStack() as stack:
        stack.enter_context(rasterio.Env(GDAL_TIFF_INTERNAL_MASK="YES"))
        source = stack.enter_context(open_tiff(like)) if like else None
        if source:
            points, their_crs = source.gcps
            profile |= {"gcps": points, "crs": their_crs} if points else {"crs": source.crs}
            if not source.transform.is_identity:
                profile["transform"] = source.transform
        memory = stack.enter_context(MemoryFile())
        with memory.open(driver="GTiff", dtype=bands.dtype, compress="deflate", **profile) as written:
            written.write(bands)
            if names:
                written.descriptions = tuple(names)
            if provenance:
                written.update_tags(**provenance.to_tags())
            if mask is not None:
                written.write_mask(mask)
            if source and source.count == written.count:
                written.scales, written.offsets = source.scales, source.offsets
                written.descriptions = source.descriptions
                written.update_tags(**source.tags())
        # Written by Python, since GDAL would only log a full disk and not raise.
        path.write_bytes(memory.read())


def _palette(dataset: DatasetReader, is_colour: bool) -> np.ndarray:
    """What each stored value shows. GDAL presents "white is zero" as a palette too."""
    colours = dataset.colormap(1)
    if not is_colour:
        return np.arange(len(colours))[::-1, None].astype(dataset.dtypes[0])
    return 257 * np.array([colours[index][:3] for index in range(len(colours))], np.uint16)


def is_cut_short(dataset: DatasetReader, path: Path) -> bool:
    """Whether the file ends before its last block does."""
    row, column = (np.array(dataset.shape) - 1) // dataset.block_shapes[-1]
    parts = (
        dataset.get_tag_item(f"BLOCK_{part}_{column}_{row}", "TIFF", dataset.count)
        for part in ("OFFSET", "SIZE")
    )
    return sum(int(part or 0) for part in parts) > path.stat().st_size


def _repacked(path: Path) -> bytes:
    """One plain image from what GDAL cannot take: bands stored as pages, and codecs such as JPEG 2000."""
    import tifffile

    with tifffile.TiffFile(path) as tiff:
        series = max(tiff.series, key=lambda candidate: math.prod(candidate.shape))
        check_shape(path, series.shape)
        page = series.keyframe
        pixels = bands_last(series.asarray())
        repacked = io.BytesIO()
        tags = [
            (tag.code, tag.dtype, tag.count, tag.value, True) for tag in page.tags if tag.code in GEOTIFF_TAGS
        ]
        tifffile.imwrite(
            repacked,
            pixels.squeeze(),
            photometric="rgb" if page.photometric == tifffile.PHOTOMETRIC.YCBCR else page.photometric,
            planarconfig="contig" if pixels.shape[-1] > 1 else None,
            colormap=page.colormap,
            extratags=tags,
        )
    return repacked.getvalue()
