"""What the detector finds and leaves, at Sentinel-1's 10 m."""

import numpy as np
import pytest
from scipy import ndimage

from sar_keras.runs import detect
from sar_keras.scenes.clutter import measure_clutter
from tests.helpers import geotiff
from tests.scenes.generated import UTM, amplitudes_of, assert_at, found_in, sea
from tools.sea_scenes import PITCH, empty_seas, real_chips, real_sea, with_ships


@pytest.fixture
def search(tmp_path):
    def search(pixels, **flags):
        bands = np.atleast_3d(pixels)
        for at, name in enumerate(("VV", "VH")[: bands.shape[-1]]):
            geotiff(tmp_path / "in" / f"a_{name}.tif", bands[..., at], **UTM)
        return found_in(tmp_path / "in", land="none", **flags)

    return search


@pytest.mark.parametrize("shape", [3, 10, 60])
def test_the_threshold_gives_its_probability_of_false_alarm(shape):
    intensity = np.random.default_rng(shape).gamma(shape, 1, (2, 1024, 1024)).prod(axis=0).astype("f")
    clutter = measure_clutter(intensity, None, 1e-3)
    thresholds = np.kron(clutter.level * clutter.factor, np.ones((16, 16)))
    assert 0.5e-3 < (intensity > thresholds).mean() < 1.5e-3


def test_empty_seas_have_under_one_false_alarm_in_100_square_km(search):
    for name, amplitudes in empty_seas(1600, np.random.default_rng(2)):
        assert len(search(amplitudes.astype(np.uint16))) <= 2, name


def test_a_ship_that_shows_in_one_polarisation_is_found_once(search):
    ships = [(100, 100, 14, 3, 14), (300, 200, 3, 14, 14), (200, 330, 10, 3, 20)]
    bands = [amplitudes_of(sea((400, 400), band), [ships[band], ships[2]]) for band in (0, 1)]
    assert_at(search(np.dstack(bands)), ships)
    assert_at(search(np.dstack(bands), polarisation="vh"), ships[1:])


def test_a_higher_pfa_finds_fainter_ships_and_gain_changes_nothing(search):
    pixels = amplitudes_of(sea((400, 400)), [(200, 200, 4, 4, 6)])
    assert [len(search(pixels, pfa=pfa)) for pfa in (1e-15, 1e-5)] == [0, 1]
    np.testing.assert_array_equal(search(pixels * np.float32(2**-12), pfa=1e-5), search(pixels, pfa=1e-5))


@pytest.mark.parametrize("sides", [(20, 4), (4, 20)])
def test_every_ship_of_an_anchorage(search, sides):
    levels = np.random.default_rng(0).uniform(15, 32, 100)
    ships = [(100 + 40 * r, 100 + 40 * c, *sides, levels[10 * r + c]) for r, c in np.ndindex(10, 10)]
    assert_at(search(amplitudes_of(sea((560, 560)), ships)), ships)


@pytest.mark.parametrize(
    ("centre", "decibels", "pixels"), [(300.3, 62, 2), (300.5, 55, 2), (300, 60, 6), (300.8, 45, 6)]
)
def test_sidelobes_are_dropped_and_fainter_ships_on_the_same_row_are_not(search, centre, decibels, pixels):
    # A sidelobe that continues a hull's line may be joined to it, which moves its centre.
    offsets = np.arange(600) - centre
    response = np.sinc(offsets / 2) ** 2 * (1 + np.cos(offsets / 4)) / 2
    intensities = sea((600, 600)) + 10 ** (decibels / 10) * np.outer(response, response)
    ships = [(300, 300, 4, 18, 35), (300, 430, 4, 18, 25), (330, 330, 4, 3, 16)]
    assert_at(search(amplitudes_of(intensities / 10, [(*s[:4], s[4] - 10) for s in ships])), ships, pixels)


def test_ships_beside_border_noise_and_no_data(search):
    levels = np.select([np.arange(420) < 100, np.arange(420) < 200], [0, 0.003], 1)
    ships = [(60 + 110 * at, column, 14, 3, 16) for at, column in enumerate((205, 215, 230, 250, 300))]
    assert_at(search(amplitudes_of(sea((560, 420), level=levels), ships)), ships)


def test_a_ship_in_a_patch_of_wind(search):
    levels = np.ones((500, 500))
    levels[230:270, 225:275] = 20
    ships = [(250, 250, 12, 3, 30)]
    assert_at(search(amplitudes_of(sea((500, 500), level=levels), ships)), ships)


@pytest.mark.parametrize("metres", [1, 3, 40])
def test_a_ship_is_one_detection_with_its_box_at_any_spacing(tmp_path, metres):
    length, width = round(240 / metres), max(1, round(40 / metres))
    level = amplitudes_of(np.ones((900, 900)), [(450, 450, length, width, 20)])
    pixels = ndimage.gaussian_filter(level * np.random.default_rng(0).rayleigh(size=level.shape), 0.5)
    scene = geotiff(tmp_path / "a.tif", pixels, UTM["crs"], (metres, 0, 5e5, 0, -metres, 5e6))
    (ship,) = detect(scene, tmp_path / "a.csv", land="none").ships
    box = [ship[f"box_{side}"] for side in ("left", "top", "right", "bottom")]
    wanted = [450 - width / 2, 450 - length / 2, 450 + width / 2, 450 + length / 2]
    assert box == pytest.approx(wanted, abs=2 + 8 / metres)


@pytest.mark.parametrize("shape", [(1, 500), (500, 1), (3, 3), (2, 500)])
def test_a_scene_too_thin_for_a_ship(search, shape):
    assert len(search(amplitudes_of(sea(shape)))) == 0


def test_a_point_on_empty_sea_or_no_data_has_no_length(tmp_path):
    pixels = amplitudes_of(ndimage.gaussian_filter(sea((900, 900)) ** 3, 0.8))
    pixels[:200] = 0
    points = [f"{row},{column}" for row in range(50, 900, 80) for column in range(50, 900, 80)]
    (tmp_path / "p.csv").write_text("\n".join(["row,column", *points]))
    ships = detect(
        geotiff(tmp_path / "a.tif", pixels, **UTM), tmp_path / "a.csv", points=tmp_path / "p.csv"
    ).ships
    assert [ship["length_m"] for ship in ships] == [None] * len(points)


def test_real_ships_in_their_own_sea(real_data, search):
    chips = [chip for own in real_chips(real_data / "opensarship").values() for chip in own]
    bare = real_sea(chips, 12 * PITCH, np.random.default_rng(3))
    scene, places = with_ships(bare, chips)
    for bands, share in ((2, 0.97), (1, 0.9)):
        found = search(scene[..., :2].astype(np.uint16), polarisation=("vv", "auto")[bands - 1])
        assert np.mean([np.hypot(*(found - place[:2]).T).min() < 15 for place in places]) >= share
    assert len(search(bare.astype(np.uint16))) <= 5
