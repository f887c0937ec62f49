"""In real time a view cannot harm a run, and a recorder misses nothing."""

import threading
import time

import pytest

from maxim.errors import MaximError
from maxim.rigs.loading import load_rig
from maxim.runtime import observers
from maxim.runtime.factory import rig_runner
from tests.rigs.bench import HEAT, LEFT, benches, rig, running
from tests.support import until


class Stalled:
    """Sees nothing until it is freed."""

    def __init__(self):
        self.freed, self.steps = threading.Event(), []

    def observe(self, step):
        self.freed.wait()
        self.steps.append(step)

    @property
    def ticks(self):
        return [step.tick for step in self.steps]


class Failing:
    def observe(self, step):
        if step.running:
            raise MaximError("no room")


def test_a_view_that_stalls_holds_up_nothing_and_misses_only_the_oldest_steps(monkeypatch):
    monkeypatch.setattr(observers, "CAPACITY", 10)
    view = Stalled()
    with running(views=[view]) as run:
        run.start(LEFT)
        run.ticks(30)
        run.left.values[HEAT] = 74
        assert run.ending() == (LEFT, "cancelled", "disabled")
        view.freed.set()
    assert not run.latch.trips and view.ticks[-1] == run.result.ticks - 1
    assert len(view.ticks) < run.result.ticks - 15 and view.ticks == sorted(view.ticks)


def test_a_view_that_never_returns_does_not_keep_the_run_from_ending(monkeypatch):
    monkeypatch.setattr(observers, "_CATCH_UP_SECONDS", 0.05)
    with running(views=[view := Stalled()]) as run:
        pass
    assert run.result and "park" in run.left.told
    view.freed.set()


def test_a_slow_view_skips_to_the_last_step_once_the_run_is_over(monkeypatch):
    monkeypatch.setattr(observers, "_CATCH_UP_SECONDS", 0.2)
    seen = []

    class Slow:
        def observe(self, step):
            time.sleep(0.05)
            seen.append(step)

    view = observers.ViewQueue(Slow())
    for step in range(100):
        view.observe(step)
    view.close()
    until(lambda: seen and seen[-1] == 99)
    assert len(seen) < 100


def test_a_view_that_raises_is_dropped_and_the_robot_moves_on(caplog):
    with running(views=[Failing()]) as run:
        run.start(LEFT)
        until(lambda: "a view failed" in caplog.text)
        run.ticks()
        assert LEFT in run.left.running
    assert run.result and not run.latch.trips


@pytest.fixture
def recorded():
    def start(recorder):
        runner = rig_runner(load_rig(rig()), activate=True)
        errors = []

        def run():
            try:
                runner.run(recorders=[recorder])
            except MaximError as error:
                errors.append(error)

        runner.requests.call(LEFT)
        thread = threading.Thread(target=run, daemon=True)
        thread.start()
        return runner, thread, errors

    return start


def test_a_late_recorder_gets_every_step_as_it_was(recorded):
    runner, thread, _ = recorded(recorder := Stalled())
    left = benches(runner)[0]
    until(lambda: runner.engine.tick > 5)
    left.values[HEAT], left.faults["left_arm"] = 74, "burnt"
    runner.supervisor.stop("later")
    runner.finish()
    until(lambda: runner.supervisor.phase == "over")
    recorder.freed.set()
    thread.join(30)
    assert recorder.ticks == list(range(runner.engine.tick))
    early, last = recorder.steps[2], recorder.steps[-1]
    assert (early.reading.measurements[HEAT].value, early.reading.faults) == (25, {})
    assert not early.stop.reasons and [call.id for call in early.running] == [0]
    assert (last.stop.reason, last.reading.faults) == ("later", {"left_arm": "burnt"})


def test_a_recorder_that_falls_too_far_behind_stops_the_robot_and_loses_nothing(
    recorded, monkeypatch
):
    monkeypatch.setattr(observers, "CAPACITY", 10)
    runner, thread, _ = recorded(recorder := Stalled())
    until(lambda: "10 ticks behind" in runner.engine.latch.reason)
    until(lambda: not benches(runner)[0].running)
    recorder.freed.set()
    runner.finish()
    thread.join(30)
    assert recorder.ticks == list(range(runner.engine.tick))


def test_a_recorder_that_fails_stops_the_robot_and_ends_the_run(recorded):
    runner, thread, errors = recorded(Failing())
    thread.join(30)
    left = benches(runner)[0]
    assert str(*errors) == "no room" and runner.engine.latch.reason == "an error: no room"
    assert left.started == [LEFT] and not left.running and "park" not in left.told
