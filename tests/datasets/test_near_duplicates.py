import numpy as np
import pytest
from PIL import Image

from sar_keras.config.options import DataOptions
from sar_keras.datasets.classes import select_classes
from sar_keras.datasets.layouts import list_dataset
from sar_keras.datasets.related_files import link_exports, link_polarisations
from sar_keras.datasets.seen import SeenChips
from sar_keras.datasets.survey import survey_dataset, survey_listing
from tests.helpers import class_folders, save, ship
from tools.benchmark_near_duplicates import KINDS, duplicate_sets, share_found

CHIPS = [ship(seed, 96, label) for seed, label in enumerate(["Carrier", "Fishing", "Tanker"] * 10)]


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_copy_is_found(kind):
    assert share_found(CHIPS, KINDS[kind]) >= 0.95


def test_different_ships_stay_apart_though_they_share_black_corners():
    turned = [np.asarray(Image.fromarray(chip).rotate(30, expand=True)) for chip in CHIPS]
    assert len(set(duplicate_sets(CHIPS))) == len(set(duplicate_sets(turned))) == len(CHIPS)


def test_many_copies_of_one_ship_make_one_set():
    copies = [np.asarray(Image.fromarray(CHIPS[0]).rotate(angle, 2)) for angle in range(0, 360, 9)]
    sets = duplicate_sets(copies + CHIPS)
    assert np.bincount(sets).max() == len(copies) + 1


@pytest.mark.parametrize(
    ("link", "names", "pairs"),
    [
        (
            link_exports,
            ["train/A/s1_tif.rf.0a1b.jpg", "test/A/s1_tif.rf.ff2c.jpg", "test/A/s2_tif.rf.1.jpg"],
            [(0, 1)],
        ),
        (link_exports, ["A/s1.tif", "A/s1_aug_3.png", "A/s1 - Copy (2).tif", "A/s11.tif"], [(0, 1), (0, 2)]),
        (link_exports, ["train/A/1.tif", "test/A/1.tif", "A/ship (1).tif", "A/ship (2).tif"], []),
        (link_polarisations, ["A/s1_VV.tif", "A/s1_VH.tif", "A/s2_VH.tif", "A/shh1.tif"], [(0, 1)]),
        (link_polarisations, ["A/vv/1.tif", "A/vh/1.tif"], [(0, 1)]),
        (link_polarisations, ["train/A/s1_vv.tif", "test/A/s1_vh.tif"], [(0, 1)]),
        (link_polarisations, ["train/A/1_vv.tif", "train/A/1_vh.tif", "test/A/1_vv.tif"], [(0, 1)]),
    ],
)
def test_names_that_give_a_near_duplicate_away(link, names, pairs):
    assert sorted(set(link(names, ["A"] * len(names)))) == pairs


def test_a_mask_under_any_name_is_no_chip(tmp_path):
    save(class_folders(tmp_path, {"A": 2}) / "A" / "outline.tif", (ship() > 60).astype(np.uint8))
    survey = survey_dataset(tmp_path, DataOptions())
    assert (len(survey.chips), "A/outline.tif" in survey.notes[0]) == (2, True)


def test_seen_chips_are_known_by_signature_name_and_group(tmp_path):
    def write(folder, rows):
        for name, chip, _ in rows:
            save(folder / name, chip)
        (folder / "a.csv").write_text("path,label,group\n" + "".join(f"{n},A,{g}\n" for n, _, g in rows))
        return folder

    first = write(tmp_path / "first", [("a.tif", CHIPS[0], ""), ("b_vv.tif", CHIPS[1], "v1")])
    survey_dataset(first, DataOptions()).as_seen([0, 1]).save(tmp_path / "seen.npz")
    turned = np.asarray(Image.fromarray(CHIPS[0][::-1]).rotate(33, 2))
    rows = [
        ("1.tif", turned, ""),
        ("2.tif", CHIPS[2], "V1"),
        ("a.tif", CHIPS[3], ""),
        ("b_vh.tif", CHIPS[4], ""),
    ]
    listing = select_classes(list_dataset(write(tmp_path / "second", rows), DataOptions()), DataOptions())
    survey = survey_listing(
        tmp_path, listing, DataOptions(), SeenChips.from_arrays(np.load(tmp_path / "seen.npz"))
    )
    assert survey.seen().tolist() == [True, True, False, True]
