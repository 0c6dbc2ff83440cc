import subprocess
import sys

import numpy as np
import pytest
import tifffile
from PIL import Image

from sar_keras.chips import read_chip
from sar_keras.chips.decoding import decode
from sar_keras.errors import InputError
from sar_keras.sidelobe import suppress
from sar_keras.sidelobe.batch import suppress_files
from tests.chips.test_reading import LOSSLESS_FORMS
from tests.helpers import ROOT, assert_one_line_error, geo_tags, read_csv, run, save, ship, snapshot


@pytest.mark.parametrize("form", LOSSLESS_FORMS)
def test_a_chip_keeps_its_format_and_depth(tmp_path, form):
    source, written = tmp_path / "a.tif", tmp_path / "out" / "suppressed" / "a.tif"
    LOSSLESS_FORMS[form](source)
    assert suppress_files(source, tmp_path / "out") == []
    before, after = decode(source), decode(written)
    assert (after.format, after.pixels.dtype, after.pixels.shape) == (
        before.format,
        before.pixels.dtype,
        before.pixels.shape,
    )
    np.testing.assert_array_equal(read_chip(written), suppress(read_chip(source)).image)


def test_decibels_and_no_data(tmp_path):
    decibels = np.pad(20 * np.log10(ship() + np.float32(1)) - 30, 3, constant_values=-9999)
    suppress_files(save(tmp_path / "a.tif", decibels), tmp_path / "out", input_scale="db")
    written = tmp_path / "out" / "suppressed" / "a.tif"
    assert tifffile.imread(written)[0, 0] == -9999
    expected = suppress(read_chip(tmp_path / "a.tif", input_scale="db")).image
    np.testing.assert_array_equal(read_chip(written, input_scale="db"), expected)


def test_the_command_on_a_tree_with_a_bad_file(tmp_path):
    source, out = tmp_path / "in", tmp_path / "out"
    save(source / "=A" / "<i>.tif", ship(1).astype(np.uint16), extratags=geo_tags(2.5))
    save(source / "B" / "small.tif", ship(2, label="Fishing"))
    (source / "B" / "bad.png").write_text("no")
    (source / "meta.csv").write_text("id,mmsi\n")
    before = snapshot(source)
    assert_one_line_error(
        run("suppress", f"--input={source}", f"--output_dir={out}", "--method=maxmedian"), "bad.png"
    )

    assert snapshot(source) == before
    assert (out / "suppressed" / "meta.csv").exists()
    with tifffile.TiffFile(out / "suppressed" / "=A" / "<i>.tif") as tiff:
        assert [tiff.pages[0].tags[tag[0]].value for tag in geo_tags(2.5)] == [
            tag[3] for tag in geo_tags(2.5)
        ]
    mask = np.asarray(Image.open(out / "masks" / "=A" / "<i>.tif.png"))
    np.testing.assert_array_equal(mask, suppress(ship(1), "maxmedian").mask * 255)
    rows = {row["path"]: row for row in read_csv(out / "quality.csv")}
    assert 0 < float(rows["'=A/<i>.tif"]["DR"]) < 1
    assert "window shrunk" in rows["B/small.tif"]["adapted"]
    assert "is not a TIFF" in rows["B/bad.png"]["error"]
    gallery = (out / "gallery.html").read_text()
    assert "binary map" in gallery
    assert "<i>" not in gallery


@pytest.mark.parametrize("output", [".", "suppressed", "suppressed/inside", "linked"])
def test_the_input_is_never_overwritten(tmp_path, output):
    source = save(tmp_path / "suppressed" / "a.tif", ship()).parent
    (tmp_path / "linked").mkdir()
    (tmp_path / "linked" / "suppressed").symlink_to(source)
    with pytest.raises(InputError, match="overlaps the input"):
        suppress_files(source, tmp_path / output)


def test_tensorflow_is_not_imported():
    check = "import sys, sar_keras.sidelobe.batch; print({'tensorflow', 'keras'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", check], text=True, cwd=ROOT).strip() == "set()"
