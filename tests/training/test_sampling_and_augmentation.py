import keras
import numpy as np
import pytest
from scipy import ndimage

from sar_keras.training.augmentation import Augmentation, augment
from sar_keras.training.batches import Batches
from sar_keras.training.optimizers import WarmUpCosine

IMAGES = np.random.default_rng(0).uniform(0, 0.5, (16, 32, 32, 1)).astype("f")


def augmented(images=IMAGES, step=0, seed=0, **flags):
    return np.asarray(augment({"images": images} | Augmentation(**flags).draw(images.shape, seed, step)))


def test_classes_are_drawn_by_the_root_of_their_size():
    targets = np.repeat([0, 1], [900, 100])
    drawn = np.concatenate([Batches(0, 63).draw(targets, epoch) for epoch in range(20)])
    assert targets[drawn].mean() == pytest.approx(10 / (30 + 10), abs=0.01)


def test_natural_sampling_shows_every_chip():
    assert set(Batches(0, 4, sampling="natural").draw(np.zeros(50, int), 0).ravel()) == set(range(50))


def test_draws_depend_on_seed_and_step_alone():
    np.testing.assert_array_equal(augmented(step=3, rotation=90), augmented(step=3, rotation=90))
    assert not np.allclose(augmented(step=3, rotation=90), augmented(step=4, rotation=90))
    assert not np.allclose(augmented(rotation=90), augmented(rotation=90, seed=1))


def test_each_augmentation_alone():
    np.testing.assert_array_equal(augmented(), IMAGES)
    flipped = augmented(flips="horizontal")
    mirrored = np.isclose(flipped, IMAGES[:, :, ::-1]).all(axis=(1, 2, 3))
    assert 0 < mirrored.sum() < 16
    np.testing.assert_allclose(flipped[~mirrored], IMAGES[~mirrored])
    gains = augmented(intensity_jitter=0.2) / IMAGES
    assert np.ptp(gains, axis=(1, 2, 3)).max() < 1e-5
    assert 0.8 <= gains.min() < 0.95 < 1.05 < gains.max() <= 1.2


def test_rotation_is_about_the_centre():
    blob = np.exp(-np.sum((np.indices((32, 32)) - 15.5) ** 2, axis=0) / 50).astype("f")
    blobs = np.tile(blob[..., None], (16, 1, 1, 1))
    inside = np.s_[:, 5:-5, 5:-5]  # the corners are filled by reflection
    np.testing.assert_allclose(augmented(blobs, rotation=180, flips="both")[inside], blobs[inside], atol=0.02)


@pytest.mark.parametrize("step", range(3))
def test_resampling_is_scipys_with_mirrored_edges(step):
    images = np.random.default_rng(step).random((4, 48, 32, 2), "f")
    draw = Augmentation("both", 180, 0.5).draw(images.shape, 0, step)
    moved = np.asarray(augment({"images": images} | draw))
    for image, transform, ours in zip(images, draw["transforms"], moved, strict=True):
        wanted = ndimage.affine_transform(image[..., 1].T, transform, order=1, mode="reflect").T
        np.testing.assert_allclose(ours[..., 1], wanted, atol=1e-4)


def test_vertical_flips_reverse_the_rows_of_about_half_the_chips():
    flipped = augmented(flips="vertical")
    mirrored = np.isclose(flipped, IMAGES[:, ::-1]).all(axis=(1, 2, 3))
    assert 0 < mirrored.mean() < 1
    np.testing.assert_allclose(flipped[~mirrored], IMAGES[~mirrored])


@pytest.mark.parametrize("steps", [1, 7, 400])
def test_the_table_of_learning_rates_is_kerass_cosine_with_warm_up(steps):
    warm_up = max(1, round(steps / 10))
    wanted = keras.optimizers.schedules.CosineDecay(
        0.1 / (warm_up + 1), max(1, steps - warm_up), warmup_target=0.1, warmup_steps=warm_up
    )
    ours = WarmUpCosine(0.1, steps)
    for step in np.linspace(0, steps + 3, 30).astype(int).tolist():
        assert float(ours(step)) == pytest.approx(float(wanted(step)), abs=1e-7)
