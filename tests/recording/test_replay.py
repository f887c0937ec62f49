import json
import re
import subprocess
import sys

import pytest
import yaml

import maxim
from maxim.backends.replay.recording import Recording
from maxim.draws import Draws
from maxim.runtime.factory import scenario_runner
from maxim.scenarios.scenario import load_scenario
from tests.rigs.bench import HEAT, LEFT, RELEASE, benches, rig, until
from tests.rigs.composed import Board, driving, value


class Trace(list):
    def observe(self, step):
        sensed = step.sensed
        arrays = step.percepts.offered, sensed.status, sensed.integrity, sensed.readings
        self.append([str(array[:, -1].tolist()) for array in arrays])


def replayed(path, worlds=1):
    scenario_runner(load_scenario(path), Draws(0, worlds)).run([trace := Trace()])
    return trace


def edit(out, **keys):
    path = out / "replay.yaml"
    path.write_text(yaml.safe_dump(yaml.safe_load(path.read_text()) | keys))
    return path


@pytest.fixture
def out(tmp_path):
    with driving(rig(), tmp_path / "out") as run:
        run.ticks()
        benches(run.runner)[0].values[HEAT] = 74
        run.ticks()
    return tmp_path / "out"


def test_a_replay_offers_the_same_tools_in_every_tick(tmp_path):
    tiring = {"reach_right": {"self_effect": {"stamina": -0.25}}}
    body = {
        "component": {"extends": "two_arm"},
        "entity": {
            "modulators": {
                "right_arm": {"affordances": tiring},
                # Only the rig's rule of failing closed disables this one when it is unknown.
                "left_gripper": {"sensors": {"grip_force": {"stale_health": 1}}},
                "right_gripper": {"sensors": {"grip_force": {"stale_health": 1}}},
            }
        },
    }
    events = [
        {"at": 1, "damage": "right_arm", "amount": 0.5},
        {"at": 2, "sensor": HEAT, "fault": "dropout", "for": 2},
        {"at": 5, "repair": "right_arm"},
    ]
    right = {"seconds": 0, "optional": ["right_gripper.grip_force"]}
    data, live = rig(right=right, body=body, events=events), Trace()
    with driving(data, tmp_path, [live]) as run:
        left, right = benches(run.runner)
        run.ticks(6)
        assert run.call("robot_reach_right") == ("done", "")
        for heat, gone in [(70, True), (68.5, True), (67, False), (999, True), (25, False)]:
            left.values[HEAT] = heat  # 68.5 is within the margin
            assert (LEFT in run.summary()["disabled"]) == gone
        for change in (
            lambda: left.values.update({"left_gripper.grip_force": float("nan")}),
            lambda: right.values.pop("right_gripper.grip_force"),
            lambda: right.faults.update(right_arm="over-current"),
            right.faults.clear,
            run.runner.supervisor.stop,
            run.clear,
            lambda: left.fails.add("read"),
            left.fails.clear,
        ):
            change()
            run.ticks()
    assert len({offered for offered, *_ in live}) >= 5
    assert replayed(tmp_path / "replay.yaml") == live == replayed(tmp_path / "replay.yaml", 3)
    recorded = (tmp_path / "readings.jsonl").read_text()
    assert "left bench cannot read" in recorded


def test_a_board_that_stalls_grows_too_old_in_the_same_tick(tmp_path):
    pytest.importorskip("serial")
    with Board("temp=30") as board:
        data, live = rig({"hands_over": [HEAT]}), Trace()
        channels = {"temp": {"vital": HEAT, "max_age": 0.1}}
        data["devices"].append({"kind": "serial", "port": board.port, "channels": channels})
        with driving(data, tmp_path, [live]) as run:
            for line, seen in [("temp=31", 31), ("", None), ("temp=32", 32)]:
                board.line = line
                until(lambda seen=seen: value(run, HEAT) == seen)
    assert replayed(tmp_path / "replay.yaml") == live


def test_the_proposed_expectations_hold_until_the_thresholds_change(out):
    path = out / "replay.yaml"
    assert maxim.run(path).passed
    path.write_text(path.read_text().replace("# - ", "- "))
    result = maxim.run(path)
    assert (result.passed, len(result.expectations)) == (True, 2)
    assert not maxim.run(edit(out, thresholds={"disable": 0.01})).passed


def test_an_agent_meets_the_gate(out):
    last = max(frame.tick for frame in Recording(out / "readings.jsonl").frames() if not frame.stop)
    calls = [
        {"at": at, "tool": tool} for at, tool in [(0, LEFT), (last - 1, RELEASE), (last, LEFT)]
    ]
    expect = [
        {"calls": [LEFT, RELEASE], "outcome": "done", "count": 2},
        {"at": last, "calls": LEFT, "reason": "disabled", "count": 1},
    ]
    assert maxim.run(edit(out, agent={"kind": "scripted", "calls": calls}, expect=expect)).passed


def test_a_torn_last_line_is_a_tick_with_nothing_known(out, caplog):
    whole, path = replayed(out / "replay.yaml"), out / "readings.jsonl"
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes()[:-30].replace(b"\n", b"\r\n"))
    torn = replayed(out / "replay.yaml")
    assert torn[:-1] == whole[:-1]
    assert torn[-1][3].count("nan") == 4
    assert "the last line is cut short" in caplog.text


def test_a_last_line_cut_at_any_byte_is_torn_and_a_whole_wrong_one_is_damage(out):
    path = out / "readings.jsonl"
    header, line = path.read_text().splitlines()[:2]
    for cut in range(1, len(line)):
        path.write_text(f"{header}\n{line[:cut]}" + ["", "\n", "\0\0"][cut % 3])
        assert [frame.values for frame in Recording(path).frames()] == [[None] * 4]
    path.write_text(f"{header}\n{line},\n")
    with pytest.raises(maxim.MaximError, match="damaged"):
        list(Recording(path).frames())


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"version":1', '"version":3', "readings.jsonl:1: format version 3, and this Maxim reads"),
        ("maxim-readings", "maxim-events", "not a recording"),
        ('{"tick":1,', '{"tick":1', "readings.jsonl:3: the recording is damaged"),
        ('{"tick":1,', '{"tick":2,', "expected tick 1, not 2"),
        ('"values":[', '"values":[null,', "expected 4 values, not 5"),
        ("[25.0,", "[NaN,", "readings.jsonl:2: the recording is damaged: values"),
        (HEAT, "left_arm.heat", "was recorded on the body two_arm: no vital"),
    ],
)
def test_a_damaged_recording_is_refused_before_the_run(out, old, new, words):
    path = out / "readings.jsonl"
    path.write_text(path.read_text().replace(old, new, 1))
    with pytest.raises(maxim.MaximError, match=re.escape(words)):
        scenario_runner(load_scenario(out / "replay.yaml"), Draws(0))


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"ticks": 10**6}, "ticks: the recording has"),
        ({"dt": 0.1}, 'Write "dt: 0.005"'),
        ({"backend_options": {"recording": "gone"}}, "gone: cannot be read"),
    ],
)
def test_a_scenario_that_does_not_fit_its_recording_is_refused(out, keys, words):
    with pytest.raises(maxim.MaximError, match=re.escape(words)):
        maxim.run(edit(out, **keys))


def test_a_killed_run_leaves_a_scenario_that_passes(tmp_path):
    (tmp_path / "mine.yaml").write_text("component: {extends: two_arm}")
    (tmp_path / "rig.yaml").write_text(yaml.safe_dump(rig(body="mine.yaml")))
    path = tmp_path / "out/readings.jsonl"
    command = ["-m", "tests.rigs.bench", "sense", tmp_path / "rig.yaml", "--out", path.parent]
    root = maxim.library.library_root()
    with subprocess.Popen([sys.executable, *command], cwd=root, stdin=subprocess.DEVNULL) as run:
        try:
            until(lambda: path.exists() and path.read_text().count("\n") > 20)
        finally:
            run.kill()
    assert "body: ../mine.yaml" in (tmp_path / "out/replay.yaml").read_text()
    result = maxim.run(tmp_path / "out/replay.yaml")
    assert result.passed
    assert json.loads(path.read_text().splitlines()[-1])["tick"] - result.ticks in (-1, 0)


def test_the_recording_holds_the_thresholds_of_the_rig_file(tmp_path):
    live = Trace()
    with driving(rig(thresholds={"disable": 0.55}), tmp_path, [live]) as run:
        benches(run.runner)[0].values[HEAT] = 65
        assert LEFT in run.summary()["disabled"]
    assert replayed(tmp_path / "replay.yaml") == live
