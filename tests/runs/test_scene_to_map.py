"""The whole loop, on a simulated scene."""

import re
from dataclasses import replace

import numpy as np
import pytest

from sar_keras.ais import detection_rows
from sar_keras.chips.georeference import Georeference
from sar_keras.chips.tiff import write_tiff
from sar_keras.errors import InputError
from sar_keras.runs import Recipe, audit, cut, detect, load_model, predict, train
from sar_keras.scenes.simulator import write_simulated_scene
from tests.helpers import SMALL_NETWORK, geotiff, probabilities_in, read_csv
from tests.scenes.generated import UTM, amplitudes_of, sea
from tests.scenes.safe import write_safe

pytestmark = pytest.mark.slow
RECIPE = Recipe(**SMALL_NETWORK, epochs=1)
SHIPS = [
    (60 + 120 * row, 60 + 120 * column, 8 + 12 * (column % 2), 4, 20) for row, column in np.ndindex(4, 4)
]
VV, VH = (amplitudes_of(np.ones((480, 480)), SHIPS) * np.sqrt(sea((480, 480), seed)) for seed in (0, 1))


def test_each_ship_gets_what_predict_gives_its_chip(tmp_path, capsys, monkeypatch):
    (scene, table), chips, run = (
        write_simulated_scene(tmp_path / "demo", cells=5),
        tmp_path / "chips",
        tmp_path / "run",
    )
    assert sum(cut(scene, table, chips).values()) == 25
    train(chips, run, replace(RECIPE, folds=5, fold=1))
    assert re.search("SIMULATED chips; always(.|\n)*fold 1 of 5", capsys.readouterr().out)
    detect(scene, tmp_path / "ships.csv", run, nearest=1)
    detect(scene, tmp_path / "untyped.csv")
    audit(chips, tmp_path)
    pages = list(tmp_path.rglob("*.html"))
    assert ["SIMULATED" in page.read_text() for page in pages] == [True] * 5
    assert "fold 1 of 5" in (run / "report.html").read_text()
    predict(run, chips, tmp_path / "chips.csv", nearest=1)
    of_chips = {
        row["path"].rsplit("/")[-1].rpartition("_")[0]: row for row in read_csv(tmp_path / "chips.csv")
    }
    ships = read_csv(tmp_path / "ships.csv")
    assert len(ships) == 25
    for ship in ships:
        wanted = of_chips[f"r{int(float(ship['row']))}_c{int(float(ship['column']))}"]
        assert ship["nearest_1"] == wanted["nearest_1"]
        for name in ("confidence", "unfamiliarity", "length_m", "width_m", "axis_deg"):
            assert float(ship[name]) == pytest.approx(float(wanted[name]), abs=1e-3)

    # So brief a run is sure of nothing, so any answer is made to count.
    monkeypatch.setattr(detection_rows, "MIN_CONFIDENCE", 0)
    for ship in detect(scene, tmp_path / "ships.csv", run, ais=table).ships:
        differs = ship["label"] != ship["ais_type"] and not ship["unfamiliar"]
        assert (ship["ais_status"], ship["ais_mismatch"]) == ("matched", "type" if differs else None)

    assert "sar_keras.detect" in predict(run, scene, tmp_path / "chips.csv").failures[0]
    with pytest.raises(InputError, match="has one polarisation"):
        detect(scene, tmp_path / "ships.csv", run, polarisation="both")


def cut_and_train(folder, scene, cut_flags, **train_flags):
    """The run, and what it gives the chips that were cut, in order of rows."""
    (folder / "p.csv").write_text("\n".join(["row,column,label", *(f"{s[0]},{s[1]},L{s[2]}" for s in SHIPS)]))
    cut(scene, folder / "p.csv", folder / "set", snap=0, **cut_flags)
    train(folder / "set", folder / "run", replace(RECIPE, **train_flags))
    chips = [folder / "set" / row["path"] for row in read_csv(folder / "set" / "manifest.csv")]
    return folder / "run", [one.confidence for one in load_model(folder / "run").classify(chips)]


def confidences(scene, run):
    ships = detect(scene, run.parent / "ships.csv", run, points=run.parent / "p.csv").ships
    return [ship["confidence"] for ship in ships]


@pytest.mark.usefixtures("without_export")
def test_detect_reads_a_scene_as_the_chips_were_cut(tmp_path, capsys):
    for name, band in (("VV", VV), ("VH", VH)):
        geotiff(tmp_path / "in" / f"a_{name}.tif", band**2, **UTM)
    flags = {"input_scale": "intensity", "polarisation": "vh"}
    run, wanted = cut_and_train(tmp_path, tmp_path / "in", flags, input_scale="intensity")
    # A product that says what it holds is believed, whatever the chips were cut from.
    write_tiff(
        named := tmp_path / "b.tif",
        20 * np.log10(np.dstack([VV, VH])),
        names=["Sigma0_VV_db", "Sigma0_VH_db"],
    )
    for scene in (tmp_path / "in", tmp_path / "in" / "a_VV.tif", named):
        assert confidences(scene, run) == pytest.approx(wanted, abs=1e-4)
    assert "The run learnt from" not in capsys.readouterr().out

    write_tiff(
        named,
        np.dstack([VV, amplitudes_of(sea(VV.shape))]),
        names=["VV", "VH"],
        **Georeference.local((10, 10)).as_profile(),
    )
    ships = detect(named, tmp_path / "ships.csv", run, input_scale="amplitude", land="none").ships
    assert {(ship["label"], bool(ship["length_m"])) for ship in ships} == {(None, True)}
    assert "16 ship(s) got no type" in capsys.readouterr().out

    for names, said in ((["VV", "VH"], False), (["HH", "HV"], True)):
        write_tiff(tmp_path / "chip.tif", np.dstack([VV, VH])[11:111, 11:111], names=names)
        predict(run, tmp_path / "chip.tif", tmp_path / "out.csv", input_scale="amplitude")
        assert probabilities_in(tmp_path / "out.csv").max() == pytest.approx(wanted[0], abs=1e-4)
        assert ("learnt from VH, but is given HV" in capsys.readouterr().out) == said


@pytest.mark.usefixtures("without_export")
def test_a_run_with_a_fixed_scale_of_digital_numbers_gets_those_from_a_product(tmp_path):
    numbers = [band.astype(np.uint16) for band in (VV, VH)]
    scene = geotiff(tmp_path / "a.tif", np.dstack(numbers), **UTM)
    run, wanted = cut_and_train(tmp_path, scene, {"band": "1,2"}, fixed_scale=800)
    for source in (scene, write_safe(tmp_path, numbers)):
        assert confidences(source, run) == pytest.approx(wanted, abs=1e-4)
