import keras
import numpy as np
import pytest
from keras import ops

from sar_keras.acceleration.folding import ConstantConvolution, fold
from sar_keras.acceleration.graph_rewrite import rewrite
from sar_keras.config.recipe import Recipe
from sar_keras.models import join_networks
from sar_keras.models.graph import layers_within
from sar_keras.models.layers.resize import resize
from tests.helpers import network_for


@pytest.mark.parametrize(("old", "new"), [((128, 48), (8, 3)), ((75, 75), (1, 1)), ((71, 97), (33, 97))])
def test_resize_is_the_resize_that_stored_models_were_trained_with(old, new):
    images = np.random.default_rng(0).random((2, *old, 1), "f")
    np.testing.assert_allclose(resize(images, new), ops.image.resize(images, new, antialias=True), atol=1e-5)


@pytest.mark.parametrize(
    "flags",
    [
        {"image_size": 128, "members": "0.5"},
        {"image_size": 32, "head": "pooled", "stem": "three_conv", "simam": True},
        {"image_size": 32, "head": "dense", "backbone": "vgg16"},
        {"image_size": 75, "head": "pooled", "backbone": "inception_v3"},
        {"image_size": 71, "head": "pooled", "backbone": "xception"},
        {"image_size": 64, "head": "pooled", "backbone": "bn_inception"},
    ],
    ids=str,
)
@pytest.mark.slow
def test_folding_changes_no_answer(flags, capsys):
    recipe, random = Recipe(weights="none", **flags), np.random.default_rng(0)
    shape = (flags["image_size"], flags["image_size"], 1)
    classifier = join_networks([network_for(recipe, shape, 3, recipe.members[0])])
    for weight in classifier.weights:
        if weight.ndim == 1:  # or every batch norm would do nothing
            weight.assign(weight + random.uniform(0, 0.1, weight.shape))
    images = random.random((2, *shape), "f")
    folded = fold(classifier)
    np.testing.assert_allclose(folded(images)["embedding"], classifier(images)["embedding"], atol=2e-5)
    assert "without its speed-ups" not in capsys.readouterr().out
    left = list(layers_within(folded))
    assert not any(type(layer) is keras.layers.Conv2D for layer in left)
    if "members" in flags:
        assert sum(isinstance(layer, keras.layers.BatchNormalization) for layer in left) == 1  # the head's


def odd_network():
    layers, images = keras.layers, keras.Input((8, 6, 64))
    features = layers.BatchNormalization(center=False)(layers.Conv2D(64, 3, padding="same")(images))
    features = layers.BatchNormalization()(layers.Conv2D(64, 3, padding="same", dilation_rate=2)(features))
    shared = layers.Conv2D(64, 3, padding="same", groups=4)(features)
    model = keras.Model(images, layers.BatchNormalization()(shared) + shared)
    model.set_weights(
        [one + np.random.default_rng(0).uniform(0, 0.1, one.shape) for one in model.get_weights()]
    )
    return model


def test_only_what_is_recognised_is_replaced():
    plain, images = odd_network(), np.random.default_rng(0).normal(size=(2, 8, 6, 64))
    before, rewritten = plain.get_weights(), fold(plain)
    assert all(np.array_equal(*pair) for pair in zip(before, plain.get_weights(), strict=True))
    assert sum(isinstance(one, ConstantConvolution) for one in rewritten.layers) == 1
    np.testing.assert_allclose(rewritten(images), plain(images), rtol=1e-3, atol=1e-3)


def test_a_rewrite_that_changes_the_answer_is_dropped(capsys):
    plain = odd_network()
    assert rewrite(plain, lambda model: {model.layers[2]: keras.layers.Identity()}) is plain
    assert "runs without its speed-ups: its faster form gives other outputs" in capsys.readouterr().out


@pytest.mark.slow
def test_efficientnet_folds():
    plain, images = (
        keras.applications.EfficientNetB0(False, None, input_shape=(32, 32, 3)),
        np.ones((1, 32, 32, 3)),
    )
    folded = fold(plain)
    assert any(isinstance(layer, ConstantConvolution) for layer in folded.layers)
    np.testing.assert_allclose(
        folded(images), plain(images), rtol=1e-3, atol=1e-3 * np.abs(plain(images)).max()
    )
