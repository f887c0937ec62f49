from types import SimpleNamespace

import pytest

from tests.cli.conftest import cli

__all__ = ["cli"]


@pytest.fixture(autouse=True)
def _quick_to_close_a_socket(monkeypatch):
    """pyserial sleeps 0.3 s after closing `socket://`, for a server that is slow to reconnect."""
    no_sleep = SimpleNamespace(sleep=lambda seconds: None)
    monkeypatch.setattr("serial.urlhandler.protocol_socket.time", no_sleep)
