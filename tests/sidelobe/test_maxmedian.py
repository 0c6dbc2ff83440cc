import numpy as np
import pytest
from scipy import ndimage

from sar_keras.chips import read_chip
from sar_keras.sidelobe import suppress
from sar_keras.sidelobe.maxmedian import max_median
from sar_keras.sidelobe.otsu import DISC, otsu_2d
from tests.helpers import ship


def plain_max_median(binary, half_length):
    length = 2 * half_length + 1
    lines = np.ones((1, length)), np.ones((length, 1)), np.eye(length), np.eye(length)[::-1]
    medians = [
        ndimage.median_filter(binary.astype(np.uint8), footprint=line, mode="constant") for line in lines
    ]
    return np.max(medians, axis=0).astype(bool)


def plain_otsu(histogram):
    shares = histogram / histogram.sum()
    grid = np.indices(histogram.shape)
    overall = (grid * shares).sum(axis=(1, 2))
    scatter = np.zeros(histogram.shape)
    for value, mean in np.ndindex(histogram.shape):
        bright = (grid[0] >= value) & (grid[1] >= mean)
        for members in (bright, ~bright):
            if weight := shares[members].sum():
                centre = grid[:, members] @ shares[members] / weight
                scatter[value, mean] += weight * ((centre - overall) ** 2).sum()
    return np.unravel_index(scatter.argmax(), scatter.shape)


@pytest.mark.parametrize("seed", range(12))
def test_the_fast_filter_equals_plain_directional_medians(seed):
    random = np.random.default_rng(seed)
    binary = random.random(random.integers(8, 70, 2)) < random.uniform(0.3, 0.7)
    for half_length in (17, 8, 4, 2, 0):
        np.testing.assert_array_equal(max_median(binary, half_length), plain_max_median(binary, half_length))


@pytest.mark.parametrize("seed", range(5))
def test_otsu_maximises_the_between_class_scatter(seed):
    histogram = np.random.default_rng(seed).integers(1, 10, (14, 11)) ** 3
    assert otsu_2d(histogram) == plain_otsu(histogram)


def assert_equals_the_plain_method(chip):
    result = suppress(chip, "maxmedian")
    dilated = ndimage.grey_dilation(chip, footprint=DISC, mode="constant", cval=0)
    closed = ndimage.grey_erosion(dilated, footprint=DISC, mode="constant", cval=255)
    np.testing.assert_array_equal(result.stages["closed"], closed)
    binary = result.stages["binary map"]
    assert not result.adaptations
    np.testing.assert_array_equal(result.mask, binary & plain_max_median(binary, 17))


def test_the_whole_method_on_a_generated_chip():
    assert_equals_the_plain_method(ship(0, side=160))


def test_the_whole_method_on_real_chips(real_data):
    for path in sorted((real_data / "fusar5" / "Carrier").iterdir())[:3]:
        assert_equals_the_plain_method(read_chip(path))


def test_a_dotted_sidelobe_goes_and_a_small_ship_stays():
    chip = np.random.default_rng(0).rayleigh(5, (128, 128))
    chip[60:64, 58:68] = 200
    small = suppress(chip, "maxmedian")
    assert small.mask[60:64, 58:68].mean() > 0.7
    assert "window shrunk" in small.adaptations[0]

    chip[56:68, 40:90] = 200
    for row in range(5, 50, 10):
        chip[row : row + 3, 63:66] = 200
    large = suppress(chip, "maxmedian")
    assert large.stages["binary map"][:50].any()
    assert not large.mask[:50].any()
