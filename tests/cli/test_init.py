"""`maxim init`, and that all in its folder works."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
import yaml

import maxim


def contents(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


@pytest.fixture
def started(cli, monkeypatch):
    ran = cli("init", "my robot", "--json")
    assert ran.status == 0, ran.err
    monkeypatch.chdir(ran.json["folder"])
    yield ran.json
    if "my robot" in str(getattr(sys.modules.get("agent"), "__file__", "")):
        del sys.modules["agent"]


def test_the_commands_that_it_prints_work(cli, started):
    assert sorted(started["files"]) == sorted(contents("."))
    *ours, tests = map(shlex.split, started["next"])
    for _, *arguments in ours:
        ran = cli(*arguments)
        assert (ran.status, ran.err) == (0, ""), ran.out
    done = subprocess.run([sys.executable, "-m", *tests], capture_output=True, text=True)
    assert "4 passed" in done.stdout, done.stdout


def test_the_experiment_fails_once_the_agent_cannot_learn(started):
    agent = Path("agent.py")
    agent.write_text(agent.read_text().replace("LEARNING_RATE = 0.5", "LEARNING_RATE = 0"))
    result = maxim.experiment("sims/avoidance.yaml", allow_code=True, seeds=4, junit="out.xml")
    assert not result.passed
    said = Path("out.xml").read_text()
    assert "not shown to turn the agent from left_arm" in said and "seems not to learn" in said


def test_each_file_meets_the_schema_that_it_names(started):
    files = [Path(name) for name in started["files"] if name.endswith(".yaml")]
    assert len(files) == 4
    for path in files:
        named = re.match(r"# yaml-language-server: \$schema=(\S+)", text := path.read_text())
        schema = json.loads((path.parent / named[1]).read_text())
        jsonschema.validate(yaml.safe_load(text), schema)


def test_the_rig_feels_the_scripted_board(cli, spawn, started):
    pytest.importorskip("serial")
    [command] = re.findall(r"maxim (board --link \S+)", Path("rig.yaml").read_text())
    assert "board.port" in spawn(*command.split()).stdout.readline()
    for _ in range(30):  # until the board's first lines have come
        vitals = cli("sense", "rig.yaml", "--seconds", "0.4", "--json").json["vitals"]
        if not any(vital["stale"] for vital in vitals.values()):
            break
    assert vitals["left_arm.temperature"]["value"] >= 25 and vitals["battery.voltage"]["value"] > 11


def test_it_overwrites_nothing(cli):
    Path("rig.yaml").write_text("mine")
    ran = cli("init")
    assert ran.status == 2 and "rig.yaml would be overwritten" in ran.err
    assert contents(".") == {"rig.yaml": b"mine"}


def test_a_failure_leaves_no_half_of_it(cli):
    Path("schemas").write_text("a file, where it needs a folder")
    assert cli("init").status == 2
    assert list(contents(".")) == ["schemas"]


def test_it_leaves_a_project_its_own_pytest_settings(cli):
    Path("[b]x").mkdir()
    Path("[b]x/pyproject.toml").write_text("")
    ran = cli("init", "[b]x")
    assert "cd '[b]x'" in ran.out and "pytest --maxim-scenarios=sims --maxim-allow-code" in ran.out
    assert "pytest.ini" not in contents("[b]x")
