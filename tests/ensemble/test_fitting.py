"""An ensemble is fitted from arrays, here on a backbone small enough to fit many times."""

import re
import threading
import time
from dataclasses import dataclass, replace

import keras
import numpy as np
import pytest
from scipy.special import softmax

from sar_keras.acceleration import optimize_for_inference
from sar_keras.acceleration.step_options import StepOptions, choose_step_options
from sar_keras.config.catalogue import BACKBONES, LOSSES, Backbone
from sar_keras.config.recipe import Recipe
from sar_keras.ensemble.epochs import validation_logs
from sar_keras.ensemble.fitting import fit_ensemble
from sar_keras.ensemble.postprocessing import read_postprocessing
from sar_keras.ensemble.voting import Ensemble, LabelledChips
from sar_keras.errors import InputError
from sar_keras.evaluation.evidence import evidence_map
from sar_keras.evaluation.grad_cam import grad_cam
from sar_keras.models.graph import backbone_of, base_of, head_of
from sar_keras.models.running import run_model
from sar_keras.preparation.planning import with_fixed_values
from sar_keras.training.history import kept_epoch
from sar_keras.utils.views import Panel
from sar_keras.voters import VoterSetup
from sar_keras.voters.fine_tuned import FineTunedNetwork
from sar_keras.voters.probe import Probe

pytestmark = pytest.mark.slow

TARGETS = np.arange(16) % 2
WRONG_TARGETS = 1 - TARGETS
IMAGES = np.random.default_rng(0).uniform(0, 0.2, (16, 32, 32, 1)).astype("f")
IMAGES[TARGETS == 1, 10:22, 10:22] += 0.7
USUAL = {
    "backbone": "tiny",
    "weights": "none",
    "image_size": 32,
    "schedule": "constant",
    "epochs": 1,
    "head": "pooled",
    "probes": "1",
}


@pytest.fixture(autouse=True)
def tiny_backbone(monkeypatch):
    monkeypatch.setitem(BACKBONES, "tiny", Backbone("tests.helpers:build_tiny", min_side=16))
    # As on most processors, and as on several devices.
    monkeypatch.setattr("sar_keras.acceleration.step_options.cpu_has_bfloat16", lambda: False)


@dataclass
class Fitted:
    classifier: keras.Model
    history: list


def voters_for(devices=1, **flags):
    recipe = with_fixed_values(Recipe(**USUAL | flags))
    setup = VoterSetup(recipe, (32, 32, 1), 2, len(TARGETS), devices=devices)
    members = [
        FineTunedNetwork(
            replace(
                setup,
                settings=replace(recipe, seed=recipe.seed + number),
                name=f"m{number}",
                size_share=share,
            )
        )
        for number, share in enumerate(recipe.members)
    ]
    frozen = replace(setup, settings=replace(recipe, freeze_base=True), name="probe")
    return members + [Probe(replace(frozen, size_share=share)) for share in recipe.used_probes]


def fit(voters, validation_targets=TARGETS, checkpoint=None, stop_after=None):
    """Trains on IMAGES, and validates on a second copy of them."""
    chips = LabelledChips(
        np.concatenate([IMAGES, IMAGES]), np.concatenate([TARGETS, validation_targets]), np.arange(32)
    )

    def interrupt(history):
        if len(history) == stop_after:
            raise KeyboardInterrupt

    recipe, is_held_out = voters[0].setup.settings, np.arange(32) >= 16
    flips = recipe.used_flip_views
    return Fitted(*fit_ensemble(voters, chips, is_held_out, recipe, flips, False, checkpoint, interrupt))


def updates(**flags):
    (voter,) = voters_for(**flags)
    before = voter.network.get_weights()
    voter.fit(IMAGES, TARGETS, "none")
    return {
        now.path: np.abs(now.numpy() - old).max()
        for now, old in zip(voter.network.weights, before, strict=True)
    }


def losses_of(fitted):
    return [logs["loss"] for logs in fitted.history]


def test_two_learning_rates_by_the_size_of_real_updates():
    # Adam's first step moves a weight by its learning rate, whatever the gradient's size.
    moved = updates(loss="softtriple_circle", learning_rate=3e-5, proxy_learning_rate=1e-4)
    assert moved["proxy_head/proxies"] == pytest.approx(1e-4, rel=0.02)
    assert [size for name, size in moved.items() if "kernel" in name] == pytest.approx([3e-5] * 2, rel=0.02)


@pytest.mark.parametrize("frozen", [True, False])
def test_a_frozen_base_keeps_its_weights_and_statistics(frozen):
    moved = updates(freeze_base=frozen, head="dense", optimizer="rmsprop", epochs=2)
    assert all(size > 0 for name, size in moved.items() if "dense" in name and "kernel" in name)
    base = [size for name, size in moved.items() if "dense" not in name]
    assert len(base) == 6
    assert max(base) == 0 if frozen else min(base[2:]) > 0


def evidence_of(network, target):
    panel = Panel(32, 32)
    return evidence_map(grad_cam({network: panel}), [panel], IMAGES[1], target)


@pytest.mark.parametrize("loss", LOSSES)
def test_every_loss_learns(loss):
    (voter,) = voters_for(loss=loss, epochs=40, learning_rate=2e-2)
    history = fit([voter]).history
    assert history[-1]["validation_accuracy"] == 1
    assert history[-1]["loss"] < history[0]["loss"]
    assert evidence_of(voter.to_keras(), TARGETS[1]).shape == (32, 32)


def test_grad_cam_lights_what_the_class_rests_on():
    network = voters_for()[0].to_keras()
    convolution = backbone_of(network).layers[1]
    convolution.kernel.assign(np.ones(convolution.kernel.shape))  # every feature responds to brightness
    head_of(network).set_weights([np.tile([-1.0, 1.0], (6, 1)), np.zeros(2)])
    for_bright, for_dark = evidence_of(network, 1), evidence_of(network, 0)
    assert for_bright[14:18, 14:18].min() > 0.8 > 0.02 > for_bright[:6].max()
    np.testing.assert_allclose(for_dark, -for_bright, atol=1e-4)


def test_patience_stops_and_the_best_epoch_is_kept():
    voters = voters_for(keep="best_loss", patience=3, epochs=40, learning_rate=1e-2)
    history = fit(voters, WRONG_TARGETS).history
    assert len(history) == kept_epoch(history, "best_loss") + 3 < 40
    kept = validation_logs(
        WRONG_TARGETS, run_model(Ensemble(voters).to_keras("all"), IMAGES)["probabilities"]
    )
    assert kept["validation_loss"] == pytest.approx(min(logs["validation_loss"] for logs in history))


def assert_resumes(tmp_path, stop_after, **flags):
    undisturbed = fit(voters_for(**flags), WRONG_TARGETS)
    with pytest.raises(KeyboardInterrupt):
        fit(voters_for(**flags), WRONG_TARGETS, tmp_path / "checkpoint.npz", stop_after)
    voters = voters_for(**flags)
    for voter in voters:  # as when the starting weights are no longer at hand
        voter.network.set_weights([np.ones_like(weights) for weights in voter.network.get_weights()])
    resumed = fit(voters, WRONG_TARGETS, tmp_path / "checkpoint.npz")
    assert losses_of(resumed) == pytest.approx(losses_of(undisturbed))
    for ours, wanted in zip(
        resumed.classifier.get_weights(), undisturbed.classifier.get_weights(), strict=True
    ):
        np.testing.assert_allclose(ours, wanted, atol=1e-6)
    ours, wanted = (read_postprocessing(fitted.classifier) for fitted in (resumed, undisturbed))
    assert (ours.temperature, ours.distance_limit) == pytest.approx(
        (wanted.temperature, wanted.distance_limit)
    )


def test_resuming_restores_optimisers_dropout_best_score_and_patience(tmp_path):
    flags = {"head": "dense", "loss": "softtriple", "schedule": "cosine", "epochs": 30, "batch_size": 8}
    assert_resumes(tmp_path, 3, keep="best_loss", patience=4, **flags)


@pytest.mark.parametrize(
    "stop_after", [1, 2, 3, 4], ids=["early", "before_calibration", "merged", "at_the_end"]
)
def test_an_ensemble_resumes_with_its_probe_and_calibration(tmp_path, stop_after):
    assert_resumes(tmp_path, stop_after, head="ship", epochs=4, merge_validation=0.5, refit_head="on")


def test_a_refitted_head_mends_a_wrong_one_and_keeps_its_confidence():
    (voter,) = voters_for(refit_head="on")
    features = voter.features(IMAGES)
    towards_bright = features[TARGETS == 1].mean(axis=0) - features[TARGETS == 0].mean(axis=0)
    wrong_kernel = np.outer(towards_bright, [5, -5])
    head_of(voter.network).set_weights([wrong_kernel, np.zeros(2)])
    voter.refit_head(features, TARGETS)
    logits = run_model(voter.network, IMAGES)["logits"]
    assert (logits.argmax(axis=1) == TARGETS).all()
    assert np.diff(logits).std() == pytest.approx(np.diff(features @ wrong_kernel).std(), rel=1e-3)


def test_refitting_for_calibration_does_not_disturb_training():
    refitted, plain = (
        fit(voters_for(refit_head=switch, epochs=4, merge_validation=0.5)) for switch in ("on", "off")
    )
    assert losses_of(refitted) == pytest.approx(losses_of(plain))
    assert not np.allclose(*(one.classifier(IMAGES)["probabilities"] for one in (refitted, plain)))


def test_a_loss_that_is_not_finite_stops_training():
    with pytest.raises(InputError, match=r"not finite.*--learning_rate"):
        fit(voters_for(optimizer="sgd", learning_rate=1e30, epochs=5))


@pytest.mark.parametrize("loss", ["cross_entropy", "softtriple_circle"])
def test_two_devices_give_the_weights_and_metrics_of_one(tmp_path, loss):
    # Plain SGD, since Adam would hide a gradient that is too large by a factor of two.
    flags = {"loss": loss, "epochs": 3, "batch_size": 8, "optimizer": "sgd", "momentum": 0.5}
    flags["learning_rate"] = 1e-3
    (single,), (mirrored,) = voters_for(**flags), voters_for(devices=2, **flags)
    before = single.network.get_weights()
    expected = fit([single]).history
    with pytest.raises(KeyboardInterrupt):
        fit(voters_for(devices=2, **flags), checkpoint=tmp_path / "two.npz", stop_after=2)
    history = fit([mirrored], checkpoint=tmp_path / "two.npz").history
    for figures, wanted in zip(history, expected, strict=True):
        assert figures | {"seconds": 0} == pytest.approx(wanted | {"seconds": 0}, rel=1e-3)
    for start, two, one in zip(
        before, mirrored.network.get_weights(), single.network.get_weights(), strict=True
    ):
        np.testing.assert_allclose(two - start, one - start, rtol=0.02, atol=2e-6)


def fitted_with(options, monkeypatch, **flags):
    monkeypatch.setattr("sar_keras.voters.fine_tuned.choose_step_options", lambda _: options)
    return fit(voters_for(epochs=3, batch_size=4, learning_rate=1e-2, schedule="cosine", **flags))


@pytest.mark.parametrize(
    "options", [StepOptions(steps_per_call=3), StepOptions(compiled=True, steps_per_call=3)]
)
def test_the_fast_settings_train_as_the_plain_ones(monkeypatch, options):
    plain, fast = (fitted_with(chosen, monkeypatch) for chosen in (StepOptions(), options))
    assert losses_of(fast) == pytest.approx(losses_of(plain), rel=1e-4)
    networks = (fitted.classifier.get_layer("m0") for fitted in (fast, plain))
    for ours, theirs in zip(*(network.weights for network in networks), strict=True):
        # A bias before a batch norm has only rounding errors for a gradient, and the mean follows it.
        if not re.search("conv.*bias|moving_mean", ours.path):
            np.testing.assert_allclose(ours.numpy(), theirs.numpy(), rtol=1e-3, atol=1e-4)


def test_half_precision_rounds_the_steps_and_leaves_a_float32_model(monkeypatch):
    wanted = losses_of(fitted_with(StepOptions(), monkeypatch))
    fitted = fitted_with(StepOptions(compiled=True, half_precision=True), monkeypatch)
    assert losses_of(fitted) == pytest.approx(wanted, rel=0.03)
    assert losses_of(fitted) != pytest.approx(wanted, rel=1e-5)
    assert "bfloat16" not in fitted.classifier.to_json()


@pytest.mark.parametrize(
    "flags",
    [{"head": "ship", "members": "0.5", "probes": "0.5"}, {"head": "dense", "loss": "softtriple_circle"}],
)
def test_a_gpus_step_and_predictions_compile(monkeypatch, flags):
    fitted = fitted_with(StepOptions(compiled=True, half_precision=True), monkeypatch, **flags)
    finished = optimize_for_inference(fitted.classifier)
    plain = run_model(finished, IMAGES)
    finished.compile(jit_compile=True)  # as Keras does by itself on a GPU
    np.testing.assert_allclose(
        run_model(finished, IMAGES)["probabilities"], plain["probabilities"], atol=1e-4
    )


@pytest.mark.parametrize(("capability", "half_precision"), [((7, 5), False), ((8, 0), True), ((12, 0), True)])
def test_a_gpu_gets_its_settings_unasked(monkeypatch, capability, half_precision):
    monkeypatch.setattr("tensorflow.config.get_visible_devices", lambda _: ["a GPU"])
    details = {"compute_capability": capability}
    monkeypatch.setattr("tensorflow.config.experimental.get_device_details", lambda _: details)
    assert choose_step_options(None) == StepOptions(
        compiled=True, half_precision=half_precision, steps_per_call=16
    )


@pytest.mark.parametrize("has_bfloat16", [False, True])
def test_a_cpu_trains_in_bfloat16_only_if_it_has_the_instructions(monkeypatch, has_bfloat16):
    monkeypatch.setattr("sar_keras.acceleration.step_options.cpu_has_bfloat16", lambda: has_bfloat16)
    assert choose_step_options(voters_for()[0].network).half_precision == has_bfloat16


def test_networks_side_by_side_learn_what_they_would_in_turn(monkeypatch):
    in_turn = fit(voters_for(members="1,0.5", epochs=3))
    monkeypatch.setattr("sar_keras.ensemble.voting.networks_at_once", lambda: 2)
    side_by_side = fit(voters_for(members="1,0.5", epochs=3))
    assert losses_of(side_by_side) == pytest.approx(losses_of(in_turn))


def test_one_voters_error_stops_the_one_beside_it(monkeypatch):
    monkeypatch.setattr("sar_keras.ensemble.voting.networks_at_once", lambda: 2)
    ensemble = Ensemble(voters_for(members="1,1"))
    is_second_started = threading.Event()

    def work(voter):
        if voter is ensemble.voters[1]:
            is_second_started.wait()
            raise InputError("the second failed")
        is_second_started.set()
        for _ in range(3000):
            ensemble.stop_if_asked()
            time.sleep(0.01)
        pytest.fail("it was never stopped")

    with pytest.raises(InputError, match="the second failed"):
        ensemble.for_each(ensemble.voters, work)


def test_more_devices_than_there_are():
    with pytest.raises(InputError, match="lower --devices=4"):
        fit(voters_for(devices=4))


def test_an_ensembles_members_differ_and_its_probe_is_solved_with_its_base_untouched():
    voters = voters_for(head="ship", members="1,1", probes="1", epochs=3)
    *members, probe = networks = [voter.network for voter in voters]
    base = base_of(probe).get_weights()
    members[1].set_weights(members[0].get_weights())  # as they start from one file of weights
    history = fit(voters, WRONG_TARGETS).history

    assert not np.allclose(*(member.get_weights()[-2] for member in members))
    assert all((now == old).all() for now, old in zip(base_of(probe).get_weights(), base, strict=True))
    assert (run_model(probe, IMAGES)["logits"].argmax(axis=1) == TARGETS).all()
    flips = [np.flip(IMAGES, axes) for axes in ((), 1, 2, (1, 2))]
    votes = [softmax(run_model(network, view)["logits"], 1) for network in networks for view in flips]
    wanted = validation_logs(WRONG_TARGETS, np.mean(votes, axis=0))["validation_loss"]
    assert history[-1]["validation_loss"] == pytest.approx(wanted, rel=1e-4)


@pytest.mark.parametrize("flip_views", ["none", "one", "all"])
def test_an_ensemble_predicts_as_its_keras_model_does(flip_views):
    strip, _ = voters_for(head="ship")
    setup = voters_for(head="ship", flips="vertical")[1].setup
    square = Probe(replace(setup, shape=(24, 24, 1), left=32))
    ensemble = Ensemble([strip, square])
    images = np.concatenate([IMAGES, IMAGES[::-1, :, :24]], axis=2)
    ensemble.solve(LabelledChips(images, TARGETS, np.arange(16)), flip_views)
    outputs = run_model(ensemble.to_keras(flip_views), images)
    predicted = ensemble.predict_proba(images, flip_views)
    np.testing.assert_allclose(predicted, outputs["probabilities"], atol=1e-4)
    np.testing.assert_allclose(ensemble.features(images, flip_views), outputs["features"], atol=1e-3)


@pytest.mark.parametrize("flip_views", ["one", "all"])
@pytest.mark.parametrize(
    ("flips", "ignored"), [("vertical", {1}), ("horizontal", {2}), ("both", {1, 2}), ("none", set())]
)
def test_a_model_ignores_only_the_flips_that_it_was_trained_with(flip_views, flips, ignored):
    classifier = Ensemble(voters_for(flips=flips)).to_keras(flip_views)
    images = IMAGES * np.linspace(0.2, 1, 32)[:, None] * np.linspace(0.2, 1, 32)[:, None, None]
    features = classifier(images)["features"]
    for axis in (1, 2):
        is_same = np.allclose(classifier(np.flip(images, axis))["features"], features, rtol=0, atol=1e-6)
        assert is_same == (axis in ignored)
