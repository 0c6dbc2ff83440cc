import numpy as np
import pytest
import tensorflow as tf

from sar_keras.chips.reading import load_chip
from sar_keras.config.options import ReadOptions
from sar_keras.datasets.layouts import list_inputs
from sar_keras.export.formats import SUPPRESSIONS_INSIDE
from sar_keras.export.preparation_ops import prepare_chips
from sar_keras.preparation import PreparationSpec, prepare_chip
from sar_keras.preparation.prepare import prepare_amplitudes
from tests.helpers import ship

PORTED_SUPPRESSIONS = sorted(SUPPRESSIONS_INSIDE["saved_model"])


def in_graph(**fields):
    spec = PreparationSpec(
        **{"spacing": None, "image_size": 64, "fixed_scale": None, "speckle_side": 33} | fields
    )
    signature = [tf.TensorSpec([None, None, None, spec.bands])]
    return spec, tf.function(lambda chips: prepare_chips(chips, spec), signature, autograph=False)


def assert_forms_agree(chips, **fields):
    spec, prepare = in_graph(**fields)
    for chip in chips:
        raw = chip.astype(np.float32)
        images, speckle = prepare(np.atleast_3d(raw)[None])
        wanted = prepare_amplitudes(raw, spec)
        np.testing.assert_allclose(images[0], wanted.images, atol=2e-4)
        np.testing.assert_allclose(speckle[0], wanted.speckle, atol=2e-4)


@pytest.mark.parametrize("suppression", PORTED_SUPPRESSIONS)
@pytest.mark.parametrize(("window", "fixed_scale"), [((128, 128), None), ((37, 90), None), ((201, 201), 300)])
def test_numpy_and_tensorflow_agree(suppression, window, fixed_scale):
    random = np.random.default_rng(0)
    chips = [ship(side, side, label) for side in (13, 64, 151) for label in ("Fishing", "Carrier")]
    chips += [ship(1, 200)[20:-7, 60:141] * 1e-5, np.pad(ship() * 1.0, 5, constant_values=np.nan)]
    chips += [random.rayleigh(40, (70, 91)), np.ones((20, 31)), np.triu(np.ones((40, 40)))]
    assert_forms_agree(chips, suppression=suppression, window=window, fixed_scale=fixed_scale)


@pytest.mark.parametrize("suppression", PORTED_SUPPRESSIONS)
@pytest.mark.parametrize(("window", "fixed_scale"), [((128, 128), None), ((37, 90), 300)])
def test_they_agree_on_strips(suppression, window, fixed_scale):
    chips = [ship(side, side, label) for side in (13, 64, 151, 200) for label in ("Fishing", "Carrier")]
    assert_forms_agree(chips, suppression=suppression, window=window, fixed_scale=fixed_scale, strip_width=32)


@pytest.mark.parametrize(
    "fields",
    [
        {"suppression": "maxmedian"},
        {"suppression": "none", "strip_width": 32, "flat_sea": True, "exponent": 0.5},
    ],
)
def test_they_agree_on_real_chips(real_data, fields):
    records = list_inputs(real_data / "fusar5", ReadOptions()).records[::10]
    records += list_inputs(real_data / "opensarship", ReadOptions()).records[::2]
    chips = (load_chip(record, ReadOptions()).amplitudes for record in records)
    assert_forms_agree(chips, window=(256, 256), **fields)


@pytest.mark.parametrize(("strip_width", "bands"), [(0, 1), (32, 1), (32, 2)])
def test_they_agree_on_a_flattened_sea(strip_width, bands):
    chips = [np.dstack([ship(side, side, "Carrier"), ship(1, side) / 3][:bands]) for side in (21, 64, 151)]
    fields = {"flat_sea": True, "exponent": 0.5, "strip_width": strip_width, "bands": bands}
    assert_forms_agree(chips, suppression="none", window=(90, 80), **fields)


def test_they_agree_on_views_side_by_side():
    square, _ = in_graph(suppression="none", window=(50, 50), image_size=40)
    chips = [ship(side, side) for side in (21, 64, 151)]
    assert_forms_agree(chips, suppression="none", window=(64, 64), strip_width=32, other_views=(square,))


def test_they_agree_on_two_bands():
    chips = [np.dstack([ship(side, side), ship(side + 1, side) / 3]) for side in (13, 64, 151)]
    assert_forms_agree(chips, suppression="maxmedian", window=(64, 50), strip_width=32, bands=2)


def test_a_batch_is_prepared_chip_by_chip():
    spec, prepare = in_graph(suppression="maxmedian", window=(64, 64))
    chips = np.stack([ship(0) * 1.0, ship(1) * 1e-3]).astype(np.float32)
    np.testing.assert_allclose(
        prepare(chips[..., None])[0], [prepare_chip(chip, spec) for chip in chips], atol=1e-5
    )
