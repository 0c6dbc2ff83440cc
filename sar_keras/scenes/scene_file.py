"""One of a scene's files, held open, from which any thread can read a window."""

import queue
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
from rasterio.io import DatasetReader
from rasterio.windows import Window

from sar_keras.chips.decoding import decode, is_tiff, reading_errors
from sar_keras.chips.georeference import Georeference
from sar_keras.chips.raster import MAX_BANDS, Raster
from sar_keras.chips.tiff import is_cut_short, open_dataset, open_tiff, read_raster, this_file_only
from sar_keras.errors import InputError
from sar_keras.scenes.archives import archive_of, gdal_name, verify_checksum
from sar_keras.scenes.dimap import SnapHeader, read_snap_header
from sar_keras.utils.parallel import count_cores

MAX_SIDE = 200_000
SAMPLES_ACROSS = 4
SAMPLE_SIDE = 32


class SceneFile:
    def __init__(self, path: Path, picture: Raster | None = None) -> None:
        """A `picture` stands in for the file."""
        self.path = path
        self.georeference: Georeference | None = None
        self.snap_header: SnapHeader | None = None
        self._is_archived = bool(archive_of(path))
        is_direct = not (picture or self._is_archived) and _is_whole_and_plain(path)
        self._gdal_options = {"GTIFF_DIRECT_IO": "YES"} if is_direct else {}
        self.picture = picture  # a file that is not a TIFF can only be read whole
        # A dataset serves one thread at a time. None stands for one that is yet to be opened. An archive
        # gets only one, since each would have to inflate the file from its start.
        self._idle: queue.LifoQueue[DatasetReader | None] = queue.LifoQueue()
        if not self._is_archived:
            for _ in range(count_cores() - 1):
                self._idle.put(None)

        if self._is_archived:
            verify_checksum(path)
        with reading_errors(path):
            if picture or not (self._is_archived or is_tiff(path)):
                self.picture = picture or decode(path)
                self.shape: tuple[int, int] = self.picture.pixels.shape[:2]
                return
            with this_file_only(**self._gdal_options):
                self._idle.put(dataset := self._open())
                self.shape = dataset.shape
                self.georeference = Georeference.of(dataset)
                if not (self._is_archived or any(dataset.descriptions)):
                    self.snap_header = read_snap_header(path, dataset.count)
        if max(self.shape) > MAX_SIDE or dataset.count > MAX_BANDS:
            raise InputError(
                f"{path}: is over the limit of {MAX_SIDE:,} pixels a side or {MAX_BANDS} bands; cut it up"
            )

    def holds(self, pixels: np.ndarray) -> np.ndarray:
        """For (rows, columns) of positions."""
        return np.all((pixels.T >= -0.5) & (np.array(self.shape) - 0.5 > pixels.T), axis=-1)

    def read(self, window: Window) -> Raster:
        if self.picture:
            cut = window.toslices()
            mask = None if self.picture.mask is None else self.picture.mask[cut]
            return replace(self.picture, pixels=self.picture.pixels[cut], mask=mask)
        dataset = self._idle.get()
        try:
            with reading_errors(self.path), this_file_only(**self._gdal_options):
                dataset = dataset or self._open()
                raster = read_raster(dataset, window)
        finally:
            self._idle.put(dataset)
        if header := self.snap_header:
            nodata = header.nodata if raster.nodata is None else raster.nodata
            return replace(raster, band_names=header.band_names, nodata=nodata)
        return raster

    def sample(self) -> Raster:
        """A few small windows from all over it, one above the other. From an archive, only from its top."""
        rows, columns = (min(side, SAMPLE_SIDE) for side in self.shape)
        shares = (np.arange(SAMPLES_ACROSS) + 0.5) / SAMPLES_ACROSS
        tops = [0] if self._is_archived else (shares * (self.shape[0] - rows)).astype(int).tolist()
        lefts = (shares * (self.shape[1] - columns)).astype(int).tolist()
        windows = [self.read(Window(left, top, columns, rows)) for top in tops for left in lefts]
        return replace(windows[0], pixels=np.vstack([window.pixels for window in windows]), mask=None)

    def close(self) -> None:
        """A read that is still queued, as after an error elsewhere, opens the file again."""
        idle = []
        with suppress(queue.Empty):
            while True:
                idle.append(self._idle.get_nowait())
        for dataset in idle:
            if dataset:
                dataset.close()
            self._idle.put(None)

    def _open(self) -> DatasetReader:
        return open_dataset(self.path, gdal_name(self.path) if self._is_archived else "")


def _is_whole_and_plain(path: Path) -> bool:
    """Then it can be read past GDAL's cache, which is faster but would not notice a missing end."""
    with reading_errors(path):
        if not is_tiff(path):
            return False
        with open_tiff(path) as dataset:
            row_bytes = dataset.read(window=Window(0, 0, 1, 1)).nbytes * dataset.width
            return path.stat().st_size > row_bytes * dataset.height and not is_cut_short(dataset, path)
