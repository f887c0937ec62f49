"""Every test here has a cleared environment, and can connect to loopback alone."""

import os
import socket
from contextlib import ExitStack, closing

import pytest

from maxim.reasoning import load_settings, make_engine
from tests.reasoning.standin import KEY, KEY_VARIABLE, StandIn


@pytest.fixture(autouse=True)
def _sealed(_state_of_its_own, monkeypatch, tmp_path):
    for name in set(os.environ) - {"MAXIM_HOME", "PYTEST_CURRENT_TEST", "SYSTEMROOT"}:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv(KEY_VARIABLE, KEY)

    def on_loopback(function, host_of):
        def guarded(*args, **options):
            assert host_of(args) in ("127.0.0.1", b"127.0.0.1")
            return function(*args, **options)

        return guarded

    connect = on_loopback(socket.socket.connect, lambda args: args[1][0])
    monkeypatch.setattr(socket.socket, "connect", connect)
    monkeypatch.setattr(socket, "getaddrinfo", on_loopback(socket.getaddrinfo, lambda a: a[0]))


@pytest.fixture
def server():
    with StandIn() as standin:
        yield standin
    assert standin.rejections == []


@pytest.fixture
def connect(server):
    """Make an engine for the stand-in. Every kind is paid and sends the key."""
    with ExitStack() as engines:

        def make(kind="anthropic", **changes):
            settings = server.settings("anthropic")
            if kind != "anthropic":
                price = {"input": 2, "output": 10, "cache_read": 0.5}
                mode = "schema" if kind == "schema" else "native"
                settings = server.settings(api_key_env=KEY_VARIABLE, price=price, tool_mode=mode)
            engine = make_engine(load_settings(settings | changes))
            return engines.enter_context(closing(engine))

        yield make
