"""Sorts the files under --input into scenes. A product is one scene, whatever else lies in it."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from sar_keras.chips.names import channel_of, polarisation_of, without_polarisation
from sar_keras.datasets.layouts.polarisations import with_partner
from sar_keras.datasets.layouts.walking import walk
from sar_keras.errors import InputError, name_some, require_path
from sar_keras.scenes.archives import archive_of, list_members

TIFF_SUFFIXES = (".tif", ".tiff")
SENTINEL_1 = re.compile(r"S1[A-Z]_\w\w_.*\d{8}T\d{6}", re.IGNORECASE)
# ASF's name for a terrain-corrected product. One letter says whether it holds power, amplitude or dB.
HYP3 = re.compile(r"(?P<name>S1[A-Z]_\w\w_\d{8}T\d{6}_\w{3}_RTC\d+_\w_[gs](?P<scale>[pad])[a-z]{4}_\w{4})")
HYP3_SCALES = {"p": "intensity", "a": "amplitude", "d": "db"}
XVIEW3_BAND = re.compile(r"(VV|VH|HH|HV)_dB\.tiff?")
XVIEW3_SIDE_FILE = re.compile(r"(bathymetry|owi[A-Z]\w*)\.tiff?")


@dataclass(frozen=True)
class Product:
    name: str
    files: tuple[Path, ...]  # one, or one for each polarisation, the co-polarised first
    scale: str = ""  # what its pixels hold, where the kind of product says
    companions: tuple[Path, ...] = ()  # files of its other polarisations that --input left out
    pixels: np.ndarray | None = field(default=None, compare=False, repr=False)  # if it is given as an array

    @property
    def path(self) -> Path:
        return self.files[0]

    @property
    def safe_folder(self) -> Path | None:
        return _safe_folder(self.path)

    @property
    def time(self) -> datetime | None:
        """The middle of the times in its name or its file's, as in 20240131T101646. They are UTC."""
        return _time_in(self.name) or _time_in(self.path.name)


def list_products(source: Path) -> tuple[list[Product], list[str]]:
    """The scenes in a file, an archive or a folder of any of them, and notes on what was passed over."""
    if require_path(source, "input").name.lower() == "manifest.safe":
        source = source.parent
    if source.is_dir():
        contents = walk(source)
        files = contents.chips
        archives = contents.archives
        notes = contents.notes
    elif source.suffix.lower() == ".zip":
        files = []
        archives = [source]
        notes = []
    else:
        whole = _product_of(with_partner(source))
        others = tuple(file for file in whole.files if file != source)
        return [Product(whole.name, (source,), whole.scale, others)], []

    for archive in archives:
        try:
            files = [*files, *_bands_in(archive)]
        except InputError:
            if archive == source or SENTINEL_1.match(archive.name):
                raise
            notes.append(f"Left out {archive.name}, which is not a Sentinel-1 product; unzip its scenes.")

    by_scene = defaultdict(list)
    scene_files = _without_side_files(files)
    if side_files := sorted(set(files) - set(scene_files)):
        listed = name_some((file.name for file in side_files), 3)
        notes.append(f"Left out {len(side_files)} preview(s) and other side files of products: {listed}.")
    for file in scene_files:
        name = os.path.relpath(file, source)
        by_scene[without_polarisation(name) if polarisation_of(name) else file].append(file)
    products = _once_each([_product_of(members) for members in by_scene.values()], notes)
    _refuse_products_without_pixels(files, products)
    if not products:
        raise InputError(f"{source}: holds no TIFF, PNG, JPEG, BMP or .npy scene; check --input")
    return products, notes


def _bands_in(archive: Path) -> list[Path]:
    members = (member for member in list_members(archive) if member.suffix.lower() in TIFF_SUFFIXES)
    if not (bands := list(filter(_is_product_band, members))):
        raise InputError(f"{archive}: holds no Sentinel-1 measurement or HyP3 band; unzip other scenes")
    return bands


def polarisation_of_file(file: Path) -> str:
    """By its name, or else by its folder's. Empty if neither says."""
    return polarisation_of(file.name) or polarisation_of(file.absolute().parent.name) or ""


def _product_of(files: Sequence[Path]) -> Product:
    files = sorted(files, key=lambda file: channel_of(polarisation_of_file(file)) == "cross")
    first = files[0]
    if folder := _safe_folder(first):
        if re.search("[-_]slc[-_]", f"{folder.name} {first.name}", re.IGNORECASE):
            raise InputError(f"{folder}: is an SLC product, whose bursts overlap; download the GRD product")
        return Product(re.sub(r"(?i)(\.safe)?(\.zip)?$", "", folder.name), tuple(files), "amplitude")
    if hyp3 := HYP3.match(first.name):
        return Product(hyp3["name"], tuple(files), HYP3_SCALES[hyp3["scale"]])
    # A file that is named for its band alone, such as VV_dB.tif, lies in a folder that names the scene.
    is_band_name = re.fullmatch(r"(?i)((sigma|gamma)0_)?[vh]{2}(_db)?", first.stem)
    return Product(first.absolute().parent.name if is_band_name else first.stem, tuple(files))


def _safe_folder(file: Path) -> Path | None:
    """For a measurement file. The folder need not end in .SAFE."""
    folder = file.parent if file.parent.parent.name else Path(os.path.normpath(file.absolute())).parent
    return folder.parent if folder.name == "measurement" and polarisation_of(file.name) else None


def _is_product_band(file: Path) -> bool:
    is_hyp3_band = HYP3.match(file.name) and polarisation_of(file.name) and file.suffix in TIFF_SUFFIXES
    return bool(is_hyp3_band or _safe_folder(file) or XVIEW3_BAND.fullmatch(file.name))


def _without_side_files(files: Sequence[Path]) -> list[Path]:
    """Drops the previews, masks, and maps of wind and depth that come with a product."""
    safe_folders = {folder.resolve() for file in files if (folder := _safe_folder(file))}

    def is_side_file(file: Path) -> bool:
        in_safe = any(
            parent in safe_folders or parent.suffix.upper() == ".SAFE" for parent in file.resolve().parents
        )
        return bool(in_safe or HYP3.match(file.name) or XVIEW3_SIDE_FILE.fullmatch(file.name))

    return [file for file in files if _is_product_band(file) or not is_side_file(file)]


def _once_each(products: list[Product], notes: list[str]) -> list[Product]:
    """An archive often still lies beside what was unpacked from it."""
    unpacked = {product.name for product in products if not archive_of(product.path)}
    repeated = [product for product in products if archive_of(product.path) and product.name in unpacked]
    if repeated:
        names = name_some(product.name for product in repeated)
        notes.append(f"Left out the archives of what is also unpacked: {names}.")
    return [product for product in products if product not in repeated]


def _refuse_products_without_pixels(files: Sequence[Path], products: list[Product]) -> None:
    whole = {folder.resolve() for product in products if (folder := product.safe_folder)}
    for folder in {folder for file in files for folder in file.parents if folder.suffix.upper() == ".SAFE"}:
        if folder.resolve() not in whole and not archive_of(folder):
            raise InputError(f"{folder}: has no TIFF in measurement/; download the whole product")


def _time_in(name: str) -> datetime | None:
    stamps = re.findall(r"(?<!\d)(20\d\d)-?(\d\d)-?(\d\d)[Tt_-]?(\d\d)-?(\d\d)-?(\d\d)(?!\d)", name)[:2]
    try:
        times = [datetime.strptime("".join(stamp), "%Y%m%d%H%M%S").replace(tzinfo=UTC) for stamp in stamps]
    except ValueError:
        return None
    # A second time that is long after the first is that of processing.
    if times and abs((times[-1] - times[0]).total_seconds()) < 600:
        return times[0] + (times[-1] - times[0]) / 2
    return times[0] if times else None
