import pytest
from rasterio import warp

from sar_keras.config.options import DataOptions
from sar_keras.datasets.survey import survey_dataset
from sar_keras.errors import InputError
from sar_keras.runs import cut
from tests.helpers import geotiff, read_csv
from tests.scenes.generated import SHIPS, UTM, scene_with

# MMSI, minutes from the scene, row, column, type.
REPORTS = [
    *((1, -2, 60, 400, 70), (1, 2, 80, 600, 0), (1, 25, 500, 100, 70)),
    (2, 1, 140, 128, 84),
    *((3, 0, 256, 300, 30), (4, 0, 256, 345, 52)),
    (5, 0, 450, 300, 60),
    (6, 0, 384, 62, 0),
    (7, 200, 510, 600, 70),
    (8, 0, 5000, 5000, 70),
]


def write_inputs(folder, time_format="2024-02-01T10:{:02d}:00", name="a_20240201T103000"):
    for seed, band in enumerate(("vv", "vh")):
        geotiff(folder / "in" / f"{name}_{band}.tif", scene_with(SHIPS, seed), **UTM)
    lines = ["MMSI,BaseDateTime,LAT,LON,VesselType"]
    for mmsi, minutes, row, column, kind in REPORTS:
        (east,), (north,) = warp.transform(
            UTM["crs"], "EPSG:4326", [500_005 + 10 * column], [4_999_995 - 10 * row]
        )
        time = (
            time_format.format(30 + minutes) if minutes < 30 else time_format.format(0).replace("10:", "15:")
        )
        lines.append(f"{mmsi},{time},{north},{east},{kind}")
    (folder / "ais.csv").write_text("\n".join(lines))
    return folder / "in", folder / "ais.csv"


@pytest.mark.parametrize(
    "time_format", ["2024-02-01T10:{:02d}:00Z", "01/02/2024 10:{:02d}:00", "2/1/2024 10:{:02d}"]
)
def test_vessels_are_taken_once_at_their_ships_and_the_rest_are_listed(tmp_path, time_format):
    assert cut(*write_inputs(tmp_path, time_format), tmp_path / "out") == {"Cargo": 1, "Tanker": 1}
    reasons = {
        row["mmsi"]: row["reason"].split()[0:3] for row in read_csv(tmp_path / "out" / "unmatched.csv")
    }
    assert {mmsi: " ".join(words) for mmsi, words in reasons.items()} == {
        **{"3": "ambiguous: another vessel", "4": "ambiguous: another vessel", "5": "no ship was"},
        **{"6": "no ship type", "7": "no report near", "8": "it lies in"},
    }
    chips = survey_dataset(tmp_path / "out", DataOptions()).chips
    assert [(one.record.mmsis, one.bands, one.spacing) for one in chips] == [
        (("2",), 2, (10, 10)),
        (("1",), 2, (10, 10)),
    ]
    assert [int(one.record.path.stem[1:].split("_")[0]) for one in chips] == pytest.approx([128, 60], abs=2)


def test_repeating_leaves_no_stale_chip_and_a_missing_time_is_asked_for(tmp_path):
    inputs = write_inputs(tmp_path, name="a")
    with pytest.raises(InputError, match=r"the time of a_vv is unknown; pass --scene_time"):
        cut(*inputs, tmp_path / "out")
    for reach, count in ((0, 5), (500, 2)):
        cut(*inputs, tmp_path / "out", scene_time="2024-02-01 11:30+01:00", snap=reach)
        assert len(list((tmp_path / "out" / "chips").rglob("*.tif"))) == count
