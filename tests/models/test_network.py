import huggingface_hub
import keras
import numpy as np
import pytest
import scipy
import skimage
from safetensors.numpy import load_file, save_file

from sar_keras.config.catalogue import BACKBONES, PLUS_MINUS_ONE, Backbone
from sar_keras.config.recipe import Recipe
from sar_keras.errors import InputError
from sar_keras.models import count_multiply_adds
from sar_keras.models.backbones.inception_weights import UNITS
from sar_keras.models.backbones.pretrained import build_backbone, input_scaling
from sar_keras.models.graph import backbone_of, base_of
from sar_keras.models.stages import with_stage_outputs
from tests.helpers import network_for, resnet18_tensors


@pytest.mark.parametrize(
    ("flags", "parameters", "multiply_adds"),
    [({}, 11.209, 2.37), ({"stem": "three_conv", "simam": True}, 11.202, 8.98)],
)
def test_paper_1_table_3(flags, parameters, multiply_adds):
    network = network_for(Recipe(weights="none", loss="softtriple", head="pooled", **flags), (256, 256, 1), 5)
    weights = [weight for weight in network.trainable_weights if weight.name != "proxies"]
    assert round(sum(np.prod(weight.shape) for weight in weights) / 1e6, 3) == parameters
    assert round(count_multiply_adds(network) / 1e9, 2) == multiply_adds


@pytest.mark.parametrize("backbone", ["vgg16", "vgg19", "inception_v3", "xception"])
def test_input_scaling_is_what_kerass_weights_expect(backbone):
    scaling, grey = input_scaling(backbone, "imagenet"), np.full((1, 1, 3), 0.3)
    expected = getattr(keras.applications, backbone).preprocess_input(255 * grey)
    np.testing.assert_allclose((grey - scaling.mean) / scaling.std, expected, atol=1e-4)


def test_input_scaling_follows_torch_weights(tmp_path):
    save_file(resnet18_tensors(), tmp_path / "w.safetensors")
    network = network_for(Recipe(weights=tmp_path / "w.safetensors"), (32, 32, 1), 2)
    scaled = base_of(network).get_layer("input_scaling")(np.ones((1, 1, 1, 3)))
    np.testing.assert_allclose(np.ravel(scaled), [0.515 / 0.229, 0.544 / 0.224, 0.594 / 0.225], rtol=1e-5)
    assert input_scaling("vgg16", "timm/vgg16.tv_in1k") == input_scaling("resnet18", "imagenet")


@pytest.mark.parametrize("side", [34, 128])
@pytest.mark.parametrize(
    ("flags", "widths"),
    [
        ({"stages": 3}, [64, 128, 256]),
        ({"stages": 3, "drop_stages": 0}, [128, 256, 512]),
        ({"stages": 3, "backbone": "resnet34"}, [64, 128, 256]),
        ({"stages": 3, "backbone": "resnet50"}, [256, 512, 1024]),
        ({"head": "pooled"}, [512]),
        ({"head": "pooled", "drop_stages": 2}, [128]),
    ],
)
def test_the_stages_that_are_pooled(flags, widths, side):
    backbone = backbone_of(network_for(Recipe(weights="none", **flags), (side, side, 1), 2))
    assert [output.shape[-1] for output in backbone.outputs] == widths


def test_a_stage_ends_with_its_residual_sum_even_if_that_is_no_layer():
    images = keras.Input((8, 8, 3))
    summed = images + keras.layers.Conv2D(3, 1, kernel_initializer="zeros")(images)
    backbone = keras.Model(images, keras.layers.MaxPooling2D()(summed))
    first, _ = with_stage_outputs(backbone, 2)(np.ones((1, 8, 8, 3)))
    assert np.all(first == 1)


def test_the_new_stem_starts_as_the_old_one(tmp_path):
    save_file(resnet18_tensors(), tmp_path / "w.safetensors")

    def response_to_flat_grey(stem):
        backbone = build_backbone("resnet18", (32, 32), str(tmp_path / "w.safetensors"), {"stem": stem})
        return keras.Model(backbone.input, backbone.get_layer("bn1").output)(np.full((1, 32, 32, 3), -2.0))[
            0, 8, 8
        ]

    np.testing.assert_allclose(response_to_flat_grey("three_conv"), response_to_flat_grey("stock"), atol=1e-3)


@pytest.mark.parametrize("channels", [1, 2])
def test_weights_for_one_or_two_channels_filter_the_bands_as_they_were_trained_to(tmp_path, channels):
    tensors = resnet18_tensors()
    kernel = tensors["conv1.weight"] = tensors["conv1.weight"][:, :channels].copy()
    save_file({f"model.encoder.{name}": one for name, one in tensors.items()}, tmp_path / "w.safetensors")
    convolution = build_backbone("resnet18", (32, 32), str(tmp_path / "w.safetensors")).get_layer("conv1")
    patch = np.random.default_rng(0).random((7, 7, channels), "f")
    as_given = np.concatenate([patch] * 3, axis=-1)[None, ..., :3]
    np.testing.assert_allclose(
        np.ravel(convolution(as_given)), np.einsum("fcyx,yxc->f", kernel, patch), atol=1e-4
    )


@pytest.mark.parametrize(
    ("backbone", "change", "cause"),
    [
        ("resnet18", {"conv1.weight": np.ones((64, 12, 7, 7), "f")}, "12 input channels"),
        ("resnet18", {"layer1.2.conv1.weight": np.ones(1, "f")}, "a deeper ResNet"),
        ("resnet34", {}, "has no tensor 'layer1_2"),
    ],
)
def test_weights_of_another_network_are_refused(tmp_path, backbone, change, cause):
    save_file(resnet18_tensors() | change, tmp_path / "w.safetensors")
    with pytest.raises(InputError, match=cause):
        build_backbone(backbone, (32, 32), str(tmp_path / "w.safetensors"))


def test_a_keras_file_of_weights(tmp_path):
    source = keras.applications.VGG16(include_top=False, weights=None, input_shape=(32, 32, 3))
    source.save_weights(tmp_path / "vgg.weights.h5")
    loaded = build_backbone("vgg16", (32, 32), str(tmp_path / "vgg.weights.h5"))
    np.testing.assert_array_equal(loaded.get_weights()[-2], source.get_weights()[-2])


def test_the_catalogues_example_takes_kerass_weights(tmp_path, monkeypatch):
    monkeypatch.setitem(BACKBONES, "mobilenet_v2", Backbone("keras.applications:MobileNetV2", PLUS_MINUS_ONE))
    source = keras.applications.MobileNetV2(include_top=False, weights=None, input_shape=(32, 32, 3))
    source.save_weights(tmp_path / "a.weights.h5")
    loaded = build_backbone("mobilenet_v2", (32, 32), str(tmp_path / "a.weights.h5"))
    np.testing.assert_array_equal(loaded.get_weights()[0], source.get_weights()[0])


def test_convnext_with_timms_weights_knows_a_cat():
    name = "timm/convnext_tiny.fb_in1k"
    try:
        head = load_file(huggingface_hub.hf_hub_download(name, "model.safetensors"))
    except OSError:
        pytest.skip("huggingface.co cannot be reached")
    backbone, scaling = (
        build_backbone("convnext_tiny", (224, 224), name),
        input_scaling("convnext_tiny", name),
    )
    photo = (skimage.transform.resize(skimage.data.chelsea(), (224, 224)) - scaling.mean) / scaling.std
    # timm pools before the last normalisation.
    norm = backbone.layers[-1]
    pooled = np.mean(keras.Model(backbone.input, norm.input)(photo[None]), axis=(1, 2), keepdims=True)
    shares = scipy.special.softmax(head["head.fc.weight"] @ np.ravel(norm(pooled)) + head["head.fc.bias"])
    assert shares[281:286].sum() > 0.7  # ImageNet's house cats


def test_weights_that_cannot_be_had_stop_the_run(tmp_path, monkeypatch):
    def offline(*_, revision):
        revisions.append(revision)
        raise ConnectionError("no route")

    revisions = []
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", offline)
    save_file({"other": np.ones(1)}, tmp_path / "other.safetensors")
    (tmp_path / "cut.safetensors").write_text("no")
    for weights in ("imagenet", tmp_path / "other.safetensors", tmp_path / "cut.safetensors"):
        with pytest.raises(InputError, match=r"--weights=FILE, or --weights=none"):
            build_backbone("resnet18", (32, 32), str(weights))
    assert [len(revision) for revision in revisions] == [40]
    with pytest.raises(InputError, match="xception cannot take"):
        build_backbone("xception", (71, 71), "timm/vgg16.tv_in1k")


def test_bn_inception_has_table_3s_size():
    network = network_for(
        Recipe(backbone="bn_inception", weights="none", loss="circle", head="pooled"), (256, 256, 1), 5
    )
    weights = [weight for weight in network.trainable_weights if weight.name != "proxies"]
    assert round(sum(np.prod(weight.shape) for weight in weights) / 1e6, 2) == 10.34
    assert count_multiply_adds(network) / 1e9 == pytest.approx(2.68, rel=0.02)
    with pytest.raises(InputError, match="no ImageNet weights to download"):
        build_backbone("bn_inception", (32, 32))


@pytest.mark.parametrize(
    "flags", [{"head": "dense", "loss": "softtriple"}, {"backbone": "xception", "head": "pooled"}]
)
def test_starting_weights_follow_the_seed_alone(flags):
    first, again, other = (
        [
            variable.numpy()
            for variable in network_for(Recipe(weights="none", seed=seed, **flags), (71, 71, 1), 2).variables
        ]
        for seed in (1, 1, 2)
    )
    assert all(np.array_equal(*pair) for pair in zip(first, again, strict=True))
    assert not any(np.array_equal(*pair) for pair in zip(first, other, strict=True) if pair[0].ndim > 1)


@pytest.mark.slow
def test_inception_takes_each_torch_tensor_at_its_place(tmp_path):
    kinds = keras.layers.Conv2D, keras.layers.BatchNormalization
    plain = build_backbone("inception_v3", (75, 75), "none")
    convolutions = sorted(
        (one for one in plain.layers if isinstance(one, kinds[0])), key=lambda one: int(f"0{one.name[7:]}")
    )
    tensors = {}
    for number, (unit, layer) in enumerate(zip(UNITS, convolutions, strict=True)):
        tensors[f"{unit}.conv.weight"] = np.full(np.array(layer.kernel.shape)[[3, 2, 0, 1]], number, "f2")
        for part, value in (("weight", 1), ("bias", number), ("running_mean", -1), ("running_var", 2)):
            tensors[f"{unit}.bn.{part}"] = np.full(layer.filters, value, "f2")
    # As torchvision publishes them.
    assert tensors["Mixed_5b.branch5x5_2.conv.weight"].shape == (64, 48, 5, 5)
    assert tensors["Mixed_6c.branch7x7dbl_5.conv.weight"].shape == (192, 160, 1, 7)
    assert tensors["Mixed_7c.branch3x3dbl_3b.conv.weight"].shape == (384, 384, 3, 1)
    save_file(tensors, path := tmp_path / "inception.safetensors")
    loaded = build_backbone("inception_v3", (75, 75), str(path))
    number_of = {
        id(one.output): one.get_weights()[0].max() for one in loaded.layers if isinstance(one, kinds[0])
    }
    for norm in (one for one in loaded.layers if isinstance(one, kinds[1])):
        assert [one.max() for one in norm.get_weights()] == [number_of[id(norm.input)], -1, 2]
    save_file(tensors | {"Conv2d_1a_3x3.bn.weight": np.full(32, 0.5, "f2")}, path)
    with pytest.raises(InputError, match="have a scale"):
        build_backbone("inception_v3", (75, 75), str(path))
