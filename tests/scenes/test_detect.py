import json
from pathlib import Path

import numpy as np
import pytest
import rasterio
from PIL import Image
from rasterio import warp
from rasterio.control import GroundControlPoint

from sar_keras.config.options import ReadOptions
from sar_keras.errors import InputError
from sar_keras.runs import detect
from sar_keras.scenes.detection import detect_ships
from sar_keras.scenes.land import Land
from sar_keras.scenes.products import list_products
from sar_keras.scenes.scene import open_scene
from sar_keras.scenes.scene_bands import SceneReading
from tests.helpers import assert_one_line_error, geotiff, read_csv, run, save
from tests.scenes.generated import SHIPS, UTM, scene_with


def positions(ships):
    return np.array([(ship["row"], ship["column"]) for ship in ships])


def only_scene(source):
    (product,), _ = list_products(source)
    return open_scene(product, SceneReading(ReadOptions()))


def test_each_ship_once_in_its_place_with_its_size(tmp_path):
    pixels = scene_with(SHIPS)
    pixels[:, :40] = 0
    path = geotiff(tmp_path / "<b>a.tif", pixels, **UTM)
    assert run("detect", f"--input={path}", f"--output={tmp_path}/a.geojson", "--land=none").returncode == 0
    features = json.loads((tmp_path / "a.geojson").read_text())["features"]
    ships = [feature["properties"] for feature in features]
    np.testing.assert_allclose(positions(ships), [ship[:2] for ship in SHIPS], atol=2)
    with rasterio.open(path) as dataset:
        wanted = warp.transform(
            dataset.crs, "EPSG:4326", *rasterio.transform.xy(dataset.transform, *positions(ships).T)
        )
    np.testing.assert_allclose(
        [one["geometry"]["coordinates"] for one in features], np.transpose(wanted), atol=1e-6
    )
    for found, (*_, length, axis) in zip(ships, SHIPS, strict=True):
        assert (found["length_m"], found["width_m"]) == pytest.approx((10 * length, 40), abs=20)
        assert abs((found["axis_deg"] - axis + 90) % 180 - 90) < 6
    page = (tmp_path / "a.html").read_text()
    assert (page.count("<circle"), "<b>a.tif" in page) == (len(SHIPS), False)


@pytest.mark.parametrize("tile", [32, 64, 160])
def test_the_tiles_change_nothing(tmp_path, monkeypatch, tile):
    scene = only_scene(save(tmp_path / "a.tif", scene_with(SHIPS)))
    whole = detect_ships(scene, Land("none", 1))
    monkeypatch.setattr("sar_keras.scenes.detection.PIXELS_PER_READ", 1000)
    tiled = detect_ships(scene, Land("none", 1), tile=tile)
    np.testing.assert_array_equal(tiled.positions, whole.positions)
    np.testing.assert_allclose(tiled.scores, whole.scores, rtol=1e-4)


def test_sidelobes_a_wake_and_a_broken_hull_are_no_extra_ships(tmp_path):
    pixels = scene_with([(200, 200, 40, 90)]).astype("f")
    pixels[190:210, 197:203] = 100
    pixels[130:270, 185] += 2500 * (np.arange(140) % 20 < 8)
    pixels[198:202, 230:300] *= 2.2
    assert len(detect(save(tmp_path / "a.tif", pixels), tmp_path / "a.csv").ships) == 1


def test_an_empty_scene_a_plain_image_and_decibels(tmp_path):
    assert detect(geotiff(tmp_path / "sea.tif", scene_with([]), **UTM), tmp_path / "a.csv").ships == []
    assert (tmp_path / "a.csv").read_text().startswith("path,row,column,longitude,latitude,score,length_m")
    Image.fromarray((scene_with(SHIPS) // 8).clip(0, 255).astype(np.uint8)).save(tmp_path / "a.png")
    detect(tmp_path / "a.png", tmp_path / "a.csv")
    assert [(row["longitude"], row["length_m"]) for row in read_csv(tmp_path / "a.csv")] == [("", "")] * len(
        SHIPS
    )
    decibels = save(tmp_path / "db.tif", 20 * np.log10(scene_with(SHIPS) / np.float32(1e4)))
    assert len(detect(decibels, tmp_path / "a.csv", input_scale="db").ships) == len(SHIPS)


def test_a_safe_folder_placed_by_control_points_across_the_antimeridian(tmp_path):
    def longitude(column):
        return (179.97 + column * 1e-4 + 180) % 360 - 180

    points = [
        GroundControlPoint(r, c, longitude(c), -30 - r * 1e-4) for r in (0, 300, 600) for c in (0, 350, 700)
    ]
    product = tmp_path / "S1A_IW_GRDH_1SDV_20240517T063000_20240517T063025.SAFE"
    for number, name in enumerate(("vv", "vh"), 1):
        file = product / "measurement" / f"s1a-iw-grd-{name}-20240517t063000-00{number}.tiff"
        geotiff(file, scene_with(SHIPS, seed=number), crs="EPSG:4326", gcps=points)
    save(product / "preview" / "quick-look.png", scene_with(SHIPS))
    scene = only_scene(tmp_path)
    assert ("-vh-" in scene.bands[1].path.name, scene.time_at(0).second) == (True, 12)
    ships = detect(product, tmp_path / "a.csv").ships
    np.testing.assert_allclose(
        [one["longitude"] for one in ships], longitude(positions(ships)[:, 1] + 0.5), atol=1e-6
    )
    again = detect(product, tmp_path / "b.csv", points=tmp_path / "a.csv").ships
    np.testing.assert_allclose(positions(again), positions(ships), atol=0.1)
    assert len(ships) == len(SHIPS)


def test_land_by_coastline_polygons_or_mask(tmp_path):
    inland = geotiff(
        tmp_path / "paris.tif", scene_with(SHIPS), "EPSG:32631", (10, 0, 450_000, 0, -10, 5_410_000)
    )
    with pytest.raises(InputError, match=r"calls all of it land.*--land=none"):
        detect(inland, tmp_path / "a.csv")
    assert len(detect(inland, tmp_path / "a.csv", land="none").ships) == len(SHIPS)
    path, mask = geotiff(tmp_path / "a.tif", scene_with(SHIPS), **UTM), np.zeros((600, 700), np.uint8)
    mask[:300] = 1
    (west, east), (south, north) = warp.transform(
        UTM["crs"], "EPSG:4326", [499_000, 508_000], [4_997_000, 5_001_000]
    )
    ring = [[west, south], [east, south], [east, north], [west, north], [west, south]]
    (tmp_path / "land.geojson").write_text(json.dumps({"type": "Polygon", "coordinates": [ring]}))
    coarse = geotiff(
        tmp_path / "coarse.tif", mask[::10, ::10], UTM["crs"], (100, 0, 500_000, 0, -100, 5_000_000)
    )
    for land in (tmp_path / "land.geojson", save(tmp_path / "mask.tif", mask), coarse):
        assert positions(detect(path, tmp_path / "a.csv", land=land).ships)[:, 0].round(-1).tolist() == [
            380,
            510,
        ]


@pytest.mark.parametrize(
    "text",
    [
        "row,column,Note\n128,128,=1+1\n",
        "#defaultCSS=fill:#0000ff\nid\tDetected_x:Integer\tDetected_y:Integer\tNote\nt\t128\t128\t=1+1\n",
        "scene_id,detect_scene_row,detect_scene_column,Note\na,128,128,=1+1\n",
        "LAT;LON;Note\n{1:.7f};{0:.7f};=1+1\n",
    ],
)
def test_points_under_the_headers_that_people_have(tmp_path, text):
    path = geotiff(tmp_path / "a.tif", scene_with(SHIPS), **UTM)
    lonlat = np.ravel(warp.transform(UTM["crs"], "EPSG:4326", [501_285], [4_998_715]))
    (tmp_path / "points.csv").write_text(text.format(*lonlat).replace(".", ","))
    detect(path, tmp_path / "a.csv", points=tmp_path / "points.csv")
    (row,) = read_csv(tmp_path / "a.csv")
    assert (row["row"], row["column"], row["score"], row["Note"]) == ("128.0", "128.0", "", "'=1+1")
    assert float(row["length_m"]) == pytest.approx(250, abs=20)


@pytest.mark.parametrize(
    ("text", "placing", "fragment"),
    [
        ("lon,lat\n45.14,-32.98", UTM, "seem swapped"),
        ("row,col\n5000,5", UTM, "none of its points"),
        ("row,col\n5,5\n5000,5", UTM, "1 point(s) outside"),
        ("lon,lat\n-32.98,45.14", {}, "not georeferenced"),
        ("a,b\n1,2", UTM, "longitude and latitude, or row and column"),
        ("lon,lat\n33°W,45", UTM, "line 2: longitude"),
    ],
)
def test_bad_points_get_one_line(tmp_path, text, placing, fragment):
    (tmp_path / "p.csv").write_text(text)
    path = geotiff(tmp_path / "a.tif", scene_with([]), **placing)
    result = run("detect", f"--input={path}", f"--points={tmp_path}/p.csv", f"--output={tmp_path}/a.csv")
    assert_one_line_error(result, fragment)


@pytest.mark.parametrize(("theirs", "output"), [("a.csv", "a.csv"), ("a.html", "a.geojson"), ("b", "a.shp")])
def test_a_file_of_the_users_stays(tmp_path, theirs, output):
    (tmp_path / theirs).write_text("mine")
    with pytest.raises(InputError, match="--output"):
        detect(save(tmp_path / "a.tif", scene_with([])), tmp_path / output)
    assert (tmp_path / theirs).read_text() == "mine"


def test_real_scenes_that_tuned_it(real_data, tmp_path):
    images = Path(real_data, "ssdd-scenes", "tune")
    assert detect(images, tmp_path / "ships.csv", boxes=images.with_suffix(".csv")).scores["f1"] > 0.84


def test_an_array_gives_the_ships_that_its_file_does(tmp_path):
    pixels = scene_with(SHIPS)
    from_file = detect(save(tmp_path / "a.tif", pixels), tmp_path / "a.csv", pixel_spacing=10).ships
    from_array = detect(pixels, tmp_path / "b.csv", pixel_spacing=10).ships
    assert len(from_file) == len(SHIPS)
    np.testing.assert_array_equal(positions(from_array), positions(from_file))
    assert {ship["path"] for ship in from_array} == {"array"}

    in_db = 20 * np.log10(np.dstack([pixels, pixels / 3]) + 1e-3) - 60
    hidden = np.zeros(in_db.shape, bool)
    row, column = (int(place) for place in SHIPS[0][:2])
    hidden[row - 25 : row + 25, column - 25 : column + 25] = True
    masked = detect(np.ma.array(in_db, mask=hidden), tmp_path / "c.csv", pixel_spacing=10, input_scale="db")
    np.testing.assert_allclose(positions(masked.ships), positions(from_file)[1:], atol=2)
