"""Serving the page with Solara, without external requests or telemetry."""

import asyncio
import errno
import os
import socket
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from tieform.core.errors import TieformError
from tieform.core.extras import get_install_advice
from tieform.page.data.session import Commands
from tieform.simulation.scenario.schema import Scenario

DEFAULT_PORT, PORT_ATTEMPTS = 8765, 20
ASSET_ROUTE = "/_solara/cdn"
SHUTDOWN_SECONDS = 1


def open_listener(host: str, port: int | None) -> socket.socket:
    """Listen on `port` or, if it is None, on the first free port from `DEFAULT_PORT`."""
    if port is not None and not 0 <= port <= 65535:
        raise TieformError(f"port must be from 0 to 65535, not {port}.")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    default_ports = [*range(DEFAULT_PORT, DEFAULT_PORT + PORT_ATTEMPTS), 0]
    for candidate in default_ports if port is None else [port]:
        try:
            return socket.create_server((host, candidate), family=family)
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                code = error.errno or 0
                cause = os.strerror(code) if code > 0 else "There is no such host"
                raise TieformError(
                    f"The page cannot be served on {host!r}, port {candidate}: {cause}."
                ) from None
    raise TieformError(f"Port {port} is in use. Leave out --port, and a free one is found.")


def get_page_url(listener: socket.socket) -> str:
    """Return the URL of the page for a browser on this computer."""
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"


@asynccontextmanager
async def _run_lifespan(_: Any) -> AsyncIterator[None]:
    """Start and stop Solara. Its own lifespan deadlocks the event loop if a tab is busy."""
    from solara.server import starlette

    starlette.on_startup()
    yield
    shutdown = threading.Thread(target=starlette.on_shutdown, daemon=True)
    shutdown.start()
    await asyncio.to_thread(shutdown.join, SHUTDOWN_SECONDS)


def create_server(host: str, scenarios: dict[str, Scenario], commands: Commands) -> Any:
    """Return a Uvicorn server for a page that offers `scenarios`, and `commands` for data."""
    # Imported here because they are optional, and Solara's server patches IPython.
    import solara.settings
    import uvicorn
    from solara.server import settings
    from starlette.applications import Starlette
    from starlette.routing import Mount
    from starlette.staticfiles import StaticFiles

    asset_directory = settings.assets.proxy_cache_dir
    if not (asset_directory / "@widgetti").is_dir():
        raise TieformError(
            f"The live page needs the extra 'app', whose scripts are not in {asset_directory}. "
            + get_install_advice("app")
        )
    solara.settings.assets.proxy = True
    settings.main.mode, settings.main.root_path = "production", ""
    settings.telemetry.mixpanel_enable = settings.assets.fontawesome_enabled = False
    settings.theme.show_banner, settings.theme.loader = False, "plain"
    settings.theme.title = "Tieform"
    # How long a disconnected tab's files are kept. Closing a tab deletes them at once.
    settings.kernel.cull_timeout = "10m"

    from solara.server import app, starlette

    from tieform.page.origin_check import OriginCheckMiddleware
    from tieform.page.view import Page

    if not app.apps:
        app.apps["__default__"] = app.AppScript("tieform.page.view")
    # Solara renders what `run` returns, which by default is a page without arguments.
    app.apps["__default__"].run = lambda: Page(scenarios, commands)  # type: ignore[method-assign]
    # Solara's own route would download a missing script into the installation directory.
    routes = [Mount(ASSET_ROUTE, StaticFiles(directory=asset_directory)), *starlette.routes]
    asgi_app = OriginCheckMiddleware(Starlette(routes=routes, lifespan=_run_lifespan), host)
    config = uvicorn.Config(
        asgi_app, log_level="error", proxy_headers=False, timeout_graceful_shutdown=SHUTDOWN_SECONDS
    )
    return uvicorn.Server(config)
