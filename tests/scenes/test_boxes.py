"""Boxes in each format, as chips and as the truth for detections."""

import json

import numpy as np
import pytest

from sar_keras.datasets.survey import survey_dataset
from sar_keras.errors import InputError
from sar_keras.preparation.measuring import BOX_MARGIN, measure_chips
from sar_keras.runs import Recipe, cut, detect
from sar_keras.scenes.boxes.annotation import Box
from sar_keras.scenes.boxes.scoring import match_boxes, score_matches
from tests.helpers import assert_one_line_error, read_csv, run, save
from tests.scenes.generated import SHIPS, scene_with

ROWS, COLUMNS = scene_with([]).shape
# Left, top, right and bottom. The last ship has no box.
BOXES = [(column - 20, row - 10, column + 21, row + 11) for row, column, *_ in SHIPS[:-1]]
LABELS = ["bulk carrier", "tug", "tug", "tug"]


def coco(boxes):
    return json.dumps(
        {
            "images": [{"id": 7, "file_name": "images/a.tif", "width": COLUMNS, "height": ROWS}],
            "categories": [{"id": 3, "name": "tug"}, {"id": 9, "name": "bulk carrier"}],
            "annotations": [
                {
                    "image_id": 7,
                    "category_id": 3 if label == "tug" else 9,
                    "bbox": [x, y, right - x, bottom - y],
                }
                for (x, y, right, bottom), label in boxes
            ],
        }
    )


def voc(boxes):
    objects = "".join(
        f"<object><name>{label}</name><bndbox><xmin>{x}</xmin><ymin>{y}</ymin><xmax>{right}</xmax>"
        f"<ymax>{bottom}</ymax></bndbox></object>"
        for (x, y, right, bottom), label in boxes
    )
    return f"<annotation><filename>before renaming.jpg</filename>{objects}</annotation>"


def yolo(boxes):
    return "\n".join(
        f"{int(label == 'tug')} {(x + right) / 2 / COLUMNS} {(y + bottom) / 2 / ROWS} "
        f"{(right - x) / COLUMNS:.6f} {(bottom - y) / ROWS:.6f}"
        for (x, y, right, bottom), label in boxes
    )


def dota(boxes):
    lines = (
        f"{x} {y} {right} {y} {right} {bottom} {x} {bottom} {label} 0"
        for (x, y, right, bottom), label in boxes
    )
    return "\n".join(["imagesource:GF3", "gsd:1.0", *lines])


def sizes_table(boxes):
    rows = (f"a.tif,{x},{y},{right - x},{bottom - y},{label}" for (x, y, right, bottom), label in boxes)
    return "\n".join(["image,left,top,width,height,label", *rows])


def corners_table(boxes):
    rows = (f"a.tif;{COLUMNS};{ROWS};{label};{';'.join(map(str, box))}" for box, label in boxes)
    return "\n".join(["filename;width;height;class;xmin;ymin;xmax;ymax", *rows])


FILES = {
    coco: "annotations.json",
    voc: "Annotations/a.xml",
    yolo: "labels/a.txt",
    dota: "labelTxt/a.txt",
    sizes_table: "boxes.csv",
    corners_table: "boxes.csv",
}


def dataset(folder, writer=sizes_table, boxes=BOXES, encoding="utf-8"):
    save(folder / "images" / "a.tif", scene_with(SHIPS))
    (file := folder / FILES[writer]).parent.mkdir(exist_ok=True)
    file.write_text(writer(zip(boxes, LABELS, strict=False)), encoding=encoding, newline="\r\n")
    if writer is yolo:
        (folder / "data.yaml").write_text("names:\n  0: bulk carrier\n  1: tug\n")
    return folder


def chips_in(folder):
    return [(row["path"], row["label"]) for row in read_csv(folder / "manifest.csv")]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("writer", FILES)
def test_every_format_gives_a_chip_at_each_box(tmp_path, writer, encoding):
    source = dataset(tmp_path / "set", writer, encoding=encoding)
    wanted = [
        (f"chips/a/r{row}_c{column}_{number}.tif", label)
        for number, ((row, column, *_), label) in enumerate(zip(SHIPS, LABELS, strict=False))
    ]
    for name, boxes in (("by_folder", source), ("by_file", source / FILES[writer])):
        assert cut(source, output_dir=tmp_path / name, boxes=boxes) == {"bulk carrier": 1, "tug": 3}
        assert chips_in(tmp_path / name) == wanted


def test_tiles_of_a_scene_are_grouped_and_the_datasets_parts_are_kept(tmp_path):
    tiles = {"train": ["P1_0_0", "P1_0_600", "P2_0_0"], "val": ["P3_0_0"]}
    for part, names in tiles.items():
        (labels := tmp_path / "set" / "labels" / part).mkdir(parents=True)
        for name in names:
            save(
                tmp_path / "set" / "images" / part / f"{name}.tif",
                scene_with(SHIPS),
            )
            (labels / f"{name}.txt").write_text("0 0.5 0.5 0.1 0.1")
    cut(tmp_path / "set", output_dir=tmp_path / "chips", boxes=tmp_path / "set")
    rows = read_csv(tmp_path / "chips" / "manifest.csv")
    assert [(row["scene"], row["group"], row["split"]) for row in rows] == [
        ("P1", "P1", "train"),
        ("P1", "P1", "train"),
        ("P2", "", "train"),
        ("P3", "", "validation"),
    ]


def test_clutter_is_what_lies_in_no_box_of_an_annotated_image(tmp_path, capsys):
    source = dataset(tmp_path / "set")
    save(source / "images" / "not_annotated.tif", scene_with(SHIPS)[::-1])
    counts = cut(source, output_dir=tmp_path / "chips", boxes=source, clutter=True)
    assert counts == {"Clutter": 1, "bulk carrier": 1, "tug": 3}
    assert "1 image(s) are not named in --boxes" in capsys.readouterr().out


def test_a_ship_is_measured_within_its_box_and_not_with_its_quay(tmp_path):
    source = dataset(tmp_path / "set", boxes=BOXES[:1])
    pixels = scene_with(SHIPS)
    row, column = SHIPS[0][:2]
    pixels[row : row + 90, column - 2 : column + 2] = pixels.max()
    save(source / "images" / "a.tif", pixels)
    cut(source, output_dir=tmp_path / "chips", boxes=source, clutter=True)
    measured = measure_chips(survey_dataset(tmp_path / "chips", Recipe()).chips, Recipe())
    assert measured.span <= 41 + 2 * BOX_MARGIN


def test_clutter_is_refused_with_ais(tmp_path):
    source = dataset(tmp_path / "set")
    flags = [
        f"--input={source}",
        f"--points={source}/boxes.csv",
        f"--output_dir={tmp_path}/chips",
        "--clutter",
    ]
    assert_one_line_error(run("cut", *flags), "dark ship")


@pytest.mark.parametrize(
    ("writer", "old", "new", "message"),
    [
        (coco, f'"width": {COLUMNS}', '"width": 416', "use the images that the boxes were drawn on"),
        (coco, '"image_id": 7', '"image_id": 8', "lacks the key or id '8'"),
        (coco, "a.tif", "b.tif", "is of other images"),
        (voc, "</annotation>", "", "not well-formed"),
        (voc, "<xmin>", "<xmin>x", "object 1: needs a number"),
        (yolo, "\n1 0.", "\n1 5", "line 2: needs a class, then x, y"),
        (yolo, "1 0.", "4 0.", "has class 4"),
        (dota, " tug 0", "", "line 4: needs four corners"),
        (sizes_table, "a.tif,", "a.tif,9000", "does not lie on a.tif"),
    ],
)
def test_a_fault_is_named(tmp_path, writer, old, new, message):
    file = dataset(tmp_path / "set", writer) / FILES[writer]
    file.write_text(file.read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        cut(tmp_path / "set", output_dir=tmp_path / "chips", boxes=tmp_path / "set")
    assert not list(tmp_path.glob("chips/chips/*/*"))


def test_detections_are_scored_and_the_page_shows_the_faults(tmp_path):
    source = dataset(tmp_path / "set", boxes=[*BOXES[:-1], (5, 5, 25, 25)])
    summary = detect(source, tmp_path / "ships.csv", boxes=source)
    assert summary.scores == json.loads((tmp_path / "ships.scores.json").read_text())
    assert [summary.scores[name] for name in ("precision", "recall", "f1")] == pytest.approx(
        [3 / 5, 3 / 4, 2 / 3]
    )
    statuses = [row["box_status"] for row in read_csv(tmp_path / "ships.csv")]
    assert sorted(statuses) == ["false alarm"] * 2 + ["hit"] * 3
    page = (tmp_path / "ships.html").read_text()
    assert (page.count('<rect class="false"'), page.count('<rect class="missed"')) == (2, 1)


def test_a_box_is_claimed_once_and_average_precision_follows_the_scores():
    boxes = [Box(0, 0, 10, 10), Box(20, 20, 30, 30), Box(50, 50, 60, 60)]
    positions = np.array([(25, 25), (4, 4), (5, 5), (90, 90)])
    matches = match_boxes(boxes, positions, np.array([1, 3, 4, 2]))
    assert matches.claimed.tolist() == [1, -1, 0, -1]
    assert matches.is_in_a_box.tolist() == [True, True, True, False]
    assert score_matches([matches])["average_precision"] == pytest.approx((1 + 2 / 4) / 3)
