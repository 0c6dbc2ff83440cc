"""The ONNX cache stands for model.keras, and never for another model."""

import copy
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
import tensorflow as tf

from sar_keras.evaluation.evidence import evidence_map
from sar_keras.export.converters import ConversionError, to_onnx
from sar_keras.export.signatures import trace_classifier
from sar_keras.inference.engine import Engine
from sar_keras.models import flips_of
from sar_keras.models.running import run_model
from sar_keras.pipeline.saving import export_model
from sar_keras.runs import Recipe, enroll, load_model, train
from sar_keras.runs.folder import RunFolder
from tests.helpers import ROOT, SMALL_NETWORK, class_folders, save, ship

pytestmark = pytest.mark.slow
IMAGES = np.random.default_rng(0).random((11, 32, 32, 1), "f") ** 4


@pytest.fixture(scope="module")
def trained(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("engine") / "run"
    train(data, folder, Recipe(**SMALL_NETWORK, strip_width=0, epochs=1, flips="both", flip_views="one"))
    return folder


def assert_answers_as_keras(model):
    ours, plain = model.run(IMAGES), run_model(model.classifier, IMAGES)
    assert ours.keys() == plain.keys()
    for name, values in plain.items():
        np.testing.assert_allclose(ours[name], values, rtol=1e-3, atol=1e-3 * np.abs(values).max())


def test_it_answers_as_keras_does(trained, run_dir):
    for folder in (trained, run_dir):
        assert_answers_as_keras(load_model(folder))


def test_predict_loads_no_tensorflow_and_leaves_no_telemetry(trained, tmp_path):
    script = (
        "import sys; from sar_keras.runs import predict; predict(*sys.argv[1:], 3); print(list(sys.modules))"
    )
    (home := tmp_path / "home").mkdir()
    chip = save(tmp_path / "ship.tif", ship())
    loaded = subprocess.check_output(
        [sys.executable, "-c", script, trained, chip, tmp_path / "out.csv"],
        text=True,
        cwd=ROOT,
        env={"HOME": str(home), "PATH": os.environ["PATH"]},
    )
    assert "'onnxruntime'" in loaded
    assert not [name for name in ("tensorflow", "keras", "sklearn", "scipy.stats") if repr(name) in loaded]
    assert not list(home.iterdir())


def test_evaluate_and_evidence_load_no_tensorflow(trained, tmp_path):
    script = (
        "import sys; from sar_keras.runs import evaluate, predict; run, chips = sys.argv[1:]; "
        "evaluate(run, chips, 'scores'); predict(run, chips, 'labels.csv', evidence='evidence.html'); "
        "print(list(sys.modules))"
    )
    chips = class_folders(tmp_path / "new", {load_model(trained).description.classes[0]: 3}, 900)
    loaded = subprocess.check_output([sys.executable, "-c", script, trained, chips], text=True, cwd=tmp_path)
    assert "'onnxruntime'" in loaded
    assert "'tensorflow'" not in loaded


def test_its_grad_cam_is_that_of_keras(trained, tmp_path):
    cached = load_model(trained)
    plain = load_model(shutil.copytree(trained, tmp_path / "run", ignore=shutil.ignore_patterns("onnx_*")))
    assert cached.class_map is cached.engine.cache.grad_cam
    panels = cached.description.spec.panels
    ours, wanted = (evidence_map(model.class_map, panels, IMAGES[0], 1) for model in (cached, plain))
    assert np.abs(wanted).max() == 1
    np.testing.assert_allclose(ours, wanted, atol=1e-2)


def test_the_two_graphs_share_their_kernels(trained):
    with np.load(RunFolder(trained).onnx_cache) as stored:
        graphs = [stored[name].tobytes() for name in ("model", "grad_cam")]
        shared = [stored[name].size for name in stored if all(name.encode() in graph for graph in graphs)]
    assert sum(shared) > 0.9 * 4 * load_model(trained).classifier.count_params()


def test_an_op_that_onnx_lacks_is_refused():
    function = tf.function(lambda values: {"gamma": tf.math.digamma(values)}, [tf.TensorSpec([2])])
    with pytest.raises(ConversionError, match="Digamma has none"):
        to_onnx(function, [], simplify=False)


def test_a_cache_of_another_model_is_not_used(trained, tmp_path):
    folder = RunFolder(shutil.copytree(trained, tmp_path / "run"))
    classifier = load_model(folder.path).classifier
    classifier.set_weights([1.1 * one for one in classifier.get_weights()])
    classifier.save(folder.model)
    assert_answers_as_keras(load_model(folder.path))


def test_a_damaged_cache_is_not_used(trained, tmp_path):
    folder = RunFolder(shutil.copytree(trained, tmp_path / "run"))
    content = bytearray(folder.onnx_cache.read_bytes())
    content[len(content) // 2 : len(content) // 2 + 10_000] = b"\x40" * 10_000
    folder.onnx_cache.write_bytes(content)
    np.testing.assert_allclose(
        Engine(folder).run(IMAGES)["embedding"], load_model(trained).run(IMAGES)["embedding"], atol=1e-4
    )


def test_mirror_images_get_one_answer_from_one_flip_and_enrolling_keeps_it(trained, tmp_path):
    enroll(trained, class_folders(tmp_path / "new", {"Tug": 3}, 900), tmp_path / "run")
    for model in map(load_model, (trained, tmp_path / "run")):
        assert flips_of(model.classifier) == "one"
        first, *others = (model.run(np.flip(IMAGES, axes))["embedding"] for axes in ((), 1, 2))
        np.testing.assert_allclose(others, [first] * 2, atol=1e-3)


def test_a_conversion_that_changes_the_answers_is_not_kept(trained, tmp_path, monkeypatch):
    folder = RunFolder(shutil.copytree(trained, tmp_path / "run"))
    model = load_model(folder.path)
    stale = to_onnx(trace_classifier(model.classifier, model.description.spec), [], simplify=False)
    random = np.random.default_rng(0)
    model.classifier.set_weights(
        [one * random.uniform(0.5, 1.5, one.shape) for one in model.classifier.get_weights()]
    )
    monkeypatch.setattr("sar_keras.export.converters.to_onnx", lambda *_, **__: copy.deepcopy(stale))
    export_model(model.classifier, model.description, folder)
    assert not folder.onnx_cache.exists()
