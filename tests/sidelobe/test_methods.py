import numpy as np
import pytest

from sar_keras.chips.reading import load_chip
from sar_keras.config.options import ReadOptions
from sar_keras.datasets.layouts import list_inputs
from sar_keras.datasets.simulator import SHIP_TYPES, simulate_chip
from sar_keras.sidelobe import METHODS, measure_quality, suppress
from sar_keras.sidelobe.doubts import doubt_of
from tests.helpers import ship
from tools.benchmark_suppression import mean_iou, ssdd_halves

every_method = pytest.mark.parametrize("method", METHODS)


@every_method
def test_the_ship_is_kept_unchanged_at_any_gain(method):
    chip = ship(3, side=128)
    result = suppress(chip, method)
    assert result.image.dtype == chip.dtype
    np.testing.assert_array_equal(result.image, np.where(result.mask, chip, 0))
    assert result.mask[64, 64]
    for gain in (1e-6, 257.0):
        np.testing.assert_array_equal(suppress(chip * np.float32(gain), method).mask, result.mask)


@every_method
@pytest.mark.parametrize("seed", range(25))
def test_never_blank_or_flooded(method, seed):
    random = np.random.default_rng(seed)
    shape = random.integers(13, 120, 2)
    rough_sea = random.rayleigh(40, shape)
    one_pixel, half_bright, bordered = (
        np.zeros(shape),
        np.ones(shape),
        np.pad(rough_sea, 9, constant_values=np.nan),
    )
    one_pixel[tuple(random.integers(0, shape))] = 1
    half_bright[: shape[0] // 2] = 9
    for chip in (one_pixel, rough_sea, half_bright, bordered, np.ones(shape)):
        result = suppress(chip, method)
        assert result.image.any()
        assert result.mask.mean() <= 0.16  # the central third of a tiny chip rounds up


@every_method
def test_a_no_data_border_changes_no_mask(method):
    chip = ship(3) + np.float32(30)
    bordered = np.pad(chip, (4, 20), constant_values=np.nan)
    np.testing.assert_array_equal(
        suppress(bordered, method).mask, np.pad(suppress(chip, method).mask, (4, 20))
    )


@every_method
def test_a_ship_on_a_black_sea_is_kept(method):
    chip = simulate_chip("Carrier", np.random.default_rng(0))
    assert suppress(chip.hull * 200, method).mask[chip.hull].mean() > 0.9


@every_method
def test_a_tightly_cut_ship_is_not_taken_for_a_flood(method):
    chip = np.random.default_rng(0).rayleigh(5, (40, 80))
    chip[10:30, 10:70] += 200
    assert suppress(chip, method).mask[10:30, 10:70].mean() > 0.85


@pytest.mark.parametrize("method", ["hull", "radon"])
def test_a_solid_streak_goes(method):
    chip = np.random.default_rng(0).rayleigh(5, (200, 200))
    chip[92:108, 50:150] += 200
    chip[10:190, 120:123] = 220
    mask = suppress(chip, method).mask
    assert mask[92:108, 50:150].mean() > 0.9
    assert not mask[:85].any()


def test_hull_follows_simulated_outlines():
    random = np.random.default_rng(5)
    chips = [simulate_chip(label, random) for label in list(SHIP_TYPES) * 5]
    assert float(mean_iou([(chip.amplitudes, chip.hull) for chip in chips], "hull")) > 0.8


def test_hull_follows_real_outlines(real_data):
    # The tuning half: a test on the reported one would let it choose constants.
    assert float(mean_iou(ssdd_halves(real_data / "ssdd")[0], "hull")) >= 0.78


@every_method
def test_no_real_chip_is_blank_or_flooded(real_data, method):
    for folder, most in (("fusar-as-published", 0.15), ("opensarship", 0.5)):
        for record in list_inputs(real_data / folder, ReadOptions()).records:
            result = suppress(load_chip(record, ReadOptions()).amplitudes, method)
            assert result.image.any()
            assert result.mask.mean() <= most


def test_hull_leaves_a_wake_for_the_ship_beside_it():
    level = np.ones((256, 256))
    level[30:190, 124:132], level[205:217, 140:156] = 8, 14
    chip = np.random.default_rng(0).rayleigh(level)
    before, after = suppress(chip, retry_streaks=False).mask, suppress(chip).mask
    assert (before[100, 128], after[100, 128], after[211, 148]) == (True, False, True)
    assert (bool(doubt_of(chip, before)), doubt_of(chip, after)) == (True, "")


def test_bad_arguments():
    with pytest.raises(ValueError, match="maxmedian, radon, hull; got 'median'"):
        suppress(ship(), "median")
    with pytest.raises(ValueError, match="never negative"):
        suppress(-np.ones((20, 20)))


def test_quality_indicators():
    disc = np.hypot(*(np.indices((201, 201)) - 100)) < 80
    flat = measure_quality(disc * 7.0, disc)
    assert (flat.uniformity, flat.contrast, flat.complexity) == pytest.approx((1, 1, 1), abs=0.02)
    # Each region is two values either side of its mean: 2 * (1/2)^2 a region, over four pixels.
    worked = measure_quality(np.array([[10, 8], [0, 4]]), np.array([[1, 1], [0, 0]]))
    assert (worked.uniformity, worked.contrast) == pytest.approx((0.75, 0.7))
