"""The port on which the page is served."""

import socket

import pytest

import tieform
from tieform.page import server


def test_an_occupied_port_is_an_error_if_requested_and_otherwise_skipped(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as occupied:
        port = occupied.getsockname()[1]
        with pytest.raises(tieform.TieformError, match=f"Port {port} is in use"):
            tieform.app(port=port, browser=False)
        monkeypatch.setattr(server, "DEFAULT_PORT", port)
        with server.open_listener("127.0.0.1", None) as free:
            assert free.getsockname()[1] != port
