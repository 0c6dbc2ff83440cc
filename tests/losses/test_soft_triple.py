import numpy as np
import pytest
from scipy.special import log_softmax, softmax

from sar_keras.config.recipe import Recipe
from sar_keras.losses import SoftTripleLoss, build_terms
from tests.helpers import numerical_gradient, value_and_gradient

LABELS = np.array([0, 2, 1, 2])


def plain_soft_triple(similarities):
    losses = []
    for label, chip in zip(LABELS, similarities, strict=True):
        scores = np.array([softmax(proxies / 0.1) @ proxies for proxies in chip])
        scores[label] -= 0.01
        losses.append(-log_softmax(20 * scores)[label])
    return np.mean(losses)


@pytest.mark.parametrize("proxies", [1, 2, 10])
def test_value_and_gradient_against_float64(proxies):
    point = np.random.default_rng(proxies).uniform(-1, 1, (4, 3, proxies))
    value, gradient = value_and_gradient(lambda x: SoftTripleLoss()(LABELS, x), point)
    assert value == pytest.approx(plain_soft_triple(point), rel=1e-5)
    np.testing.assert_allclose(gradient, numerical_gradient(plain_soft_triple, point), atol=1e-4)


def test_the_papers_mix():
    weights = {
        term.name: term.weight
        for term in build_terms("softtriple_circle", Recipe(loss="softtriple_circle").loss_options)
    }
    assert weights == pytest.approx({"softtriple": 0.8, "proxy_regulariser": 0.8, "circle": 0.2})


def test_smoothed_cross_entropy_against_float64():
    def plain(logits):
        return -((0.9 * np.eye(3)[LABELS] + 0.1 / 3) * log_softmax(logits, axis=1)).sum(axis=1).mean()

    (term,), point = (
        build_terms("cross_entropy", Recipe().loss_options),
        np.random.default_rng(0).normal(size=(4, 3)),
    )
    value, gradient = value_and_gradient(lambda x: term.compute(LABELS, {"logits": x}), point)
    assert value == pytest.approx(plain(point), rel=1e-5)
    np.testing.assert_allclose(gradient, numerical_gradient(plain, point), atol=1e-5)
