"""The browsers for the tests of the page. A module that uses `new_tab` has a fixture `url`."""

import os
import shutil

import pytest
from marionette_driver.marionette import Marionette
from playwright.sync_api import Error, expect, sync_playwright
from support.page import launch_chromium, open_tab

expect.set_options(timeout=120_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        try:
            chromium = launch_chromium(playwright)
        except Error as error:
            if os.environ.get("TIEFORM_NEEDS_BROWSER"):
                raise
            pytest.skip(
                f"there is no Chromium to test the page in: {error.message.splitlines()[0]}"
            )
        yield chromium.new_context(viewport={"width": 1366, "height": 768})
        chromium.close()


@pytest.fixture
def new_tab(browser, url):
    errors = []
    yield lambda query="": open_tab(browser, url, errors, query)
    for tab in browser.pages:
        tab.close()
    assert errors == []


@pytest.fixture
def firefox(tmp_path):
    """Headless Firefox, through Mozilla's Marionette."""
    if not (path := shutil.which("firefox-esr") or shutil.which("firefox")):
        assert not os.environ.get("TIEFORM_NEEDS_BROWSER"), "there is no Firefox on the PATH"
        pytest.skip("there is no Firefox on the PATH")
    preferences = {"network.dns.disabled": True}  # so that the page is offline
    client = Marionette(
        bin=path, port=0, headless=True, prefs=preferences, gecko_log=str(tmp_path / "firefox.log")
    )
    try:
        client.start_session()
        client.timeout.implicit = 120
        yield client
    finally:
        client.cleanup()
