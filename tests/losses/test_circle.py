import numpy as np
import pytest
from scipy.special import logsumexp

from sar_keras.losses import CircleLoss
from tests.helpers import numerical_gradient, value_and_gradient


def cosines(embeddings):
    unit = embeddings / np.linalg.norm(embeddings, axis=1, keepdims=True)
    return unit @ unit.T


def plain_circle(labels, embeddings, held_still):
    """The pair weights come from `held_still`, as they carry no gradient."""
    s, fixed, losses = cosines(embeddings), cosines(held_still), []
    for i, label in enumerate(labels):
        same = [j for j, other in enumerate(labels) if other == label and j != i]
        different = [j for j, other in enumerate(labels) if other != label]
        if same and different:
            pull = logsumexp([-80 * max(1.4 - fixed[i, j], 0) * (s[i, j] - 0.6) for j in same])
            push = logsumexp([80 * max(fixed[i, j] + 0.4, 0) * (s[i, j] - 0.4) for j in different])
            losses.append(np.logaddexp(0, pull + push))
    return np.mean(losses) if losses else 0.0


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("labels", [[0, 0, 1, 1, 2, 2], [0, 0, 0, 1, 2], [0, 1, 2], [1, 1, 1], [0]])
def test_value_and_gradient_against_float64(labels, seed):
    point = np.random.default_rng(seed).normal(size=(len(labels), 5))
    value, gradient = value_and_gradient(lambda x: CircleLoss()(np.array(labels), x), point)
    assert value == pytest.approx(plain_circle(labels, point, point), rel=1e-5)
    np.testing.assert_allclose(
        gradient, numerical_gradient(lambda x: plain_circle(labels, x, point), point), atol=2e-3
    )


def test_half_precision_input_is_computed_in_float32():
    point, labels = np.random.default_rng(0).normal(size=(4, 5)).astype(np.float16), [0, 0, 1, 1]
    exact = plain_circle(labels, point.astype(float), point.astype(float))
    assert float(CircleLoss()(np.array(labels), point)) == pytest.approx(exact, rel=1e-5)
