"""Products as they are downloaded."""

import json
import shutil
import zipfile

import numpy as np
import pytest
import rasterio
import tifffile
from rasterio.windows import Window

from sar_keras.chips import read_chip
from sar_keras.chips.georeference import Georeference
from sar_keras.chips.tiff import decode_tiff, write_tiff
from sar_keras.errors import InputError
from sar_keras.runs import cut, detect
from sar_keras.scenes.sentinel1 import Annotation, Calibration
from tests.helpers import assert_one_line_error, geo_tags, geotiff, run, save
from tests.scenes.generated import UTM, amplitudes_of, assert_at, found_in, sea
from tests.scenes.safe import AMBIGUITY_ROWS, NAME, element, gain, lonlat, write_safe, zipped

# The second shows only in VH.
SHIPS = [(100, 120, 20, 4, 25), (220, 300, 4, 14, 25), (700, 80, 12, 3, 25)]
BANDS = [amplitudes_of(sea((800, 400), 0), SHIPS[::2]), amplitudes_of(sea((800, 400), 1), SHIPS)]
SIGMA0 = [(band / np.float32(600)) ** 2 for band in BANDS]
HYP3 = "S1A_IW_20240305T063000_DVP_RTC10_G_g{}uned_AB12"


def write_hyp3(folder, scale="p"):
    name, convert = HYP3.format(scale), {"p": np.abs, "a": np.sqrt, "d": lambda band: 10 * np.log10(band)}
    for suffix, band in zip(("VV", "VH", "ls_map", "rgb"), 2 * SIGMA0, strict=True):
        geotiff(folder / name / f"{name}_{suffix}.tif", convert[scale](band), **UTM)
    save(folder / name / f"{name}.png", BANDS[0])
    return folder / name


def write_xview3(folder):
    for name, band in zip(("VV_dB", "VH_dB", "bathymetry", "owiWindSpeed"), 2 * SIGMA0, strict=True):
        geotiff(folder / "00aa11v" / f"{name}.tif", 10 * np.log10(band), nodata=-32768, **UTM)
    return folder / "00aa11v"


def write_named(folder, names, bands):
    profile = Georeference(rasterio.Affine(*UTM["transform"]), UTM["crs"]).as_profile()
    write_tiff(folder / "a.tif", np.dstack(bands).astype("f"), names=names, **profile)
    return folder / "a.tif"


def write_snap(folder):
    bands = "".join(
        f"<Spectral_Band_Info><BAND_NAME>Sigma0_{one}</BAND_NAME></Spectral_Band_Info>"
        for one in ("VH", "VV")
    )
    times = "".join(
        element("Production", **{f"PRODUCT_SCENE_RASTER_{end}_TIME": f"05-MAR-2024 06:30:{second}.000000"})
        for end, second in (("START", 10), ("STOP", 30))
    )
    header = f'<?xml version="1.0" encoding="ISO-8859-1"?><Dimap_Document>{times}{bands}</Dimap_Document>'
    tags = [*geo_tags(10), (65000, "s", 0, header)]
    return save(folder / "subset.tif", np.stack(SIGMA0[::-1]), planarconfig="separate", extratags=tags)


ANGLE = np.full(BANDS[0].shape, 38)
FORMS = {
    "SAFE": lambda folder: write_safe(folder, BANDS),
    "no suffix": lambda folder: write_safe(folder, BANDS, NAME),
    "placed by its annotation": lambda folder: write_safe(folder, BANDS, placed=False),
    "zip": lambda folder: zipped(write_safe(folder.with_name("unpacked"), BANDS), folder),
    "zip and folder": lambda folder: zipped(write_safe(folder, BANDS), folder),
    "HyP3 power": write_hyp3,
    "HyP3 amplitude": lambda folder: write_hyp3(folder, "a"),
    "HyP3 dB, zipped": lambda folder: zipped(write_hyp3(folder.with_name("unpacked"), "d"), folder),
    "xView3": write_xview3,
    "SNAP": write_snap,
    "named bands": lambda folder: write_named(folder, ["Sigma0_VH", "Sigma0_VV"], SIGMA0[::-1]),
    "Earth Engine": lambda folder: write_named(
        folder, ["VV", "VH", "angle"], [*10 * np.log10(SIGMA0), ANGLE]
    ),
    "Earth Engine, linear": lambda folder: write_named(folder, ["VV", "VH", "angle"], [*SIGMA0, ANGLE]),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_is_one_scene_of_both_polarisations_on_the_right_scale(tmp_path, form):
    (folder := tmp_path / "in").mkdir()
    product = FORMS[form](folder)
    for source in (product, folder):
        assert_at(found_in(source, land="none"), SHIPS)
    (tmp_path / "p.csv").write_text("row,column,label\n100,120,A")
    cut(folder, tmp_path / "p.csv", tmp_path / "set", snap=0)
    (chip,) = (tmp_path / "set").rglob("*.tif")
    gains = gain(*np.mgrid[51:151, 71:171])[..., None] if NAME in product.name else 600
    np.testing.assert_allclose(read_chip(chip), np.dstack(BANDS)[51:151, 71:171] / gains, rtol=1e-4)
    assert (decode_tiff(chip).band_names, decode_tiff(chip).spacing) == (("VV", "VH"), (10, 10))


def test_a_ship_has_the_time_of_its_own_row_and_its_chip_lies_where_it_does(tmp_path):
    ships = detect(product := write_safe(tmp_path, BANDS), tmp_path / "a.csv", land="none").ships
    assert [(one["id"], one["time"][11:]) for one in ships] == [
        (1, "06:29:48Z"),
        (2, "06:29:48Z"),
        (3, "06:29:49Z"),
    ]
    assert detect(write_snap(tmp_path), tmp_path / "a.csv").ships[0]["time"] == "2024-03-05T06:30:20Z"
    (tmp_path / "p.csv").write_text("lon,lat,label\n{},{},A".format(*lonlat(220.2, 300.2)))
    cut(product, tmp_path / "p.csv", tmp_path / "set", snap=0)
    with rasterio.open(next((tmp_path / "set").rglob("*.tif"))) as chip:
        np.testing.assert_allclose(
            Georeference.of(chip).to_lonlat([9], [89])[:, 0], lonlat(180, 340), atol=5e-5
        )


def test_only_a_far_fainter_return_at_the_ambiguitys_place_is_dropped(tmp_path, capsys):
    step = round(AMBIGUITY_ROWS)
    ships = [
        (600, 100, 16, 4, 40),
        (600, 300, 16, 4, 40),
        (600 - step, 300, 8, 3, 33),
        (600 - step, 130, 8, 3, 15),
        (900, 100, 8, 3, 15),
    ]
    ghosts = [(600 - step, 100, 16, 4, 16), (600 + step, 101, 16, 4, 16)]
    product = write_safe(tmp_path, [amplitudes_of(sea((1200, 400)), ships + ghosts)])
    assert_at(found_in(product, land="none"), ships)
    assert "2 return(s) dropped as azimuth ambiguities" in capsys.readouterr().out


def flip_a_byte(archive):
    with zipfile.ZipFile(archive) as opened:
        member = next(one for one in opened.infolist() if "measurement/s1a" in one.filename)
    content = bytearray(archive.read_bytes())
    content[member.header_offset + member.compress_size // 2] ^= 1
    archive.write_bytes(content)


@pytest.mark.parametrize(
    "damage",
    [
        flip_a_byte,
        lambda path: path.write_bytes(path.read_bytes()[:-5000]),
        lambda path: path.write_text("<html>"),
    ],
)
def test_a_damaged_archive_gets_one_line(tmp_path, damage):
    damage(archive := zipped(write_safe(tmp_path / "in", BANDS), tmp_path))
    result = run("detect", f"--input={archive}", f"--output={tmp_path}/a.csv")
    assert_one_line_error(result, archive.name, "download it again")
    assert not (tmp_path / "a.csv").exists()


def test_an_archive_past_the_limit_is_refused_and_none_leads_outside_itself(tmp_path, monkeypatch):
    outside = geotiff(tmp_path / "measurement" / "iw-vv.tiff", BANDS[0], **UTM)
    band = element("VRTRasterBand", SimpleSource=f"<SourceFilename>{outside}</SourceFilename>")
    pointer = f'<VRTDataset rasterXSize="400" rasterYSize="800">{band}</VRTDataset>'
    for name, message in (
        ("../measurement/iw-vv.tiff", "holds no"),
        ("a/measurement/iw-vv.tiff", "cannot be read"),
    ):
        with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
            archive.writestr(name, pointer)
        with pytest.raises(InputError, match=message):
            found_in(tmp_path / "a.zip")
    monkeypatch.setattr("sar_keras.scenes.archives.MAX_UNPACKED_BYTES", 100)
    with pytest.raises(InputError, match="over the limit"):
        found_in(tmp_path / "a.zip")


@pytest.mark.parametrize(
    ("pattern", "content", "message"),
    [
        ("annotation/*vv*", "<product>", "is damaged"),
        ("annotation/*vv*", "<product/>", "has no imageInformation"),
        ("annotation/*/calibration-*vh*", None, "lacks a calibration file"),
        ("measurement/*", None, "has no TIFF in measurement"),
    ],
)
def test_an_incomplete_product_is_refused_with_the_cause(tmp_path, pattern, content, message):
    for file in (product := write_safe(tmp_path, BANDS)).glob(pattern):
        file.write_text(content) if content else file.unlink()
    with pytest.raises(InputError, match=message):
        found_in(product)


def test_a_polarisation_that_the_product_lacks_is_refused_and_another_archive_is_passed_over(tmp_path):
    write_safe(tmp_path / "in", BANDS[:1])
    (tmp_path / "in" / "ais.zip").write_text("half a download")
    assert_at(found_in(tmp_path / "in"), SHIPS[::2])
    with pytest.raises(InputError, match="holds VV, and no band for --polarisation=vh"):
        found_in(tmp_path / "in", polarisation="vh")


@pytest.mark.parametrize(
    "layout", [{"rowsperstrip": 1}, {"tile": (64, 64)}, {"compression": "zlib", "rowsperstrip": 8}]
)
@pytest.mark.parametrize("bands", [1, 2])
def test_a_scene_that_is_cut_short_is_refused(tmp_path, layout, bands):
    scene = save(tmp_path / "a.tif", np.dstack(BANDS[:bands]).squeeze(), planarconfig="contig", **layout)
    with tifffile.TiffFile(scene) as tiff:
        pixels_end = tiff.pages.first.dataoffsets[-1]
        assert tiff.pages.first.offset < pixels_end
    scene.write_bytes(scene.read_bytes()[: pixels_end - 100])
    with pytest.raises(InputError, match="cannot be read"):
        found_in(scene, band="1", land="none")


def test_a_geojson_point_keeps_its_id_and_nan_is_null(tmp_path):
    point = {"type": "Point", "coordinates": lonlat(100, 120)}
    feature = {"type": "Feature", "id": "d-17", "properties": {"length": np.nan}, "geometry": point}
    (tmp_path / "p.geojson").write_text(json.dumps(feature))
    detect(write_safe(tmp_path, BANDS), tmp_path / "a.geojson", points=tmp_path / "p.geojson")
    (written,) = json.loads((tmp_path / "a.geojson").read_text())["features"]
    assert (written["id"], written["properties"]["length"]) == ("d-17", None)


@pytest.mark.slow
def test_a_real_product_at_full_size_from_the_zip_to_the_map(real_data, tmp_path):
    (source,) = (real_data / "sentinel1-safe").iterdir()
    xml = next(source.glob("annotation/*vv*"))
    annotation, calibration = (
        Annotation.read(xml),
        Calibration.read(next(source.glob("*/*/calibration-*vv*"))),
    )
    assert calibration.gains_at(np.array([0]), np.array([20]))[0, 0] == pytest.approx(
        (661.6091 + 661.3371) / 2
    )
    # As the textbook has it: wavelength times range times pulse rate, over twice the satellite's speed.
    assert 10 * annotation.ambiguity_rows[0] == pytest.approx(0.05547 * 799e3 * 1717 / 2 / 7598, rel=0.02)
    points = [annotation.grid[index] for index in (22, 60, 165, 190, 207)]
    product = shutil.copytree(source, tmp_path / "in" / source.name, ignore=shutil.ignore_patterns("*vh*"))
    product.chmod(0o755)
    (product / "measurement").mkdir()
    profile = {
        "dtype": "uint16",
        "gcps": annotation.grid,
        "crs": "EPSG:4326",
        "tiled": True,
        "sparse_ok": True,
    }
    with rasterio.open(
        product / "measurement" / f"{xml.stem}.tiff", "w", "GTiff", *annotation.shape[::-1], 1, **profile
    ) as file:
        for point in points:
            window = Window(int(point.col) - 200, int(point.row) - 200, 400, 400)
            file.write(amplitudes_of(sea((400, 400)), [(200, 200, 15, 3, 20)]), 1, window=window)
    detect(zipped(product, tmp_path), tmp_path / "a.geojson")
    found = [
        one["geometry"]["coordinates"] for one in json.loads((tmp_path / "a.geojson").read_text())["features"]
    ]
    assert_at(np.array(found), [(point.x, point.y) for point in points], pixels=15 / 111_000)
