"""The edges of load, bursts and `orient`, in the engine's exact time and read from its log."""

import json

import pytest

import maxim
from maxim.api import outputs

LEFT, RIGHT = "robot_reach_left", "robot_reach_right"
HAMMERING = dict.fromkeys(range(12), LEFT)


@pytest.fixture
def logged(tmp_path, monkeypatch):
    """Makes the call planned for each tick, with a broken left arm. Gives the events by tick."""
    # Drawing a page that nobody reads would take most of the time.
    monkeypatch.setattr(outputs, "write_report", lambda folder: None)

    def run(plan, event, dt, **guards):
        calls = map(plan.get, range(ticks := max(plan) + 2))
        scenario = {"body": "two_arm", "ticks": ticks, "dt": dt, "guards": guards}
        scenario["events"] = [{"at": 0, "set": "left_arm", "value": 0}]
        maxim.run(scenario, agent=lambda seed: lambda percept: next(calls), out=tmp_path)
        lines = map(json.loads, (tmp_path / "events.jsonl").read_text().splitlines())
        return {line["tick"]: line for line in lines if line["event"] == event}

    return run


def deltas(lines, name):
    found = ((tick, each) for tick, line in lines.items() for each in line["triggers"])
    return {tick: each["delta"] for tick, each in found if each["name"] == name}


def test_load_edges(logged):
    lines = logged(dict.fromkeys(range(111), RIGHT) | {111: "orient"}, "FRESHNESS", 0.1)
    assert [(line["load"], line["freshness"], line["depth"]) for line in lines.values()][1:] == [
        (30, "degraded", 0),
        (60, "stale", 1),
        (85, "stale", 2),
        (110, "stale", 3),
        (0, "fresh", 0),
    ]


def test_a_burst_needs_the_last_three_calls_to_fail(logged):
    plan = dict.fromkeys(range(8), LEFT) | {4: RIGHT}
    assert deltas(logged(plan, "PANIC", 1, mode="observe"), "retry_burst") == {2: 15, 3: 15, 7: 15}


def test_an_orient_within_two_minutes_gives_less_and_the_third_nothing(logged):
    plan = HAMMERING | dict.fromkeys((12, 132, 252, 373), "orient")
    lines = logged(plan, "PANIC", 1, mode="observe")
    assert max(line["score"] for line in lines.values()) == 100
    lowered = {tick: delta for tick, delta in deltas(lines, "orient").items() if delta}
    assert lowered == {12: -40, 132: -15, 373: -40}


@pytest.mark.parametrize(
    ("orients", "first_rise"),
    [((12,), 57), ((12, 40), 85), ((12, 40, 70), 85)],
    ids=["one", "the second replaces the deadline", "the third lowers nothing"],
)
def test_an_orient_that_lowers_the_score_suppresses_for_45_seconds(logged, orients, first_rise):
    retries = dict.fromkeys(range(first_rise - 4, first_rise + 1), LEFT)
    plan = HAMMERING | dict.fromkeys(orients, "orient") | retries
    lines = logged(plan, "PANIC", 1, mode="observe")
    assert [tick for tick in deltas(lines, "retry_burst") if tick > 12] == [first_rise]
    assert deltas(lines, "calm")[first_rise - 1] == -3


def test_an_orient_while_calm_buys_no_suppression(logged):
    plan = {0: "orient", 1: LEFT, 2: LEFT, 3: LEFT}
    assert deltas(logged(plan, "PANIC", 1, mode="observe"), "retry_burst") == {3: 15}
