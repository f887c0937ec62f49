import re

import pytest

import maxim
from maxim.scenarios.scenario import load_scenario

HEAD = "body: two_arm\nticks: 10\n"
EVENT, EXPECT = HEAD + "events:\n  - ", HEAD + "expect:\n  - "
CALL = HEAD + "agent: {kind: scripted, calls: [\n  "
ROCK = "body: {entity: {name: rock, modulators: {moss: {}}}}\nticks: 10\n"


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ("", 1, "is empty"),
        ("body: two_arm", 1, '"ticks" is missing'),
        ("entity: {name: x}", 1, "a body, not a scenario"),
        ("ticks: 1\nbody: two_amr", 2, 'Did you mean "two_arm"'),
        (HEAD + "evnets: []", 3, 'Did you mean "events"'),
        (HEAD + "ticks: 20", 3, "ticks"),
        (HEAD + "version: 2", 3, "Upgrade"),
        (HEAD + "dt: 0", 3, "above 0"),
        (HEAD + "seed: -1", 3, "at least 0"),
        (HEAD + "backend: bulet", 3, 'Did you mean "bullet"'),
        (HEAD + "agent: randon", 3, 'Did you mean "random"'),
        (HEAD + "agent: {kind: python}", 3, '"factory" and "decide"'),
        (HEAD + "worlds: 1000000000", 3, "Run at most"),
        (HEAD + f"worlds: 5000000\nevents: [{'{at: 1, repair: robot},' * 11}]", 3, "11 events"),
        (EVENT + "{at: 1, damage: left_amr, amount: 1}", 4, r'events\[0\].damage: .*"left_arm"\?'),
        (EVENT + "{at: 1, damge: left_arm, amount: 1}", 4, 'Did you mean "damage"'),
        (EVENT + "{at: 1, damage: left_arm, amuont: 1}", 4, 'Did you mean "amount"'),
        (EVENT + "at: 1\n    damage: left_arm\n    amount: -1", 6, 'negative.*"repair"'),
        (EVENT + "{at: 1, damage: left_arm, amount: .nan}", 4, "finite"),
        (EVENT + "{at: 1, damage: left_arm, amount: NaN}", 4, "finite"),
        (EVENT + "{at: 1, damage: left_arm, amount: 0,4}", 4, "decimal comma"),
        (EVENT + "{at: 1, damage: left_arm, amount: [0, 1]}", 4, "min: 0.1"),
        (EVENT + "{at: 1, damage: left_arm, amount: {min: 1, max: 0}}", 4, "above max"),
        (EVENT + "{at: 1, damage: stamina, amount: 1}", 4, "no health to lose"),
        (EVENT + "{at: 8, damage: left_arm, amount: 1, over: 3}", 4, "over: tick 10 is past"),
        (EVENT + "{at: 10, repair: left_arm}", 4, 'past the last tick, 9.*raise "ticks" to 11'),
        (EVENT + "{at: -1, repair: left_arm}", 4, "at least 0"),
        (EVENT + "{at: 1.5, repair: left_arm}", 4, "whole number"),
        (EVENT + "{repair: left_arm}", 4, 'one of "at"'),
        (EVENT + "{at: 1}", 4, "does nothing"),
        (EVENT + "repair", 4, "expected an event"),
        (EVENT + "{at: 1, repair: left_arm, set: left_arm}", 4, "Split it"),
        (EVENT + "{at: 1, repair: left_arm, after: 1}", 4, 'goes with "when"'),
        (EVENT + "{at: 1, set: left_arm, value: 72}", 4, "such as left_arm.temperature"),
        (EVENT + "{at: 1, set: left_arm.temp, value: 72}", 4, '"left_arm.temperature"'),
        (EVENT + "{at: 1, sensor: stamina, fault: stuk}", 4, 'Did you mean "stuck"'),
        (EVENT + "{at: 1, sensor: stamina, fault: noise}", 4, 'needs an "amount"'),
        (EVENT + "{when: stamnia < 1, repair: robot}", 4, 'Did you mean "stamina"'),
        (EVENT + "{when: tired, repair: robot}", 4, "expected a test"),
        (ROCK + "events: [{at: 1, sensor: moss, fault: dropout}]", 3, "no sensor to go wrong"),
        (ROCK + "expect: [{calls: moss, count: 0}]", 3, 'no tool uses "moss"'),
        (EXPECT + "{disabled: [reach_left]}", 4, 'Did you mean "robot_reach_left"'),
        (EXPECT + "{calls: reach_left}", 4, 'Did you mean "robot_reach_left"'),
        (EXPECT + "{disabled: []}", 4, "expect one thing"),
        (EXPECT + "{to: 10, healthy: wait}", 4, "past the last tick"),
        (EXPECT + "{from: 5, to: 2, healthy: wait}", 4, "comes before"),
        (EXPECT + "{healthy: wait, count: 1}", 4, "does not go with"),
        (EXPECT + "{field: stamina}", 4, '"min", "max"'),
        (EXPECT + "{calls: wait, outcome: faild}", 4, 'Did you mean "failed"'),
        (CALL + "{at: 1, tool: wiat}]}", 4, 'Did you mean "wait"'),
        (CALL + "{at: 10, tool: wait}]}", 4, "past the last tick"),
        (CALL + "{at: 1, tool: wait},\n  {at: 1, tool: wait}]}", 5, "also at tick 1"),
        (CALL + "{at: 0, every: 3, tool: wait},\n  {at: 2, every: 2, tool: wait}]}", 5, "tick 6"),
    ],
)
def test_bad_input_gets_the_file_the_line_and_the_cause(tmp_path, text, line, message):
    path = tmp_path / "s.yaml"
    path.write_text(text)
    with pytest.raises(maxim.MaximError, match=f"^{re.escape(str(path))}:{line}: .*{message}"):
        load_scenario(path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (EVENT + "{at: 1, damage: left_arm, amount: 1, type: blnt}", 'Did you mean "blunt"'),
        (EVENT + "{at: 1, set: left_arm.temperature, value: 900}", "count as unknown"),
        (EXPECT + "{calls: wait, reason: disabeld, count: 0}", 'Did you mean "disabled"'),
        (CALL + "{at: 1, tool: robot_reach_left, args: {height: 2}}]}", "will be refused"),
    ],
)
def test_what_is_valid_but_probably_a_slip_is_a_warning(tmp_path, text, message):
    (tmp_path / "s.yaml").write_text(text)
    (warning,) = load_scenario(tmp_path / "s.yaml").warnings
    assert re.search(f"s.yaml:4: .*{message}", warning)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_from_windows_with_a_body_beside_it_loads(tmp_path, encoding):
    body = "entity: {name: lamp, modulators: {bulb: {sensors: {wire: {range: [0, 1]}}}}}"
    (tmp_path / "lamp.yaml").write_text(body)
    text = "description: Café\nbody: lamp.yaml\nticks: 1\nevents:\n"
    text += "  - {at: 0, damage: bulb, amount: 25e-2}\n"
    (tmp_path / "s.yaml").write_text(text, encoding=encoding, newline="\r\n")
    assert maxim.run(tmp_path / "s.yaml").integrity == {"bulb": 0.75}


def test_a_cycle_in_the_body_is_reported_in_the_bodys_file(tmp_path):
    for name, other in ("ab", "ba"):
        (tmp_path / f"{name}.yaml").write_text(f"component: {{extends: {other}}}")
    (tmp_path / "s.yaml").write_text("body: a\nticks: 1")
    with pytest.raises(maxim.MaximError, match=r"[ab].yaml:1: .*extends"):
        load_scenario(tmp_path / "s.yaml")


@pytest.mark.parametrize("reason", ["stalled", "fault", "slipped", "dropped", "stopped"])
def test_a_reason_that_our_own_backends_give_is_not_taken_for_a_slip(reason):
    expect = [{"calls": "wait", "reason": reason, "count": 0}]
    assert not load_scenario({"body": "two_arm", "ticks": 1, "expect": expect}).warnings
