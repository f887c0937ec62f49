import json
import os
import resource
import subprocess
import sys
from contextlib import ExitStack

import pytest

from maxim.files.lock import locked
from maxim.guards import constants
from maxim.guards.hooks.payload import read_payload
from maxim.guards.settings import set_mode

MAXIM = [sys.executable, "-m", "maxim"]
PIPES = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)


@pytest.mark.parametrize("hook", ["paralysis", "panic"])
def test_garbage_and_bad_flags_pass(maxim, payload, hook):
    odd = dict.fromkeys(("cwd", "session_id", "tool_input", "tool_response"), 7)
    for given in (
        *(b"", b"\xff\xfe\x00", b"[]", b'{"a":', b"[" * 100_000, b"{}"),
        json.dumps({**odd, "tool_name": "Read"}).encode(),
        payload("", "Read", {"file_path": "a\0b"}, cwd="no\0where"),
    ):
        assert maxim("hook", hook, given=given)[:2] == (0, "")
    for options in (["--nope"], ["--format"], ["--format", "vim"], ["--nope", "--help"]):
        status, out, err = maxim("hook", hook, *options, given=b"{}")
        assert (status, out) == (0, "") and "--format claude|codex|kilo|json" in err
    status, out, err = maxim("hook", hook + "s")
    assert (status, out) == (0, "") and f'Did you mean "{hook}"?' in err


def test_input_past_the_limit_passes(before, maxim, payload, level_4, monkeypatch):
    given = payload("PreToolUse", "Write", {"content": "x" * 200_000})
    for limit, blocked in ((len(given), True), (len(given) - 1, False)):
        monkeypatch.setattr(constants, "HOOK_INPUT_BYTES", limit)
        status, out, _ = maxim("hook", "panic", given=given)
        assert (status, "deny" in out) == (0, blocked)


def test_a_held_lock_passes(before, after, guards, level_4, monkeypatch):
    monkeypatch.setattr(constants, "LOCK_TIMEOUT", 0.01)
    with locked(guards.folder / constants.LOCK_FILE):
        assert (before("Edit"), after("Read")) == ("", "")


def test_a_workspace_that_cannot_be_made_passes(after, project):
    (project / ".maxim").rmdir()
    (project / ".maxim").touch()
    assert [after("mcp__lab__sense_robot") for _ in range(5)] == [""] * 5


def test_input_that_is_never_closed(payload, level_4):
    with subprocess.Popen([*MAXIM, "hook", "panic"], **PIPES) as process:
        process.stdin.write(payload("PreToolUse", "Edit"))
        process.stdin.flush()
        assert process.wait(60) == 0 and b"deny" in process.stdout.read()


def test_input_that_never_comes(monkeypatch):
    monkeypatch.setattr(constants, "HOOK_INPUT_SECONDS", 0)
    ours, theirs = os.pipe()
    assert read_payload(ours) is None
    os.close(theirs)
    os.close(ours)


@pytest.mark.parametrize(
    "trouble",
    [
        lambda: os.closerange(0, 3),
        lambda: os.close(1),
        lambda: os.dup2(os.pipe()[1], 1),  # its other end closes at exec
        lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0)),
    ],
    ids=["no streams", "no stdout", "no reader", "no space"],
)
def test_broken_surroundings_pass(payload, level_4, guards, trouble):
    given = payload("PreToolUse", "Edit")
    command = [*MAXIM, "hook", "panic"]
    done = subprocess.run(command, input=given, capture_output=True, preexec_fn=trouble)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    assert guards.status().level == 4


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32-be", "cp1252"])
def test_a_payload_is_read_in_any_encoding(tmp_path, encoding):
    path = tmp_path / "payload"
    path.write_text('{"tool_name": "Read", "tool_response": "42 °C"}', encoding)
    with path.open("rb") as file:
        assert read_payload(file.fileno()).tool == "Read"


def test_a_hook_loads_nothing_heavy(payload, level_4):
    code = (
        "import sys\nfrom maxim.cli import main\nmain()\n"
        "heavy = {'typer', 'numpy', 'pydantic', 'logging', 'subprocess', 'dataclasses'}\n"
        "heavy.add('charset_normalizer')\n"
        "assert not heavy & set(sys.modules)"
    )
    for line in ("hook paralysis", "hook panic", "panic level"):
        command = [sys.executable, "-c", code, *line.split()]
        subprocess.run(command, input=payload("", "Read"), capture_output=True, check=True)


def test_20_concurrent_hooks_lose_no_update(payload, guards):
    set_mode("observe")
    # A loaded machine must not turn this into a test of the deadlines.
    code = (
        "from maxim.cli import main\nfrom maxim.guards import constants as c\n"
        "import hashlib, maxim.guards.hooks.answers\n"
        "c.LOCK_TIMEOUT = c.HOOK_INPUT_SECONDS = 120\nprint(flush=True)\nmain()"
    )
    with ExitStack() as stack:
        command = [sys.executable, "-c", code, "hook", "paralysis", "--format", "kilo"]
        hooks = [stack.enter_context(subprocess.Popen(command, **PIPES)) for _ in range(20)]
        for hook in hooks:
            hook.stdout.readline()
            hook.stdin.write(payload("PostToolUse", "Read"))
        for hook in hooks:
            hook.stdin.close()
        answers = [hook.stdout.read().split() for hook in hooks]
    assert sorted(int(words[2]) for words in answers if words) == list(range(5, 21))
    assert (guards.status().load, guards.status().revision) == (20, 20)
