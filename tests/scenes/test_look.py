"""The radar's look direction, from a product to the prepared chip."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

from sar_keras.chips.look import looking_right
from sar_keras.chips.tiff import decode_tiff
from sar_keras.config.recipe import Recipe
from sar_keras.datasets.survey import survey_dataset
from sar_keras.preparation import PreparationSpec, prepare_chip
from sar_keras.preparation.measuring import measure_chips
from sar_keras.preparation.planning import plan_run
from sar_keras.preparation.prepare import prepare_amplitudes
from sar_keras.runs import cut, detect, load_model, read_for_serving, train
from sar_keras.scenes.orbit import sun_synchronous_tracks
from sar_keras.scenes.sentinel1 import Annotation
from tests.helpers import SMALL_NETWORK, geo_tags, geotiff, save
from tests.scenes.generated import UTM, amplitudes_of, sea
from tests.scenes.safe import write_safe

# Each ship is brightest at its left end, so a mirror image differs.
ROWS = range(60, 760, 60)
HULLS = [(row, 200, 4, 10 + row // 60, 20) for row in ROWS]
SCENE = amplitudes_of(sea((800, 400)), HULLS + [(row, 196, 4, 3, 28) for row in ROWS])
# At 33 degrees west, these are six in the evening and six in the morning.
ASCENDING, DESCENDING = "S1A_IW_GRDH_1SDV_20240305T201200", "S1A_IW_GRDH_1SDV_20240306T081200"


def cut_from(scene, folder):
    lines = [f"{row - 0.5},199.5,{'Long' if row > 400 else 'Short'}" for row in ROWS]
    (points := folder.with_suffix(".csv")).write_text("\n".join(["row,column,label", *lines]))
    cut(scene, points, folder, land="none")
    return sorted(folder.rglob("*.tif"))


def look_of(scene, tmp_path):
    (look,) = {decode_tiff(chip).provenance.look for chip in cut_from(scene, tmp_path / "chips")}
    return look


@pytest.mark.parametrize(
    ("name", "transform", "look"),
    [
        (ASCENDING, UTM["transform"], "right"),
        (DESCENDING, UTM["transform"], "left"),
        (ASCENDING, (0, 10, 500_000, 10, 0, 5_000_000), "down"),  # rows go east
        ("another_radar_20240305T201200", UTM["transform"], None),
    ],
)
def test_cut_records_the_look_of_a_map_projected_scene(tmp_path, name, transform, look):
    assert look_of(geotiff(tmp_path / f"{name}.tif", SCENE, UTM["crs"], transform), tmp_path) == look


def test_a_grd_product_looks_right_though_it_is_descending(tmp_path):
    assert look_of(write_safe(tmp_path / "in", [SCENE]), tmp_path) == "right"


@pytest.mark.parametrize(
    ("direction", "side", "look"),
    [("ASCENDING", "right", "right"), ("DESCENDING", "right", "left"), ("DESCENDING", "left", "right")],
)
def test_snaps_header_states_the_look(tmp_path, direction, side, look):
    stated = f'<MDATTR name="PASS">{direction}</MDATTR><MDATTR name="antenna_pointing">{side}</MDATTR>'
    header = (65000, "s", 0, f"<Dimap_Document>{stated}</Dimap_Document>")
    scene = save(tmp_path / "subset.tif", SCENE, extratags=[*geo_tags(1e-4, model_type=2), header])
    assert look_of(scene, tmp_path) == look


def test_the_usual_orbit_gives_a_real_products_track_and_look(real_data):
    grid = Annotation.read(next(real_data.glob("sentinel1-safe/*/annotation/*-vv-*"))).grid
    first = grid[0]
    far_range = max((point for point in grid if point.row == first.row), key=lambda point: point.col)
    look = np.array([far_range.y - first.y, (far_range.x - first.x) * np.cos(np.radians(first.y))])
    ((north, east),) = sun_synchronous_tracks(np.array([first.y]), ascending=False)
    assert look @ [-east, north] / np.linalg.norm(look) > np.cos(np.radians(3))


@pytest.mark.parametrize(("look", "brightest"), [("right", (0, 5)), ("left", (0, 0)), ("up", (0, 0))])
def test_far_range_ends_up_on_the_right(look, brightest):
    chip = np.zeros((4, 6, 1))
    chip[brightest] = 1
    turned, spacing = looking_right(chip, (10, 5), look)
    assert turned[:, -1].sum() == 1
    assert spacing == ((5, 10) if look == "up" else (10, 5))


def test_a_run_whose_chips_stated_no_look_takes_chips_as_they_are():
    spec = PreparationSpec(suppression="none", window=(40, 40), spacing=None, image_size=32, fixed_scale=None)
    chip = SCENE[40:80, 180:220]
    np.testing.assert_array_equal(
        prepare_amplitudes(chip, spec, look="left").images, prepare_chip(chip, spec)
    )
    aligned = prepare_amplitudes(chip[:, ::-1], replace(spec, aligns_look=True), look="left")
    np.testing.assert_array_equal(aligned.images, prepare_chip(chip, spec))


def test_chips_that_state_their_look_are_flipped_along_the_track(tmp_path):
    cut_from(geotiff(tmp_path / f"{DESCENDING}.tif", SCENE, **UTM), tmp_path / "chips")
    measured = measure_chips(survey_dataset(tmp_path / "chips", Recipe()).chips, Recipe())
    recipe, spec = plan_run(Recipe(strip_width=0), measured, 12, 2)
    assert (spec.aligns_look, recipe.flips) == (True, "vertical")


@pytest.mark.slow
@pytest.mark.usefixtures("without_export")
def test_the_two_passes_agree_in_detect_classify_and_serving(tmp_path):
    scenes = [
        geotiff(tmp_path / "scenes" / f"{ASCENDING}.tif", SCENE, **UTM),
        geotiff(tmp_path / "scenes" / f"{DESCENDING}.tif", SCENE[:, ::-1], **UTM),
    ]
    ascending, descending = (cut_from(scene, tmp_path / scene.stem) for scene in scenes)
    run_dir = tmp_path / "run"
    train(
        tmp_path / ASCENDING,
        run_dir,
        Recipe(**SMALL_NETWORK, voters="unturned", epochs=3, learning_rate=1e-2),
    )

    model = load_model(run_dir)
    up, down = (model.classify(chips[0]).embedding for chips in (ascending, descending))
    np.testing.assert_allclose(up, down, atol=1e-5)
    served, served_down = (read_for_serving(run_dir, chips[0]) for chips in (ascending, descending))
    np.testing.assert_array_equal(served, served_down)
    assert not np.allclose(model.classify(served[0, :, ::-1]).embedding, up, atol=1e-4)

    points = (tmp_path / ASCENDING).with_suffix(".csv")
    unstated = shutil.copy(scenes[1], tmp_path / "unstated.tif")
    up, down, mirrored = (
        [
            ship["unfamiliarity"]
            for ship in detect(scene, tmp_path / "ships.csv", run_dir=run_dir, points=points).ships
        ]
        for scene in (*scenes, unstated)
    )
    assert up == down != mirrored
