from pathlib import Path

import pytest

BODY = """
component: {name: mine, tags: [old]}
entity:
  name: r
  modulators:
    arm:
      affordances:
        go: {self_effect: {hunger: 1}}
"""


def test_everything_listed_passes_check(cli):
    pytest.importorskip("pybullet")
    library = cli("list", "--json").json
    kinds = {each["name"]: "body" for each in library["bodies"]}
    kinds |= {each["name"]: "scenario" for each in library["scenarios"]}
    kinds |= {each["name"]: "board" for each in library["boards"]}
    kinds |= {each["name"]: "config" for each in library["configs"]}
    assert {"two_arm", "arm_damage", "hot_motor", "local"} <= set(kinds)
    assert set(kinds) <= set(cli("list").out.split())
    checked = cli("check", *kinds, "--json")
    assert (checked.status, checked.err) == (0, "")
    assert {each["file"]: each["kind"] for each in checked.json["files"]} == kinds


@pytest.mark.parametrize(("name", "cause"), [("empty.md", "is empty"), ("gone.md", "be read")])
def test_check_refuses_a_system_prompt_that_a_run_would(cli, name, cause):
    Path("empty.md").write_text("\n")
    Path("model.yaml").write_text(f"monthly_budget: 5\nsystem_prompt: {name}")
    ran = cli("check", "model.yaml")
    assert ran.status == 2 and "model.yaml:2: system_prompt: " in ran.err and cause in ran.err
    assert ran.err.count("system_prompt:") == 1


def test_check_goes_on_after_a_bad_file(cli, scenario):
    Path("typo.yaml").write_text("entitty: {name: r}")
    Path("other.yaml").write_text("zzz: 1")
    bad = scenario(events=[{"at": 1, "repair": "left_amr"}])
    files = [bad, "typo.yaml", "other.yaml", "arm_damag", ".", "two_arm"]
    ran = cli("check", *files)
    assert ran.status == 2
    causes = ["sim.yaml:5: events[0]", 'mean "entity"', "neither", 'mean "arm_damage"', "folder"]
    for cause, message in zip(causes, ran.err.splitlines(), strict=True):
        assert cause in message
    assert "1 of 6 files passed" in ran.out
    report = cli("check", *files, "--json").json
    assert report["passed"] is False
    assert [each["passed"] for each in report["files"]] == [False] * 5 + [True]


def test_check_lists_idle_keys_and_warnings(cli):
    Path("mine.yaml").write_bytes(f"# café{BODY}".encode("cp1252"))
    ran = cli("check", "mine.yaml")
    assert ran.status == 0
    assert "component.tags has no effect" in ran.out
    [file] = cli("check", "mine.yaml", "--json").json["files"]
    encoding, effect = file["warnings"]
    assert "Windows-1252" in encoding
    assert "hunger" in effect
    assert ran.err == f"warning: {encoding}\nwarning: {effect}\n"


def test_check_tries_the_backend(cli, scenario):
    ran = cli("check", scenario(backend_options={"gravity": 1}))
    assert ran.status == 2
    assert ran.err.startswith("error: sim.yaml:")
    assert "gravity" in ran.err


def test_tools_follow_the_settings(cli):
    line = ["tools", "two_arm", "--set", "left_arm.temperature=72", "--set", "right_gripper=0.5"]
    state = cli(*line, "--json").json
    assert state["integrity"]["left_arm"] == 0.15
    assert state["disabled"] == ["robot_grip_left", "robot_reach_left"]
    assert state["degraded"] == {"robot_grip_right": 0.5}
    offered = {tool["name"]: tool["description"] for tool in state["tools"]}
    assert "robot_reach_left" not in offered
    assert offered["robot_grip_right"].endswith("(feels strained)")
    assert "robot_reach_left left_arm is disabled" in cli(*line).words
    assert cli(*line, "--format", "anthropic").json == state["tools"]
    openai = cli(*line, "--format", "openai").json
    assert [tool["function"]["name"] for tool in openai] == list(offered)
    prompt = cli(*line, "--format", "prompt").out
    assert "- robot_grip_right(): Close the right gripper (feels strained)\n" in prompt
    assert cli(*line, "--format", "prompt", "--json").json["rendered"] == prompt.rstrip()


def test_a_value_out_of_range_is_unknown_with_a_warning(cli):
    ran = cli("tools", "two_arm", "--set", "left_arm.temperature=900", "--json")
    assert ran.json["vitals"]["left_arm.temperature"] == {"value": None, "stale": True}
    assert ran.err.startswith("warning: --set left_arm.temperature=900")


def test_an_integrity_is_never_rounded_into_the_band_above(cli):
    assert "left_arm 0.29 disabled" in cli("tools", "two_arm", "--set", "left_arm=0.299").words
