import numpy as np
import pytest
import rasterio
import tifffile
from PIL import Image

from sar_keras.chips import read_chip
from sar_keras.chips.decoding import decode
from sar_keras.commands.suppress import suppress_files
from sar_keras.errors import InputError
from sar_keras.sidelobe import suppress
from tests.chips.test_reading import LOSSLESS_FORMS
from tests.helpers import (
    assert_one_line_error,
    class_folders,
    geo_tags,
    geotiff,
    read_csv,
    run,
    save,
    ship,
    snapshot,
)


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
    assert decode(out / "suppressed" / "=A" / "<i>.tif").spacing == (2.5, 2.5)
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


def test_a_scaled_placed_and_masked_chip_reads_back_the_same(tmp_path):
    stored, mask = (2000 * np.log10(ship() + 1.0) - 3000).astype(np.int16), np.ones((64, 64), bool)
    mask[:5] = False
    source = geotiff(tmp_path / "a.tif", stored, "EPSG:32631", (3, 0, 5e5, 0, -3, 5e6), 0.01, mask=mask)
    suppress_files(source, tmp_path / "out", input_scale="db")
    written = tmp_path / "out" / "suppressed" / "a.tif"
    expected = suppress(read_chip(source, input_scale="db")).image
    np.testing.assert_array_equal(read_chip(written, input_scale="db"), expected)
    with rasterio.open(source) as before, rasterio.open(written) as after:
        assert (after.crs, after.transform, after.dtypes) == (before.crs, before.transform, before.dtypes)


def test_repeating_leaves_nothing_stale_and_keeps_the_users_files(tmp_path):
    source, out = class_folders(tmp_path / "in", {"A": 1, "B": 1}), tmp_path / "out"
    (source / "old.csv").write_text("a,b\n")
    suppress_files(source, out)
    (source / "A/000.tif").rename(source / "B/000.tif")
    (source / "old.csv").unlink()
    (out / "masks/notes.txt").write_text("mine")
    suppress_files(source, out)
    assert sorted(path.relative_to(out).as_posix() for path in out.glob("*/**/*")) == [
        *("masks/B", "masks/B/000.tif.png", "masks/B/001.tif.png", "masks/notes.txt"),
        *("suppressed/B", "suppressed/B/000.tif", "suppressed/B/001.tif"),
    ]


@pytest.mark.parametrize("name", ["quality.csv", "gallery.html", "masks/mine.png", "suppressed/A/000.tif"])
def test_a_file_of_the_users_is_never_replaced(tmp_path, name):
    source, theirs = class_folders(tmp_path / "in", {"A": 1}), tmp_path / "out" / name
    theirs.parent.mkdir(parents=True)
    theirs.write_text("mine")
    before = snapshot(tmp_path / "out")
    with pytest.raises(InputError, match=f"{name}: exists, and this command did not write it"):
        suppress_files(source, tmp_path / "out")
    assert snapshot(tmp_path / "out") == before
