import numpy as np
import pytest
import rasterio

from sar_keras.chips import read_chip
from sar_keras.chips.tiff import write_tiff
from sar_keras.config.options import DataOptions
from sar_keras.datasets.survey import survey_dataset
from tests.helpers import geotiff, save, ship


@pytest.fixture
def pairs(tmp_path):
    for seed, name in enumerate(["a_vv", "a_vh", "b_HH", "b_HV"]):
        save(tmp_path / "A" / f"{name}.tif", ship(seed))
    return tmp_path


def surveyed(folder, **options):
    survey = survey_dataset(folder, DataOptions(**options))
    return [(chip.record.path.stem, chip.bands) for chip in survey.chips], survey


def test_pairs_are_one_chip_where_every_ship_has_both(pairs):
    assert surveyed(pairs)[0] == [("a_vv", 2), ("b_HH", 2)]
    assert surveyed(pairs, polarisation="cross")[0] == [("a_vh", 1), ("b_HV", 1)]


def test_with_one_ship_short_they_are_near_duplicates_or_it_is_left_out(pairs):
    save(pairs / "A" / "c_vv.tif", ship(9))
    chips, survey = surveyed(pairs)
    assert ([bands for _, bands in chips], survey.groups().tolist()) == ([1] * 5, [0, 0, 1, 1, 2])
    chips, survey = surveyed(pairs, polarisation="both")
    assert (len(chips), survey.notes) == (2, ["Left out 1 chip(s) that lack a polarisation: A/c_vv.tif."])


def test_two_bands_of_one_file_by_number_or_by_name(tmp_path):
    path = geotiff(tmp_path / "A" / "a.tif", np.dstack([ship(1), ship(2)]))
    np.testing.assert_array_equal(read_chip(path, band="2,1"), np.dstack([ship(2), ship(1)]))
    save(tmp_path / "A" / "single.tif", ship(3))
    chips, survey = surveyed(tmp_path, band="1,2")
    assert (chips, "lack a band: A/single.tif" in survey.notes[0]) == ([("a", 2)], True)
    with rasterio.open(path, "r+") as dataset:
        dataset.descriptions = ("Sigma0_VH", "Sigma0_VV")
    np.testing.assert_array_equal(read_chip(path), np.dstack([ship(2), ship(1)]))
    np.testing.assert_array_equal(read_chip(path, polarisation="vh"), ship(1))


@pytest.mark.parametrize(
    ("name", "band", "stored"),
    [
        ("a.tif", "Sigma0_VV", np.square),
        ("a.tif", "Gamma0_VH_db", lambda amplitudes: 20 * np.log10(amplitudes)),
        ("VV_dB.tif", "", lambda amplitudes: 20 * np.log10(amplitudes)),
        ("a.tif", "Amplitude_VV", np.abs),
        ("db_001.tif", "", np.abs),
    ],
)
def test_a_name_says_what_the_pixels_are_unless_a_flag_does(tmp_path, name, band, stored):
    amplitudes = ship().astype("f") + 1
    write_tiff(tmp_path / name, stored(amplitudes), names=[band])
    np.testing.assert_allclose(read_chip(tmp_path / name), amplitudes, rtol=1e-5)
    np.testing.assert_array_equal(read_chip(tmp_path / name, input_scale="amplitude"), stored(amplitudes))


def test_where_only_some_files_name_two_bands_the_co_polarised_one_is_read(tmp_path):
    write_tiff(
        save(tmp_path / "A" / "a.tif", ship(1)).with_name("b.tif"),
        np.dstack([ship(2), ship(3)]),
        names=["VH", "VV"],
    )
    chips, survey = surveyed(tmp_path)
    assert (chips, survey.chips[1].polarisations) == ([("a", 1), ("b", 1)], ["vv"])
    assert "Only some chips have two" in survey.notes[0]
