import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="session")
def real_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real chips (../shared/data) may not be redistributed and are absent")
    return folder


@pytest.fixture(scope="session")
def common_folder(tmp_path_factory, worker_id):
    """For what pytest's workers would otherwise each make."""
    base = tmp_path_factory.getbasetemp()
    return base if worker_id == "master" else base.parent


@pytest.fixture
def page():
    if not (browser := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("neither Chromium nor Chrome is on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=browser).new_context().new_page()


@pytest.fixture(scope="module")
def without_export():
    """For tests that need no SavedModel, whose export takes half the time of a small run."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("sar_keras.pipeline.completing.export_model", lambda *_: None)
        yield
