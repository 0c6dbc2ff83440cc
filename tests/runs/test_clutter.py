"""A run that knows the class Clutter judges the detector's candidates."""

import pytest

from sar_keras.inference.prediction import Prediction
from sar_keras.inference.trained_model import TrainedModel
from sar_keras.runs import detect, train
from tests.helpers import SMALL_NETWORK, class_folders, save
from tests.scenes.generated import SHIPS, scene_with

pytestmark = pytest.mark.slow
CLASSES = ["Cargo", "Clutter", "Tug"]
# For the five ships in turn. The third is kept, though Clutter is its likeliest class.
VERDICTS = [(0.9, 0.1, 0), (0.1, 0.9, 0), (0.25, 0.4, 0.35), (0, 0.7, 0.3), (0, 0, 1)]


@pytest.fixture(scope="module")
def trained(tmp_path_factory, without_export):
    folder = tmp_path_factory.mktemp("clutter")
    class_folders(folder / "chips", dict.fromkeys(CLASSES, 3))
    rows = (f"{path.parent.name}/{path.name},{path.parent.name},seen" for path in folder.glob("chips/*/*"))
    (folder / "chips" / "manifest.csv").write_text("\n".join(["path,label,scene", *rows]))
    train(folder / "chips", folder / "run", **SMALL_NETWORK, epochs=1, voters="", test_fraction=0)
    return folder / "run"


@pytest.fixture(autouse=True)
def fixed_verdicts(monkeypatch):
    """So that nothing hangs on what a small training learnt."""

    def classify(self, chips, nearest=0):
        shares = [dict(zip(CLASSES, verdict, strict=True)) for verdict in VERDICTS[: len(chips.images)]]
        return [Prediction(max(one, key=one.get), max(one.values()), one, None) for one in shares]

    monkeypatch.setattr(TrainedModel, "classify_prepared", classify)


def test_candidates_that_are_surely_clutter_are_dropped(trained, tmp_path, capsys):
    ships = detect(scene_with(SHIPS), tmp_path / "ships.csv", trained).ships
    assert [(ship["id"], ship["label"], ship["confidence"]) for ship in ships] == [
        (1, "Cargo", 0.9),
        (2, "Tug", 0.35),
        (3, "Tug", 1),
    ]
    assert "2 candidate(s) dropped by the run as clutter" in capsys.readouterr().out


def test_scenes_that_the_run_learnt_from_are_not_scored(trained, tmp_path):
    for name in ("seen_0_800", "new"):
        save(tmp_path / "images" / f"{name}.tif", scene_with(SHIPS))
    rows = ["image,left,top,width,height", "seen_0_800.tif,1,1,9,9", "new.tif,,,,"]
    for count, wanted in ((3, (0, 1, False)), (2, (1, 0, True))):
        (tmp_path / "boxes.csv").write_text("\n".join(rows[:count]))
        scores = detect(
            tmp_path / "images", tmp_path / "ships.csv", trained, boxes=tmp_path / "boxes.csv"
        ).scores
        assert (scores["ships"], scores["left_out"], scores["on_training_scenes"]) == wanted
