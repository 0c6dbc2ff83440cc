import numpy as np
import pytest
import rasterio
from rasterio import warp
from rasterio.control import GroundControlPoint
from rasterio.crs import CRS

from sar_keras.scenes.control_grid import ControlPointSpline

SHAPE, WGS84 = (10_000, 10_000), CRS.from_epsg(4326)


def metres_apart(one, other):
    east = (one[0] - other[0] + 180) % 360 - 180
    return 111_200 * np.hypot(east * np.cos(np.radians(one[1])), one[1] - other[1])


@pytest.mark.parametrize(
    ("centre", "water"), [((12, 42), 0), ((90, 80), 0), ((179.9, -60), 0), ((0, 88), 0), ((-87, 47), 183)]
)
def test_ships_off_a_hilly_coast_lie_where_they_are_anywhere_on_earth(centre, water):
    def truth(rows, columns, heights=0):
        """A swath of 400 km. A hill is imaged where sea nearer to the radar would be."""
        across = 40 * (columns - 5000) + heights / np.tan(np.radians(20 + 26 * columns / 10_000))
        along = 40 * (rows - 5000) + across**2 / 4e6
        plane = CRS.from_dict(proj="aeqd", lon_0=centre[0], lat_0=centre[1], datum="WGS84")
        return np.array(
            warp.transform(plane, WGS84, 0.97 * across + 0.24 * along, 0.97 * along - 0.24 * across)
        )

    random, (rows, columns) = np.random.default_rng(0), 500.0 * np.indices((21, 21)).reshape(2, -1)
    heights = random.uniform(0, 1500, len(rows)) * (rows + columns < 9000)
    places = truth(rows, columns, heights)
    points = list(map(GroundControlPoint, rows + 0.5, columns + 0.5, *places, heights + water))
    georeference, pixels = ControlPointSpline(points, WGS84, SHAPE), random.uniform(0, 10_000, (2, 500))
    errors = metres_apart(georeference.to_lonlat(*pixels), truth(*pixels))
    assert np.median(errors) < 10
    assert errors.max() < 150
    np.testing.assert_allclose(georeference.to_pixel(*georeference.to_lonlat(*pixels)), pixels, atol=0.01)
    far_side = georeference.to_pixel([centre[0] + 180], [-centre[1]])
    assert np.abs(far_side).max() > 100_000


@pytest.mark.parametrize("name", ["gcp_arctic", "gcp_coast"])
def test_real_grids_with_one_sea_point_left_out(real_data, name):
    with rasterio.open(next((real_data.parent / "cases" / name).glob("*.tif"))) as dataset:
        points = dataset.gcps[0]
    by_the_shore = [
        at
        for at, one in enumerate(points)
        if abs(one.z) < 1 and any(near.z > 1 for near in points[max(at - 2, 0) : at + 3])
    ]
    errors = []
    for at in by_the_shore[:: 1 + len(by_the_shore) // 12]:
        georeference, point = (
            ControlPointSpline(points[:at] + points[at + 1 :], WGS84, (240, 240)),
            points[at],
        )
        errors += metres_apart(
            georeference.to_lonlat([point.row - 0.5], [point.col - 0.5]), (point.x, point.y)
        ).tolist()
    assert np.median(errors) < 40
    assert max(errors) < 150
