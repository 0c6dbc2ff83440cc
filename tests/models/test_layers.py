import itertools

import numpy as np
import pytest
import tensorflow as tf
from scipy.special import expit

from sar_keras.models import MeanOverFlips, ProxyHead, SimAM, StackFlips
from sar_keras.models.layers.flips import stack_flips, standard_flip
from tests.helpers import numerical_gradient, reloaded, value_and_gradient


def plain_simam(features):
    result = np.empty_like(features)
    for chip, channel in np.ndindex(features.shape[0], features.shape[3]):
        x = features[chip, :, :, channel]
        variance = x.var(ddof=1) if x.size > 1 else 0
        result[chip, :, :, channel] = x * expit((x - x.mean()) ** 2 / (4 * (variance + 0.1)) + 0.5)
    return result


@pytest.mark.parametrize("shape", [(2, 3, 4, 2), (2, 1, 1, 3)])
def test_simam_against_float64(shape, tmp_path):
    point, weights = np.random.default_rng(0).normal(size=(2, *shape))
    np.testing.assert_allclose(reloaded(SimAM(), point, tmp_path), plain_simam(point), atol=1e-6)
    _, gradient = value_and_gradient(lambda x: tf.reduce_sum(SimAM()(x) * weights), point)
    np.testing.assert_allclose(
        gradient, numerical_gradient(lambda x: (plain_simam(x) * weights).sum(), point), atol=1e-5
    )


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def plain_regulariser(vectors):
    classes, proxies, _ = vectors.shape
    pairs = [pair for own in unit(vectors) for pair in itertools.combinations(own, 2)]
    total = sum(np.sqrt(2 + 1e-5 - 2 * min(one @ other, 1)) for one, other in pairs)
    return 0.2 * total / (classes * proxies * (proxies - 1)) if pairs else 0.0


@pytest.mark.parametrize(("proxies", "merged"), [(3, False), (3, True), (1, False)])
def test_proxy_head_against_float64(proxies, merged, tmp_path):
    random = np.random.default_rng(0)
    vectors, embeddings = random.normal(size=(2, proxies, 4)), unit(random.normal(size=(5, 4))).astype("f")
    if merged:
        vectors[:, 1] = vectors[:, 0]
    head = ProxyHead(2, proxies)
    head.build(embeddings.shape)
    head.set_weights([vectors])
    expected = np.einsum("bd,ckd->bck", embeddings, unit(vectors))
    np.testing.assert_allclose(reloaded(head, embeddings, tmp_path)["similarities"], expected, atol=1e-6)
    with tf.GradientTape() as tape:
        regulariser = head(embeddings)["proxy_regulariser"][0]
    assert float(regulariser) == pytest.approx(plain_regulariser(vectors), abs=1e-5)
    gradient = tape.gradient(regulariser, head.trainable_weights)[0]
    np.testing.assert_allclose(gradient, numerical_gradient(plain_regulariser, vectors), atol=1e-5)


def test_a_detached_head_leaves_the_embeddings_to_circle():
    embeddings = tf.Variable(np.ones((2, 4), "f"))
    for detached in (False, True):
        with tf.GradientTape() as tape:
            logits = ProxyHead(2, detached=detached)(embeddings)["logits"]
        assert (tape.gradient(logits, embeddings) is None) == detached


def test_flip_averaging_keeps_chips_apart():
    images = np.random.default_rng(0).random((3, 2, 2, 1)).astype("f")
    averaged = MeanOverFlips()(tf.reshape(StackFlips()(images), (-1, 4)))
    np.testing.assert_allclose(averaged, np.repeat(images.mean(axis=(1, 2)), 4, axis=1), atol=1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_mirror_images_have_one_standard_flip(seed):
    images = np.random.default_rng(seed).random((40, 12, 7, 2), "f") ** 8
    standard = np.asarray(standard_flip(images))
    for axes in ((1,), (2,), (1, 2)):
        np.testing.assert_allclose(standard_flip(np.flip(images, axes)), standard, atol=1e-4)
    flips = np.asarray(stack_flips(images)).reshape(4, *images.shape)
    assert (flips == standard).all(axis=(2, 3, 4)).any(axis=0).mean() > 0.9  # the rest are blends


def test_the_standard_flip_does_not_jump_where_a_chip_is_balanced():
    image = np.zeros((1, 8, 8, 1), "f")
    image[0, 0, 0] = image[0, 7, 7] = 1
    nudged = [image * np.linspace(1, 1 + sign * 1e-6, 8, dtype="f")[:, None, None] for sign in (1, -1)]
    np.testing.assert_allclose(*map(standard_flip, nudged), atol=1e-3)
