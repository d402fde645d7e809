"""The `app` function."""

import asyncio
import gc
import ipaddress
import signal
import threading
import warnings
import webbrowser
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from tieform.api.estimate import estimate
from tieform.api.measure import measure
from tieform.api.serialisation import format_command
from tieform.core.errors import TieformError
from tieform.core.extras import import_extra
from tieform.core.plugins import PluginPaths, load_plugins
from tieform.core.progress import announce_compilation, log_warning
from tieform.page.data.session import Commands
from tieform.page.scenario.recorded_run import RecordedRun
from tieform.page.server import create_server, get_page_url, open_listener
from tieform.simulation.scenario.gallery import list_scenario_files
from tieform.simulation.scenario.loader import ScenarioLike, load_scenario

READY_MESSAGE = "The page is at {url}\nPress Ctrl-C here to stop it."


def app(
    scenario: ScenarioLike = "arw",
    *,
    port: int | None = None,
    host: str = "127.0.0.1",
    browser: bool = True,
    plugins: PluginPaths = (),
    on_ready: Callable[[str], None] | None = None,
) -> None:
    """Serve the live page of scenarios and data until Ctrl-C. It needs the extra `app`.

    Args:
        scenario: The initial scenario: a YAML file, a gallery name, or a mapping.
        port: The port to listen on. By default 8765, or the next that is free.
        host: The address to listen on. By default only this computer can open the page.
        browser: Whether to open the page in the browser.
        plugins: Python files that define behaviours.
        on_ready: Called with the page's URL once the port is open. By default the URL is logged.

    Raises:
        TieformError: If the scenario is invalid or too large, or the port is in use.

    Example:
        >>> app("preferential")  # doctest: +SKIP
    """
    if _is_event_loop_running():
        raise TieformError("The page cannot be served from a notebook. In a terminal: tieform app")
    plugin_paths = [path.resolve() for path in load_plugins(plugins)]
    commands = Commands({"measure": measure, "estimate": estimate}, format_command, plugin_paths)
    initial, origin = load_scenario(scenario)
    name = Path(scenario).stem if isinstance(scenario, str | Path) else "scenario"
    gallery = {key: load_scenario(path)[0] for key, path in list_scenario_files().items()}
    if gallery.get(name, initial) != initial:
        name += " (yours)"
    with open_listener(host, port) as listener, warnings.catch_warnings():
        # Solara warns about Mesa's components, and about cookies that only an iframe needs.
        warnings.filterwarnings("ignore", category=UserWarning, module="solara")
        import_extra("app", "tieform.page.view", "The live page")
        with announce_compilation(), origin.locate_errors():
            # Errors then appear in the terminal, and the first tab needs no compilation.
            RecordedRun(initial).scene.get_drawing(0)
        server = create_server(host, {name: initial} | gallery, commands)
        url = get_page_url(listener)
        if not ipaddress.ip_address(listener.getsockname()[0]).is_loopback:
            log_warning("Anybody who can reach this computer can use the page. It has no password.")
        if on_ready is None:
            log_warning(READY_MESSAGE.format(url=url))
        else:
            on_ready(url)
        if browser:  # in a thread, since a text-mode browser blocks
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
        with suppress(KeyboardInterrupt), _stop_on_hangup(server), _freeze_heap():
            server.run([listener])


@contextmanager
def _stop_on_hangup(server: Any) -> Iterator[None]:
    """Shut down in order if the terminal is closed, so that uploaded files are deleted."""
    is_main_thread = threading.current_thread() is threading.main_thread()
    number = getattr(signal, "SIGHUP", None)
    if number is None or not is_main_thread or signal.getsignal(number) != signal.SIG_DFL:
        yield
        return
    signal.signal(number, lambda *_: setattr(server, "should_exit", True))
    try:
        yield
    finally:
        signal.signal(number, signal.SIG_DFL)


@contextmanager
def _freeze_heap() -> Iterator[None]:
    """Exclude the imported modules from the garbage collection that follows each run."""
    gc.collect()
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()


def _is_event_loop_running() -> bool:
    try:
        return asyncio.get_running_loop().is_running()
    except RuntimeError:
        return False
