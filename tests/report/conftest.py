import shutil

import pytest
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("install Chromium to test the report")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)
