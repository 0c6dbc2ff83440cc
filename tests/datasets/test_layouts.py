from collections import Counter

import pytest

from sar_keras.config.options import DataOptions
from sar_keras.datasets.classes import select_classes
from sar_keras.datasets.layouts import list_dataset
from sar_keras.errors import InputError
from tests.helpers import class_folders, save, ship


def listed(folder, **options):
    options = DataOptions(**options)
    return select_classes(list_dataset(folder, options), options).records


def counts(folder, **options):
    return Counter(record.label for record in listed(folder, **options))


def test_class_folders_pass_over_strays(tmp_path):
    class_folders(tmp_path, {"Bulk carrier": 2, "油轮": 1, "__MACOSX/油轮": 1, ".cache": 1})
    for stray in (".DS_Store", "._000.tif", "Thumbs.db"):
        (tmp_path / "油轮" / stray).write_bytes(b"\0")
    (tmp_path / "油轮" / "loop").symlink_to(tmp_path)
    (tmp_path / "out.csv").write_text("path,label,confidence\n")
    assert counts(tmp_path) == {"Bulk carrier": 2, "油轮": 1}


@pytest.mark.parametrize("wrapper", ["", "unzipped"])
def test_part_folders(tmp_path, wrapper):
    class_folders(tmp_path / wrapper, {"Train/A": 2, "val/A": 1, "test/B": 1})
    found = Counter((record.part, record.label) for record in listed(tmp_path))
    assert found == {("train", "A"): 2, ("validation", "A"): 1, ("test", "B"): 1}


def test_fusar_with_meta(tmp_path):
    class_folders(tmp_path, {"Cargo/BulkCarrier": 2, "Cargo/CargoShip": 1, "Tanker/Tanker": 1})
    rows = [
        "id,mmsi,length,path",
        "000,412000001,9,Cargo\\BulkCarrier",
        "000,412000002.0,9,",
        "000,4.12000002E+08,9,",
        "001,,,",
        "002,0,,",
    ]
    (tmp_path / "meta.csv").write_text("\r\n".join([*rows, "no_file,412000003,,"]))
    assert [record.mmsis for record in listed(tmp_path)] == [("412000001", "412000002"), (), (), ()]
    assert counts(tmp_path) == {"Cargo": 3, "Tanker": 1}
    assert counts(tmp_path, labels="fine") == {"BulkCarrier": 2, "CargoShip": 1, "Tanker": 1}
    (tmp_path / "meta.csv").write_text("id,mmsi\n000,4.12E+08\n")
    with pytest.raises(InputError, match=r"line 2: MMSI .* rounded"):
        listed(tmp_path)


@pytest.mark.parametrize(
    "text",
    [
        "path,label,group,split\nchips/000.tif,Côtier,v1,train\nchips/001.tif,NA,,test\n",
        '\ufeffPath;Label;Group;Split\r\n"chips\\000.tif";Côtier;v1;Train\r\n;;;\r\nchips\\001.tif;NA;;TEST\r\n',
        "sep=;\nsplit;label;path;group;\ntest;NA;chips/001.tif;;\ntrain; Côtier ;./chips/000.tif;v1;\n\n",
        "path\tlabel\tgroup\tsplit\rchips/000.tif\tCo\u0302tier\tv1\ttrain\rchips/001.tif\tNA\t\ttest",
    ],
)
def test_manifests_as_spreadsheets_save_them(tmp_path, text):
    class_folders(tmp_path, {"chips": 3})
    (tmp_path / "ships.csv").write_bytes(text.encode())
    for source in (tmp_path, tmp_path / "ships.csv"):
        found = [(record.name, record.label, record.group, record.part) for record in listed(source)]
        assert found == [("chips/000.tif", "Côtier", "v1", "train"), ("chips/001.tif", "NA", "", "test")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"PK\x03\x04\x00\x00", "is not text"),
        (b"picture,label\nchips/000.tif,A", "one 'path' column"),
        (b"path,label\nchips/000.tif,", "line 2: needs a label"),
        (b"path,label\nchips/000.tif,Cargo, bulk", "line 2: has more cells"),
        (b"path,label\nchips/9.tif,A", "line 2: there is no file"),
        (b'path,label\nchips/000.tif,"A', "quotation"),
        (b"path,label,split\nchips/000.tif,A,dev", "split must be"),
    ],
)
def test_a_bad_manifest_names_the_cause(tmp_path, content, message):
    class_folders(tmp_path, {"chips": 1})
    (tmp_path / "manifest.csv").write_bytes(content)
    with pytest.raises(InputError, match=message):
        listed(tmp_path)


ROWS = "chips/000.tif,Côtier,412000001,test\nchips/001.tif,Tug,,train\n"


@pytest.mark.parametrize(
    ("name", "text", "encoding"),
    [
        ("labels.csv", "filename,class,mmsi,split\n" + ROWS, "utf-8"),
        ("a.csv", "Image Path,Ship type,MMSI,Subset\n" + ROWS, "cp1252"),
        ("manifest.csv", "My ships, 2026\n\npath,label,mmsi,split\n" + ROWS, "utf-16"),
        ("manifest.tsv", ("path,label,mmsi,split\n" + ROWS).replace(",", "\t"), "utf-8"),
        ("a.csv", ("path,label,mmsi,split\n" + ROWS).replace("\n", ",confidence\n"), "utf-8"),
        ("labels.txt", "id,label,mmsi,split\n" + ROWS.replace("chips/", "").replace(".tif", ""), "utf-8"),
    ],
)
@pytest.mark.parametrize("wrapper", ["", "unzipped"])
def test_a_table_beside_the_chips_is_used(tmp_path, wrapper, name, text, encoding):
    class_folders(tmp_path / wrapper, {"chips": 3})
    (tmp_path / wrapper / name).write_bytes(text.encode(encoding))
    listing = list_dataset(tmp_path, DataOptions())
    found = [(one.path.name, one.label, one.mmsis, one.part) for one in listing.records]
    assert found == [("000.tif", "Côtier", ("412000001",), "test"), ("001.tif", "Tug", (), "train")]
    assert "Left out 1 chip(s) that no row lists" in listing.notes[-1]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "bild,klasse\n000.tif,A\n001.tif,B", "head its columns"),
        ("train.txt", "A/000.tif 0\nB/001.tif 1", "head its columns"),
        ("labels.csv", "file,Schiffstyp,mmsi\n000.tif,A,1\n001.tif,B,1", "head its columns"),
        ("ships.xlsx", "PK", "save it as CSV"),
        ("annotations.json", "{}", "save it as CSV"),
        ("a.csv", "file,class\nA/000.tif,A\nA/9.tif,A", "there is no file"),
    ],
)
def test_a_table_that_cannot_be_used_stops_the_run(tmp_path, name, text, message):
    (class_folders(tmp_path, {"A": 1, "B": 1}) / name).write_text(text)
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        listed(tmp_path)


def test_tables_of_parts_are_joined_and_one_without_labels_gives_groups(tmp_path):
    class_folders(tmp_path, {"train": 1, "test": 1})
    for part, name in (("train", "000"), ("test", "001")):
        (tmp_path / part / "labels.csv").write_text(f"file,class\n{name}.tif,A")
    (tmp_path / "about.csv").write_text("file,scene\n001.tif,s1")
    assert [(one.part, one.scene) for one in listed(tmp_path)] == [("test", "s1"), ("train", "")]


def test_whatever_is_passed_over_is_named(tmp_path):
    class_folders(tmp_path, {"A": 2, "B": 1})
    for name in ("A/000_mask.png", "thumbs/001.jpg", "B/masks/002.tif.png", "B/ship.webp", "study/plot.png"):
        save(tmp_path / name, ship())
    (tmp_path / "study/study.json").write_text('{\n "format_version": 1\n}')
    (tmp_path / "empty.csv").touch()
    (tmp_path / "README.txt").write_text("Chips such as 000.tif\n" + "were cut\n" * 20)
    (tmp_path / "manifest.csv").write_text("path,label,confidence,p_A,p_B,error\nA/000.tif,B,1,0,1,\n")
    assert counts(tmp_path) == {"A": 2, "B": 1}
    notes = " ".join(list_dataset(tmp_path, DataOptions()).notes)
    assert all(
        word in notes for word in ("3 masks or", "ship.webp", "manifest.csv, study", "README.txt", "empty")
    )
    with pytest.raises(InputError, match="a model's predictions"):
        listed(tmp_path / "manifest.csv")
    (tmp_path / "ships.csv").write_text("path,label,Vessel\nA/000.tif,A,v1")
    assert "not used: Vessel" in list_dataset(tmp_path / "ships.csv", DataOptions()).notes[0]


@pytest.mark.parametrize("label", ["a\N{MINUS SIGN}b", "é", "Œ|±", "油轮"])
def test_utf_8_is_never_taken_for_another_encoding(tmp_path, label):
    (class_folders(tmp_path, {"A": 1}) / "a.csv").write_text(
        f"path,label\nA/000.tif,{label}", encoding="utf-8"
    )
    assert counts(tmp_path) == {label: 1}


def test_classes_are_selected_merged_and_renamed(tmp_path):
    class_folders(tmp_path, {"A": 2, "B": 1, "C": 3, "D": 1})
    assert counts(tmp_path, rename="A:Big,B:Big", classes="Big,D") == {"Big": 3, "D": 1}
    assert counts(tmp_path, min_class_size=2) == {"A": 2, "C": 3}
    with pytest.raises(InputError, match="--classes names E; the classes are A, B, C, D"):
        listed(tmp_path, classes="A,E")
    with pytest.raises(InputError, match="differ only in case"):
        listed(tmp_path, rename="B:a")


@pytest.mark.parametrize(
    ("name", "text", "kind"),
    [
        ("Annotations/000.xml", "<annotation><object><bndbox/></object></annotation>", "Pascal VOC"),
        ("labels/000.txt", "0 0.58 0.30 0.11 0.3\n", "YOLO"),
        ("labelTxt/000.txt", "gsd:1\n1 2 9 2 9 8 1 8 ship 0\n", "DOTA"),
        ("annotations.json", '{"annotations": [{"bbox": [1, 2, 3, 4]}]}', "COCO"),
    ],
)
def test_boxes_on_scenes_are_no_chips(tmp_path, name, text, kind):
    (file := class_folders(tmp_path, {"images": 2}) / name).parent.mkdir(exist_ok=True)
    file.write_text(text)
    with pytest.raises(InputError, match=rf"these are boxes on scenes \({kind}"):
        listed(tmp_path)


def test_real_fusar(real_data):
    assert counts(real_data / "fusar-as-published") == {"Cargo": 19, "Fishing": 13, "Tanker": 14}


def test_fine_labels_come_from_fusar_file_names_where_there_is_no_subfolder(tmp_path):
    for name in ("A/Ship_C01S08N0001", "A/Ship_C09S01N0002", "A/Named/Ship_C01S08N0003", "B/other"):
        save(tmp_path / f"{name}.tiff", ship())
    fine, coarse = (list_dataset(tmp_path, DataOptions(labels=kind)).records for kind in ("fine", "coarse"))
    assert sorted(one.label for one in fine) == ["B", "C09S01", "ContainerShip", "Named"]
    assert {one.label for one in coarse} == {"A", "B"}
