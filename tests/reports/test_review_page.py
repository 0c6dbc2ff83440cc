"""The review page in a real browser, opened from disk."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

from sar_keras.chips.classes import select_classes
from sar_keras.chips.layouts import list_dataset
from sar_keras.config.options import DataOptions
from sar_keras.preparation import PreparationSpec
from sar_keras.reports.review_page import Suspect, write_review
from tests.helpers import class_folders

ODD = '=<img src=x onerror="alert(1)">,船'
SPEC = PreparationSpec(suppression="none", window=(64, 64), spacing=None, image_size=32, fixed_scale=None)


@pytest.fixture
def page():
    if not (browser := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("neither Chromium nor Chrome is on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=browser).new_page()


def test_choices_by_mouse_and_keys_survive_a_reload_and_become_corrections(tmp_path, page):
    data = class_folders(tmp_path / "data", {ODD: 5, "B": 2, "C": 1})
    records = list_dataset(data, DataOptions()).records
    suspects = [Suspect(one, 0.1, "B", 0.8, {ODD: records[:2], "B": records[5:7]}) for one in records[:5]]
    earlier = [{"path": "B/005.tif", "from": "B", "to": "C"}]
    write_review(tmp_path / "review.html", suspects, [ODD, "B", "C"], earlier, DataOptions(), SPEC)
    page.goto((tmp_path / "review.html").as_uri())
    assert page.evaluate("[...document.images].map(image => image.naturalWidth)") == [64] * 25

    for key in ("r", "d", "k", "3", "d", "u"):
        page.keyboard.press(key)
    assert page.inner_text("#count") == "4 of 5 reviewed."
    page.wait_for_timeout(1000)  # the browser passes localStorage to another process, in its own time
    page.reload()
    assert page.inner_text("#count") == "4 of 5 reviewed."
    page.locator("button[name=drop]").nth(4).click()
    with page.expect_download() as download:
        page.click("#save")
    download.value.save_as(data / download.value.suggested_filename)

    options = DataOptions(corrections=data / "corrections.csv")
    corrected = select_classes(list_dataset(data, options), options).records
    assert {one.path.stem: one.label for one in corrected} == {
        "000": "B",
        "002": ODD,
        "003": "C",
        "005": "C",
        "006": "B",
        "007": "C",
    }
