import json
import subprocess
import sys

import pytest

from maxim.guards.hooks.installation import installed_hooks

EVENTS = ["PreToolUse", "PostToolUse", "PostToolUseFailure", "UserPromptSubmit"]


@pytest.fixture
def file(project):
    (project / ".claude").mkdir()
    return project / ".claude/settings.json"


def test_it_keeps_what_is_there_and_can_be_repeated(maxim, file):
    theirs = {"matcher": "Bash", "hooks": [{"type": "command", "command": "lint é"}]}
    own = {"hooks": [{"type": "command", "command": "uv run maxim hook paralysis"}]}
    hooks = {"PreToolUse": [theirs], "PostToolUse": [own], "Stop": [theirs]}
    file.write_text(json.dumps({"model": "x", "hooks": hooks}), encoding="utf-8-sig")
    assert maxim("hook", "install", "claude")[0] == 0
    written = json.loads(first := file.read_bytes())
    assert written["model"] == "x" and set(written["hooks"]) == {*EVENTS, "Stop"}
    assert written["hooks"]["PreToolUse"][:-1] == written["hooks"]["Stop"] == [theirs]
    assert written["hooks"]["PostToolUse"] == [own]
    assert "already" in maxim("hook", "install", "claude")[1]
    assert file.read_bytes() == first


@pytest.mark.parametrize(
    "text", ["{,}", "[]", '{"hooks": []}', '{"hooks": {"PreToolUse": {}}}', '{"a": 1, "a": 2}']
)
def test_a_file_it_cannot_follow_is_refused_and_kept(maxim, file, project, text):
    file.write_text(text)
    status, _, err = maxim("hook", "install", "claude")
    assert (status, file.read_text()) == (2, text) and "settings.json" in err
    assert installed_hooks(project)[0].problems


def test_the_command_needs_no_path_and_is_mended_after_a_move(
    maxim, file, project, tmp_path, payload, level_4, monkeypatch
):
    (link := tmp_path / "Jo's env").symlink_to(sys.prefix)
    with monkeypatch.context() as moved:
        moved.setattr(sys, "executable", str(link / "bin/python"))
        maxim("hook", "install", "claude")
    command = json.loads(file.read_text())["hooks"]["PreToolUse"][0]["hooks"][0]["command"]
    given = payload("PreToolUse", "Edit")
    done = subprocess.run(command, shell=True, env={"PATH": ""}, input=given, capture_output=True)
    assert b'"deny"' in done.stdout
    link.unlink()
    assert len(installed_hooks(project)[0].problems) == 4
    maxim("hook", "install", "claude")
    assert installed_hooks(project / "deep")[0] == ("claude", file, EVENTS, [], [])
    assert file.read_text().count("hook panic") == 1


def test_codex_gets_only_its_own_events_and_kilo_gets_text(maxim, project):
    status, out, _ = maxim("hook", "install", "kilo")
    assert status == 0 and "hook panic --format kilo" in out and "panic watch --detach" in out
    assert [path.name for path in project.iterdir()] == [".maxim"]
    maxim("hook", "install", "codex")
    hooks = json.loads((project / ".codex/hooks.json").read_text())["hooks"]
    assert list(hooks) == ["PreToolUse", "PostToolUse", "UserPromptSubmit"]
    assert 'Did you mean "claude"?' in maxim("hook", "install", "cluade")[2]
