import json
import os
import sys

import pytest

from maxim.cli import main
from maxim.guards.guard import Guards
from maxim.guards.records import Call
from maxim.guards.settings import set_mode
from tests.guards.hooks.hosting import NOW, Host


@pytest.fixture(autouse=True)
def project(_state_of_its_own, tmp_path, monkeypatch):
    """A workspace found as a user's is, without MAXIM_HOME."""
    folder = tmp_path / "my project"
    (folder / ".maxim").mkdir(parents=True)
    monkeypatch.delenv("MAXIM_HOME")
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def guards(project):
    return Guards.in_folder(project / ".maxim")


@pytest.fixture
def maxim(capfd, monkeypatch, tmp_path):
    """The entry point in this process: its status, output and errors."""

    def run(*arguments, given=b""):
        (tmp_path / "stdin").write_bytes(given)
        descriptor, stream = os.dup(1), sys.stdout
        with (tmp_path / "stdin").open() as stdin:
            monkeypatch.setattr(sys, "stdin", stdin)
            monkeypatch.setattr(sys, "argv", ["maxim", *arguments])
            try:
                status = main()
            finally:
                sys.stdout = stream
                os.dup2(descriptor, 1)
                os.close(descriptor)
        return status, *capfd.readouterr()

    return run


@pytest.fixture
def payload(project):
    def make(event, tool, arguments=None, **fields):
        call = {"hook_event_name": event, "tool_name": tool, "tool_input": arguments or {}}
        return json.dumps({"session_id": "s", "cwd": str(project), **call, **fields}).encode()

    return make


@pytest.fixture
def after(maxim, payload):
    def run(tool, arguments=None, event="PostToolUse", **fields):
        given = payload(event, tool, arguments, **fields)
        status, out, err = maxim("hook", "paralysis", given=given)
        assert (status, err) == (0, "")
        return out

    return run


@pytest.fixture
def before(maxim, payload):
    def run(tool, arguments=None, *options):
        status, out, err = maxim(
            "hook", "panic", *options, given=payload("PreToolUse", tool, arguments)
        )
        assert (status, err) == (0, "")
        return out

    return run


@pytest.fixture
def level_4(guards):
    set_mode("experimental_blocking", guards.folder)
    for n in range(20):
        guards.record(Call("reach", "action", "ab"[n % 2], ok=False), channel="mcp")
    assert guards.status().level == 4


@pytest.fixture
def host(project, after, payload, monkeypatch):
    # With a running clock, a busy machine would decide which side of an edge a call is on.
    monkeypatch.setattr(Guards.in_folder.__func__, "__defaults__", (None, lambda: NOW, None))
    return Host(Guards.in_folder(project / ".maxim"), after, payload)
