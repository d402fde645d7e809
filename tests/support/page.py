"""Serving the page, and a browser restricted to it. The page benchmark also uses these."""

import re
import shutil
import subprocess
import sys
import threading
import time
from contextlib import contextmanager

START_TIMEOUT, STOP_TIMEOUT = 300, 15


@contextmanager
def serve_page(*arguments, directory, stderr=None, port=0):
    """Run `tieform app` in `directory` for the duration of the block, and yield its URL."""
    command = [sys.executable, "-m", "tieform", "app", *arguments, "--no-browser"]
    command += ["--port", str(port)]
    with subprocess.Popen(command, cwd=directory, stdout=subprocess.PIPE, stderr=stderr) as server:
        watchdog = threading.Timer(START_TIMEOUT, server.kill)
        watchdog.start()
        try:
            url_match = re.search(r"http://\S+", server.stdout.readline().decode())
            watchdog.cancel()
            assert url_match, "the page was not served"
            yield url_match[0]
        finally:
            watchdog.cancel()
            server.terminate()
            try:
                server.wait(STOP_TIMEOUT)
            finally:
                server.kill()


def launch_chromium(playwright):
    """Launch Chromium from the PATH, or else Playwright's build."""
    names = ("chromium", "chromium-browser", "google-chrome")
    return playwright.chromium.launch(
        executable_path=next(filter(None, map(shutil.which, names)), None),
        args=["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
    )


def open_tab(context, url, errors, query=""):
    """Load the page in a new tab. Append script errors and external requests to `errors`."""

    def block_external_request(route):
        errors.append(route.request.url)
        route.abort()

    def check_socket(socket):
        if not socket.url.startswith(url.replace("http", "ws")):
            errors.append(socket.url)

    tab = context.new_page()
    tab.set_default_timeout(120_000)  # a behaviour's first use compiles it
    tab.route(re.compile(f"^(?!{re.escape(url)})"), block_external_request)
    tab.on("websocket", check_socket)
    tab.on("pageerror", errors.append)
    tab.on("console", lambda message: message.type == "error" and errors.append(message.text))
    tab.goto(url + query)
    wait_for_step(tab, 0)
    return tab


def wait_for_step(tab, step):
    """Wait until the drawing shows `step`."""
    tab.wait_for_selector(f'canvas[data-step="{step}"]')


def seek_step(tab, step):
    tab.get_by_label("Step shown").fill(str(step))
    wait_for_step(tab, step)


def click_button(tab, name):
    tab.get_by_role("button", name=name, exact=True).click()


def enter_text(tab, control, text):
    tab.fill(f'[id="{control}"]', text)
    tab.keyboard.press("Enter")


def wait_until(tab, condition):
    """Poll `condition`, because each component is updated and redrawn asynchronously."""
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        tab.wait_for_timeout(50)


def download_file(tab, button, directory):
    with tab.expect_download() as download:
        click_button(tab, button)
    download.value.save_as(path := directory / f"saved-{download.value.suggested_filename}")
    return path
