"""The review page in a real browser, opened from disk."""

import csv

import pytest
from playwright.sync_api import expect

from sar_keras.config.options import DataOptions
from sar_keras.datasets.classes import select_classes
from sar_keras.datasets.layouts import list_dataset
from sar_keras.preparation import PreparationSpec
from sar_keras.reports.review_page import Suspect, write_review
from tests.helpers import class_folders

ODD = '=<img src=x onerror="alert(1)">,船'
SPEC = PreparationSpec(suppression="none", window=(64, 64), spacing=None, image_size=32, fixed_scale=None)


@pytest.fixture
def review(tmp_path):
    """A page of 12 suspects."""
    records = list_dataset(class_folders(tmp_path / "data", {"A": 12, "B": 2}), DataOptions()).records
    suspects = [Suspect(one, 0.1, "B", 0.8, {"A": records[:2], "B": records[12:]}) for one in records[:12]]
    write_review(tmp_path / "review.html", suspects, ["A", "B", "C", "D"], [], DataOptions(), SPEC)
    return (tmp_path / "review.html").as_uri()


def saved(page):
    """The corrections, by each chip's number."""
    with page.expect_download() as download:
        page.keyboard.press("s")
    rows = list(csv.reader(download.value.path().read_text("utf-8-sig").splitlines()))[1:]
    return {int(path[2:5]): label for path, label in rows}


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def scroll_to(page, number):
    page.evaluate(f"scrollTo(0, document.querySelectorAll('section')[{number}].offsetTop - 70)")


def test_keys_act_on_the_chip_in_view_after_a_scroll_a_click_or_tab(page, review):
    page.goto(review)
    scroll_to(page, 5)
    press(page, "d")
    page.locator("section > img").nth(8).click()
    press(page, "r")
    scroll_to(page, 1)
    page.locator("select").nth(1).focus()
    press(page, "Tab", "3")
    assert saved(page) == {5: "", 8: "B", 2: "C"}


def test_after_a_reload_too(page, review):
    page.goto(review)
    scroll_to(page, 7)
    page.reload()
    page.wait_for_function("scrollY > 1000")
    press(page, "d")
    assert saved(page) == {7: ""}


def test_u_undoes_and_a_click_moves_on_as_a_key_does(page, review):
    page.goto(review)
    page.locator("button[name=relabel]").first.click()
    press(page, "d", "ArrowUp", "3", "u")
    assert saved(page) == {0: "B", 1: ""}
    press(page, "u", "u", "u", "4")
    assert saved(page) == {0: "D"}


def test_a_held_key_or_a_double_click_is_one_choice(page, review):
    page.goto(review)
    for _ in range(12):
        page.keyboard.down("d")
    page.keyboard.up("d")
    page.locator("button[name=drop]").nth(3).dblclick()
    press(page, "Enter", " ")
    assert saved(page) == {0: "", 3: ""}


def test_the_keys_work_after_the_menu_and_never_change_it(page, review):
    page.goto(review)
    page.locator("select").first.focus()
    page.locator("select").first.select_option(index=3)
    press(page, "r")
    page.locator("select").nth(2).focus()
    press(page, "End", "ArrowDown", "d")
    assert saved(page) == {0: "C", 1: "B", 3: ""}


def test_two_tabs_agree(page, review):
    other = page.context.new_page()
    for tab in (page, other):
        tab.goto(review)
    press(page, "d")
    expect(other.locator("#count")).to_have_text("1 of 12 reviewed.")
    press(other, "ArrowDown", "r")
    expect(page.locator("#count")).to_have_text("2 of 12 reviewed.")
    assert saved(page) == saved(other) == {0: "", 1: "B"}


def test_it_works_with_storage_refused_and_says_so(page, review):
    page.add_init_script(
        "Object.defineProperty(window, 'localStorage', {get() { throw new Error('refused'); }})"
    )
    page.goto(review)
    press(page, "d", "r")
    assert (saved(page), page.is_visible("#not_stored")) == ({0: "", 1: "B"}, True)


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
