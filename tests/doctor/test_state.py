"""The model's settings, the budget, the guards and the hooks."""

import json
import os
import select
import shutil
import socket
import sqlite3
from contextlib import closing
from fractions import Fraction
from pathlib import Path

import pytest

from maxim.guards.constants import STATE_FILE
from maxim.guards.guard import Guards
from maxim.guards.hooks.installation import install
from maxim.guards.records import Call
from maxim.guards.settings import set_mode
from maxim.reasoning.budget import SpendLedger

KEY = "sk-test-0123456789abcdef"


@pytest.fixture
def config():
    with socket.create_server(("127.0.0.1", 0)) as provider:

        def write(**keys):
            url = f"http://127.0.0.1:{provider.getsockname()[1]}"
            Path("c.json").write_text(json.dumps({"base_url": url, "api_key_env": "K", **keys}))
            return "--config", "c.json"

        yield write
        assert not select.select([provider], [], [], 0)[0], "the provider was contacted"


@pytest.mark.parametrize(("key", "status"), [("", "warn"), (KEY, "pass"), (f"{KEY} x", "fail")])
def test_a_credential_is_looked_for_and_never_shown(checks, config, monkeypatch, key, status):
    monkeypatch.setenv("K", key)
    found = checks(*config())
    assert found["credential"]["status"] == status
    assert KEY not in str(found)


@pytest.mark.parametrize("key", ["api_key", "api_key_env"])
def test_bad_settings_fail_once_without_showing_a_pasted_key(checks, config, key):
    found = checks(*config(**{key: KEY}))
    assert [name for name in found if found[name]["status"] == "fail"] == ["configuration"]
    assert found["configuration"]["remediation"].endswith("/work/c.json")
    assert "not checked" in found["budget"]["detail"]
    assert KEY not in str(found)


def test_an_empty_prompt_fails_and_its_name_stays_text(doctor, config):
    Path("\x1b[2J.md").touch()
    ran = doctor(*config(system_prompt="\x1b[2J.md"))
    assert ran.status == 1
    assert "fail system_prompt" in ran.words
    assert "\x1b" not in ran.out


@pytest.mark.parametrize(
    ("spent", "status", "rung"),
    [(74, "pass", "normal"), (75, "warn", "warn_75"), (100, "fail", "hard_stop_100")],
)
def test_the_budget_names_its_rung(checks, config, spent, status, rung):
    SpendLedger().add(Fraction(spent))
    found = checks(*config(monthly_budget=100))["budget"]
    assert found["status"] == status
    assert f"rung={rung}: ${spent}.00 of $100.00" in found["detail"]


def test_a_ledger_that_a_killed_writer_left_is_not_mended(checks, config, tmp_path):
    SpendLedger(live := tmp_path / "spend.sqlite").add(Fraction(1))
    with closing(sqlite3.connect(live, isolation_level=None)) as db:
        db.executescript(
            "PRAGMA cache_size = 1; BEGIN; INSERT INTO spend VALUES ('x', zeroblob(99999))"
        )
        for file in tmp_path.glob("spend.sqlite*"):
            shutil.copy(file, tmp_path / "state")
    assert "cut short" in checks(*config())["budget"]["detail"]


def test_the_guards_level_state_and_settings(checks, tmp_path):
    settings = set_mode("advisory")
    assert "mode=advisory level=0" in checks()["guards"]["detail"]
    guards = Guards.in_folder()
    for step in range(20):
        guards.record(Call("Read", "read", "ab"[step % 2], False), channel="hook")
    found = checks()["guards"]
    assert found["status"] == "warn"
    assert found["remediation"].endswith("maxim panic orient")
    (tmp_path / "state" / STATE_FILE).write_text("{")
    assert "corrupt" in checks()["guards"]["detail"]
    settings.write_text('{"mode": "advisry"}')
    assert checks()["guards"]["status"] == "fail"


def test_a_hook_that_has_moved_fails_until_the_remediation_is_pasted(checks, paste):
    install("claude", Path())
    file = Path(".claude/settings.json")
    settings = json.loads(file.read_text())
    del settings["hooks"]["PostToolUse"]
    file.write_text(json.dumps(settings))
    Path("below").mkdir()
    os.chdir("below")
    assert checks()["hooks"]["status"] == "warn"
    settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"] = "/gone/maxim hook panic"
    (".." / file).write_text(json.dumps(settings))
    found = checks()["hooks"]
    assert found["status"] == "fail"
    paste(found["remediation"])
    assert "claude has all 4" in checks()["hooks"]["detail"]
