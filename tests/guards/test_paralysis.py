import os

import pytest

from maxim.guards import constants
from maxim.guards.guard import Guards
from maxim.guards.records import Call
from maxim.guards.settings import Settings


@pytest.fixture(params=["memory", "folder"])
def guards(request, tmp_path):
    if request.param == "folder":
        return Guards.in_folder(tmp_path)
    return Guards.in_process(Settings(), lambda: 0.0)


def use(guards, tool, session="s", summary=""):
    call = Call(tool, guards.settings.kind_of(tool), summary=summary)
    return guards.record(call, session, channel="hook")


def test_the_fifth_read_lists_all_five(guards):
    tools = ["Read", "Grep", "Glob", "WebFetch", "mcp__maxim__sense_robot"]
    *early, fifth = [use(guards, tool, summary="x\n\x1b[2Jy") for tool in tools]
    assert not any(verdict.advice for verdict in early)
    assert all(f"\n- {tool} x [2Jy\n" in fifth.text for tool in tools)
    assert "act, or report that you are blocked" in fifth.text
    assert not fifth.block
    assert [event["reads"] for event in fifth.events] == [5]


def test_sessions_count_apart_and_a_long_run_stays_short(guards):
    for _ in range(12):
        text = use(guards, "Read").text
    assert "12 read-only" in text
    assert "(2 earlier)" in text
    assert not use(guards, "Read", session="other").advice


@pytest.mark.parametrize("junk", ["{", "[]", '{"version": 1, "reads": "9", "calls": []}'])
def test_a_corrupt_count_starts_again(tmp_path, junk):
    use(guards := Guards.in_folder(tmp_path), "Read")
    next(tmp_path.glob("paralysis/*")).write_text(junk)
    assert [bool(use(guards, "Read").advice) for _ in range(5)] == [False] * 4 + [True]


def test_old_and_surplus_sessions_are_pruned(tmp_path, monkeypatch):
    use(guards := Guards.in_folder(tmp_path), "Read", "old")
    os.utime(old := next(tmp_path.glob("paralysis/*")), (0, 0))
    use(guards, "Read", "new")
    assert not old.exists()
    monkeypatch.setattr(constants, "SESSIONS_KEPT", 3)
    for session in "abcd":
        use(guards, "Read", session)
    assert len(list(tmp_path.glob("paralysis/*"))) == 3
