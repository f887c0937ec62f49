"""What a rig's readings do to its tools, and how a run ends."""

import json
import math

import pytest

from maxim.api.outputs import record
from tests.rigs.bench import HEAT, LEFT, RELEASE, RIGHT, Running, rig, running, until


def changed(modulator, **keys):
    entity = {"modulators": {modulator: keys}}
    return {"component": {"name": "changed", "extends": "two_arm"}, "entity": entity}


# Its temperature barely counts, so integrity alone would never disable it.
MILD = changed("left_arm", sensors={"temperature": {"critical": False, "weight": 0.1}})


@pytest.mark.parametrize(("value", "why"), [(None, "too old"), (math.nan, "nan"), (900, "900")])
def test_an_unknown_vital_disables_its_part_and_its_recovery_tools(value, why):
    with running(rig(body=MILD)) as run:
        run.start(LEFT)
        run.left.values.pop(HEAT) if value is None else run.left.values.update({HEAT: value})
        assert run.ending() == (LEFT, "cancelled", "unknown_reading")
        assert run.call(LEFT) == run.call(RELEASE) == ("refused", "unknown_reading")
        summary = run.summary()
    assert summary["vitals"][HEAT]["value"] is None and why in summary["vitals"][HEAT]["why"]
    assert summary["reasons"] == {"left_arm": "unknown: temperature"}
    assert "park left_arm left_gripper" in run.left.told
    assert run.runner.supervisor.notes == ["left_arm is left holding."] and not run.right.powered


def test_an_optional_vital_may_be_unknown():
    with running(rig({"optional": [HEAT]}, body=MILD)) as run:
        del run.left.values[HEAT]
        summary = run.summary()
    assert summary["vitals"][HEAT]["stale"] and summary["disabled"] == []


def test_a_raising_integrity_function_disables_its_part(tmp_path, monkeypatch):
    (tmp_path / "fragile.py").write_text("def f(h):\n    return 1 / int(h['temperature'])\n")
    monkeypatch.chdir(tmp_path)
    with running(rig(body=changed("left_arm", integrity="fragile:f"))) as run:
        run.start(LEFT)
        run.left.values[HEAT] = 56
        assert run.ending() == (LEFT, "cancelled", "integrity_error")
        assert run.call(LEFT) == run.call(RELEASE) == ("refused", "integrity_error")
        assert "raised ZeroDivisionError" in run.summary()["reasons"]["left_arm"]
        run.left.values[HEAT] = 25
        assert run.summary()["disabled"] == []


def test_a_latched_fault_refuses_recovery_and_is_not_parked():
    with running() as run:
        run.start(LEFT)
        run.left.faults = {"left_arm": "over-current"}
        assert run.ending() == (LEFT, "cancelled", "latched_fault")
        assert run.call(RELEASE) == ("refused", "latched_fault")
    assert run.runner.supervisor.notes == ["left_arm is left holding."]


@pytest.mark.parametrize(("kind", "parked"), [("tracking", False), ("heat", True)])
def test_a_hot_arm_is_parked_and_a_jammed_one_is_not(kind, parked):
    body = changed("left_arm", sensors={"temperature": {"source": kind}})
    with running(rig(body=body)) as run:
        run.left.values[HEAT] = 74
        run.ticks()
    assert run.left.powered != parked


def test_a_part_comes_back_only_past_the_margin():
    with running() as run:
        for celsius, disabled in [(68.9, False), (69.1, True), (68.1, True), (67.9, False)]:
            run.left.values[HEAT] = celsius
            assert (LEFT in run.summary()["disabled"]) == disabled, celsius


@pytest.mark.parametrize("verb", ["read", "write", "start"])
def test_a_failing_device_leaves_the_others_alone(verb):
    with running() as run:
        run.start(RIGHT)
        run.left.fails.add(verb)
        if verb == "start":
            assert run.call(LEFT) == ("failed", "device_error") and not run.left.running
        else:
            assert f"cannot {verb}" in run.summary()["vitals"][HEAT]["why"]
            assert run.call(LEFT) == ("refused", "unknown_reading")
        run.left.fails.clear()
        assert run.summary()["disabled"] == []
        assert RIGHT in run.right.running and not run.latch.reason


def test_a_reflex_fires_once_and_never_after_a_stop_or_lost_readings():
    with running(rig({"seconds": 0}, auto_recover=[RELEASE])) as run:
        for celsius in (74, 25, math.nan, 74, 25):
            run.left.values[HEAT] = celsius
            run.ticks()
        run.runner.supervisor.stop()
        run.left.values[HEAT] = 74
        run.clear()
    assert run.left.started == [RELEASE]


def test_a_reflex_does_not_move_a_jammed_part():
    body = changed("left_arm", sensors={"temperature": {"source": "tracking"}})
    with running(rig(body=body, auto_recover=[RELEASE])) as run:
        run.left.values[HEAT] = 74
        assert LEFT in run.summary()["disabled"]
    assert run.left.started == []


def test_a_reflex_is_not_armed_again_by_its_own_motion():
    with running(rig(auto_recover=[RELEASE])) as run:
        for celsius in (74, 25, 74):
            run.left.values[HEAT] = celsius
            run.ticks()
        command, _ = run.left.running[RELEASE]
        run.left.running[RELEASE] = command, 0
        assert run.ending()[:2] == (RELEASE, "done")
        run.ticks()
    assert run.left.started == [RELEASE]


def test_an_overlay_only_lowers_health():
    events = [
        {"at": 0, "set": HEAT, "value": 25},
        {"at": 0, "repair": "left_arm"},
        {"at": 0, "set": "right_arm.temperature", "value": 65},
    ]
    overlay = {"body": "two_arm", "ticks": 1000, "events": events}
    with running(overlay=overlay, before=lambda run: run.left.values.update({HEAT: 74})) as run:
        summary = run.summary()
    assert (summary["integrity"]["left_arm"], summary["integrity"]["right_arm"]) == (0.05, 0.5)
    assert summary["vitals"]["right_arm.temperature"]["value"] == 25
    assert run.right.started == []  # a scenario that names no agent gets none


def test_a_scenario_keeps_its_times_and_loses_no_call_to_the_operator():
    overlay = {
        "body": "two_arm",
        "ticks": 10,
        "dt": 0.02,
        "agent": {"kind": "scripted", "calls": [{"at": 0, "tool": LEFT}]},
        "events": [{"at": 5, "set": "left_arm", "value": 0.1}],
        "expect": [
            {"to": 4, "healthy": [LEFT]},
            {"from": 5, "disabled": [LEFT]},
            {"calls": [LEFT], "outcome": "cancelled", "reason": "disabled", "count": 1},
        ],
    }
    with running(overlay=overlay, before=lambda run: run.runner.requests.call(RIGHT)) as run:
        until(lambda: run.result)
    assert run.result.passed and run.result.ticks == 40 and run.right.started == [RIGHT]


def test_the_log_keeps_stops_faults_and_changes_but_samples_noise(tmp_path):
    run = Running(rig(), None, activate=True)
    runner = run.runner

    class Plot:
        def observe(self, step):
            run.left.values[HEAT] = (74 if step.tick == 20 else 60) + step.tick / 1000
            run.right.faults = {"right_arm": "<b>burnt</b>"} if 40 <= step.tick < 50 else {}
            cues = {
                60: runner.supervisor.stop,
                65: runner.clear,
                99: runner.supervisor.stop,
                100: runner.finish,
            }
            cues.get(step.tick, lambda: None)()

    runner.observers.append(Plot())
    with record(runner, tmp_path) as recorder:
        recorder.finish(runner.run(recorders=[recorder]))
    header, *lines = map(json.loads, (tmp_path / "events.jsonl").read_text().splitlines())
    assert header["ticks"] is None and header["activated"]
    alarms = [line["event"] for line in lines if line["event"].startswith(("STOP", "FAULT"))]
    assert alarms == ["FAULT", "FAULT_CLEARED", "STOP", "STOP_CLEARED", "STOP"]
    states = {line["tick"]: line for line in lines if line["event"] == "STATE"}
    assert states[21]["vitals"][HEAT]["value"] == 74.02
    assert len(states) <= 10 + lines[-1]["time"] / 0.5
    offers = {line["tick"]: line["changed"] for line in lines if line["event"] == "OFFER"}
    assert offers[61][LEFT] == {"status": "stopped", "description": None}
    page = (tmp_path / "report.html").read_text()
    for words in ("Stopped <span>the operator", "&lt;b&gt;burnt", "stop cleared", "Left powered"):
        assert words in page


def test_an_agent_starts_nothing_while_a_piped_order_waits_for_rest():
    calls = [{"at": 5, "tool": RIGHT}]
    data = rig(agent={"kind": "scripted", "calls": calls})

    def queue(run):
        run.runner.requests.call(LEFT)
        run.runner.finish(patient=True)

    with running(data, before=queue) as run:
        run.ticks(10)
        assert (run.left.started, run.right.started) == ([LEFT], [])
