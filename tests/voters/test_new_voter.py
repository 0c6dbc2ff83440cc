"""A new kind of voter, with another backbone and another view, needs nothing outside this file."""

from dataclasses import replace
from types import SimpleNamespace

import keras
import numpy as np
import onnxruntime
import pytest
import tensorflow as tf

from sar_keras.config.catalogue import BACKBONES, VOTERS, Backbone, VoterKind
from sar_keras.errors import InputError
from sar_keras.inference.ship_rows import chip_shape_for
from sar_keras.models.graph import head_of
from sar_keras.models.running import run_model
from sar_keras.preparation import prepare_chip
from sar_keras.runs import Recipe, enroll, export, load_model, train
from sar_keras.studies import Execution, Study, StudyOptions, Variant, run_study
from sar_keras.studies.prepared import PreparedChips
from sar_keras.voters import Voter
from tests.helpers import class_folders, save, ship

pytestmark = pytest.mark.slow


class NearestMean(Voter):
    """Predicts the class whose mean features are nearest."""

    def fit(self, images, targets, flip_views):
        features = self.features(images)
        means = np.array([features[targets == target].mean(axis=0) for target in range(self.setup.classes)])
        sharpness = 1 / features.var(axis=0).sum()
        # Minus half the squared distance, without the term that all classes share.
        kernel, bias = means.T, -np.square(means).sum(axis=1) / 2
        head_of(self.network).set_weights([sharpness * kernel, sharpness * bias])


def build_patch_means(input_shape, **_):
    images = keras.Input(input_shape)
    return keras.Model(images, keras.layers.AveragePooling2D(8)(images))


OWN_SETTINGS = {"backbone": "patch_means", "head": "pooled", "strip_width": 0, "image_size": 40, "crop": 64}
FLAGS = {
    "backbone": "tiny",
    "weights": "none",
    "image_size": 48,
    "strip_width": 32,
    "epochs": 2,
    "probes": (),
}
CHIP = ship(900, label="Carrier").astype(np.float32)


@pytest.fixture(scope="module", autouse=True)
def catalogue():
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(BACKBONES, "tiny", Backbone("tests.helpers:build_tiny"))
        patch.setitem(BACKBONES, "patch_means", Backbone(f"{__name__}:build_patch_means"))
        patch.setitem(
            VOTERS, "nearest_mean", VoterKind(f"{__name__}:NearestMean", OWN_SETTINGS, is_frozen=True)
        )
        yield


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("chips")
    for seed, label in enumerate(["Carrier", "Fishing"] * 12):
        save(folder / label / f"{seed}.tif", ship(seed, label=label))
    return folder


@pytest.fixture(scope="module")
def run_dir(data, tmp_path_factory):
    train(
        data, folder := tmp_path_factory.mktemp("new_voter") / "run", Recipe(**FLAGS, voters="nearest_mean")
    )
    return folder


def probabilities_of(prediction):
    return list(prediction.probabilities.values())


def test_it_is_fitted_on_its_own_view_and_has_a_vote(run_dir):
    model = load_model(run_dir)
    spec = model.description.spec
    _, nearest_mean = model.description.voters
    chips = [ship(seed, label=label) for seed, label in enumerate(["Carrier", "Fishing"] * 5, 100)]
    images = np.stack([prepare_chip(chip, spec) for chip in chips])
    assert [panel.cut(images).shape[1:] for panel in spec.panels] == [(48, 32, 1), (40, 40, 1)]

    panel = spec.panels[nearest_mean.view]
    logits = run_model(model.network_of(nearest_mean), panel.cut(images))["logits"]
    assert logits.argmax(axis=1).tolist() == [0, 1] * 5
    mixed = images.copy()
    panel.cut(mixed)[:] = panel.cut(images)[::-1]
    assert (model.run(images)["probabilities"] > model.run(mixed)["probabilities"])[::2, 0].all()


def test_every_export_predicts_as_the_run_does(run_dir, tmp_path):
    model = load_model(run_dir)
    assert model.engine.cache
    wanted, raw = probabilities_of(model.classify(CHIP)), CHIP[None, ..., None]
    images = prepare_chip(CHIP, model.description.spec)[None]
    saved = tf.saved_model.load(str(run_dir / "saved_model"))
    session = onnxruntime.InferenceSession(export(run_dir, tmp_path / "ships.onnx"))
    for probabilities in (
        model.classifier(images)["probabilities"],
        saved.signatures["prepared"](images=images)["probabilities"],
        saved.signatures["serving_default"](chips=raw)["probabilities"],
        session.run(["probabilities"], {"chips": raw})[0],
    ):
        np.testing.assert_allclose(probabilities[0], wanted, atol=1e-4)


def test_its_run_predicts_and_enrols_without_the_voters_code(run_dir, tmp_path, monkeypatch):
    monkeypatch.delitem(VOTERS, "nearest_mean")
    monkeypatch.delitem(BACKBONES, "patch_means")
    monkeypatch.setattr("sar_keras.pipeline.saving.export_model", lambda *_: None)
    enroll(run_dir, class_folders(tmp_path / "new", {"Tanker": 3}, 500), tmp_path / "run")
    before, after = (probabilities_of(load_model(run).classify(CHIP)) for run in (run_dir, tmp_path / "run"))
    np.testing.assert_allclose(np.divide(after[:2], sum(after[:2])), before, atol=1e-4)


def test_a_study_prepares_both_views(data, tmp_path):
    study = Study(
        variants=[Variant("two_views", Recipe(**FLAGS, voters="nearest_mean"))],
        options=StudyOptions(repeats=1),
    )
    run_study(study, tmp_path, data, execution=Execution(prepare_only=True))
    prepared = PreparedChips.open(tmp_path / "prepared.npz")
    (tested,) = prepared.read(prepared.describe(Recipe(**FLAGS, voters="nearest_mean")), ["test"])
    assert tested.images.shape == (6, 48, 32 + 40, 1)


def test_a_scene_is_cut_for_the_widest_view(run_dir):
    model = load_model(run_dir)
    wide = replace(model.description.spec.other_views[0], window=(400, 400))
    description = replace(model.description, spec=replace(model.description.spec, other_views=(wide,)))
    scene = SimpleNamespace(spacing=None, chip_shape=(256, 256), bands=["vv"])
    assert chip_shape_for(scene, replace(model, description=description)) == (400, 400)


def test_an_unknown_voter_is_named(data, tmp_path):
    with pytest.raises(InputError, match=r"--voters names forest; the kinds of voter are network, probe"):
        train(data, tmp_path / "run", Recipe(voters="forest"))
    assert not (tmp_path / "run").exists()
