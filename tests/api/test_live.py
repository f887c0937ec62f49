import gc
import json
import threading
import weakref
from concurrent.futures import wait

import pytest

from maxim.api.live import open_live
from maxim.backends.array import ArrayBackend
from maxim.errors import MaximError
from maxim.runtime.requests import MOST_OPEN
from tests.rigs.bench import HEAT, LEFT, RIGHT, benches, rig, until


@pytest.fixture
def live(tmp_path):
    def opened(data, **options):
        (path := tmp_path / "source.json").write_text(json.dumps(data))
        return open_live(str(path), **options)

    return opened


def ending(future):
    result = future.result(30)
    return result.outcome, result.reason


def test_a_scenario_plays_its_events_without_its_agent_and_outlasts_its_ticks(live):
    agent = {"kind": "python", "decide": "absent:decide"}
    events = [{"at": 2, "set": "left_arm", "value": 0.5}]
    data = {"body": "two_arm", "ticks": 3, "dt": 0.005, "worlds": 8, "agent": agent}

    def client(body):
        until(lambda: body.runner.engine.tick > 6)
        assert body.feelings() == "left_arm feels strained; the rest feels fine."
        assert body.offer()[0].description.endswith("(feels strained)")
        assert body.call("orient").result(30).value == body.state()

    result = live(data | {"events": events}).run(client)
    assert result.ticks > 6
    assert [tool for tool, ends in result.calls.items() if any(ends.values())] == ["orient"]


def test_in_real_time_the_collector_leaves_older_objects_until_the_run_ends(live):
    class Cycle:
        def __init__(self):
            self.itself = self

    held = [Cycle()]
    old = weakref.ref(held[0])

    def client(body):
        held.clear()
        new = weakref.ref(Cycle())
        gc.collect()
        assert new() is None and old() is not None

    live({"body": "two_arm", "ticks": 3, "dt": 0.005}).run(client)
    gc.collect()
    assert old() is None


def test_a_result_waits_for_the_body_to_feel_what_the_call_did(live):
    arm = {
        "sensors": {"skin": {"range": [0, 1]}},
        "affordances": {"scrape": {"self_effect": {"arm.skin": -0.5}}},
    }
    body = live({"entity": {"name": "bot", "modulators": {"arm": arm}}})

    def client(body):
        assert ending(body.call("bot_scrape")) == ("done", "")
        assert body.feelings() == "arm feels strained."

    body.run(client)


def test_each_of_several_calls_gets_its_own_ending_and_a_rig_parks_afterwards(live):
    body = live(rig(right={"seconds": 0}), activate=True)
    left, _ = benches(body.runner)
    changes = threading.Semaphore(0)
    body.on_change(changes.release)

    def client(body):
        slow, rival, quick = body.call(LEFT), body.call(LEFT), body.call(RIGHT)
        assert [ending(rival), ending(quick)] == [("refused", "busy"), ("done", "")]
        assert not slow.done() and not changes.acquire(blocking=False)
        left.values[HEAT] = 100
        assert ending(slow) == ("cancelled", "disabled")
        assert changes.acquire(timeout=30)

    body.run(client)
    assert "park" in left.told


def test_a_call_decided_before_a_stop_is_refused_after_it_is_cleared(live):
    body = live(rig(), activate=True)

    def client(body):
        stops, moving = body.stops, body.call(LEFT)
        until(lambda: benches(body.runner)[0].started)
        body.stop("a test")
        assert (ending(moving), body.stopped) == (("cancelled", "stopped"), "a test")
        body.clear()
        until(lambda: LEFT in body.offer() and not body.stopped)
        assert ending(body.call(RIGHT, stops=stops)) == ("refused", "stopped")

    body.run(client)
    assert not benches(body.runner)[1].started


def test_every_call_resolves_when_the_client_fails_and_nothing_parks(live):
    body, calls = live(rig(), activate=True), []
    left, right = benches(body.runner)
    held, release = threading.Event(), threading.Event()

    def client(body):
        left.during["start"] = lambda: (held.set(), release.wait(30))
        calls.append(body.call(LEFT))
        held.wait(30)
        calls.extend(body.call(RIGHT) for _ in range(MOST_OPEN))
        left.during["halt"] = release.set
        raise KeyError("mine")

    with pytest.raises(KeyError, match="mine"):
        body.run(client)
    assert not wait(calls, 0).not_done
    assert ending(calls[-1]) == ("refused", "busy")
    assert ending(body.call(LEFT)) == ("cancelled", "run_ended")
    assert not right.started and not any(line.startswith("park") for line in left.told)


def test_a_call_that_is_cancelled_while_it_waits_never_starts(live):
    body = live(rig(), activate=True)
    left, right = benches(body.runner)

    def client(body):
        left.during["start"] = lambda: body.call(RIGHT).cancel()
        body.call(LEFT)
        until(lambda: body.runner.requests.backlog == 0 and left.started)
        for _ in range(2):
            body.call("wait").result(30)

    body.run(client)
    assert not right.started


@pytest.mark.parametrize(("activate", "outcome"), [(False, "refused"), (True, "done")])
def test_a_backend_that_may_be_a_robot_needs_activating(live, register_backend, activate, outcome):
    robot = type("Robot", (ArrayBackend,), {"reset": None, "connect": lambda self: None})
    register_backend("robot", robot)

    def client(body):
        assert body.call(LEFT).result(30).outcome == outcome

    live({"body": "two_arm", "ticks": 1, "backend": "robot"}, activate=activate).run(client)


def test_a_source_is_found_by_name_or_refused_with_advice(live):
    assert open_live("two_arm").name == open_live("arm_damage").name == "two_arm"
    with pytest.raises(MaximError, match='Did you mean "arm_damage"'):
        open_live("arm_damag")
    with pytest.raises(MaximError, match='Did you mean "devices"'):
        live({"body": "two_arm", "device": []})
    with pytest.raises(MaximError, match='"ticks" is missing'):
        live({"body": "two_arm", "events": []})
