"""A third party's robot under `maxim.run`: activated as asked, and protected as a rig is."""

import json
import os
import signal
import threading

import pytest

import maxim
from maxim.backends import Device, Measurement, Reading
from tests.backends.slow import HEAT, Slow, SlowDevice
from tests.runtime.test_rig_runs import MILD
from tests.support import until

LEFT, RIGHT = "robot_reach_left", "robot_reach_right"


@pytest.fixture
def run(register_backend, monkeypatch):
    monkeypatch.setattr("maxim.runtime.supervisor.FIRST_READINGS_SECONDS", 0.1)

    def run(robot, calls=(LEFT, RIGHT), keys=(), **options):
        agent = {"kind": "scripted", "calls": [{"at": at, "tool": t} for at, t in enumerate(calls)]}
        scenario = {"body": MILD, "ticks": 8, "dt": 0.005, "agent": agent, **dict(keys)}
        return maxim.run(scenario, backend=register_backend("theirs", lambda: robot), **options)

    return run


def started(robot):
    return [entry[0] for entry in robot.history if entry[0].startswith("robot_")]


@pytest.mark.parametrize(("kind", "moved"), [(SlowDevice, [RIGHT]), (Slow, [LEFT, RIGHT])])
def test_a_temperature_that_never_arrives_disables_a_robots_part(run, caplog, kind, moved):
    robot = kind()
    robot.sense = lambda now: {}
    run(robot)
    assert started(robot) == moved
    assert (f"no reading of {HEAT}" in caplog.text) == (kind is SlowDevice)


def test_a_robot_is_powered_only_once_its_first_reading_is_in(run, monkeypatch):
    monkeypatch.setattr("maxim.runtime.supervisor.FIRST_READINGS_SECONDS", 30)
    robot, active = SlowDevice(), []

    def sense(now):
        active.append(robot.active)
        return {HEAT: Measurement(25.0, now)} if len(active) > 3 else {}

    robot.sense = sense
    run(robot)
    assert active[:5] == [False] * 4 + [True] and started(robot) == [LEFT, RIGHT]


def test_a_robot_gets_the_margin_of_a_rig(run, tmp_path):
    run(SlowDevice(), out=tmp_path)
    header = json.loads((tmp_path / "events.jsonl").read_text().splitlines()[0])
    assert header["thresholds"]["margin"] == 0.05


def test_the_watchdog_halts_a_robot_whose_loop_hangs_and_fails_the_run(run, caplog):
    class Hanging(SlowDevice):
        def sense(self, now):
            if self.left:
                until(lambda: not self.active)
            return super().sense(now)

    result = run(Hanging(ticks=10**6))
    assert result.calls[LEFT]["cancelled"] == result.calls[RIGHT]["refused"] == 1
    assert not result.passed and result.exit_status == 3
    assert "missed its ticks" in result.to_dict()["stopped"] and "Stopped: the loop" in caplog.text


def test_a_stop_that_the_scenario_expects_is_no_failure(run):
    robot = SlowDevice(measures=())
    robot.read = lambda now: Reading(emergency="the bumper was hit")
    assert run(robot, keys={"expect": [{"calls": LEFT, "reason": "stopped"}]}).exit_status == 0


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGQUIT, signal.SIGTSTP])
def test_a_signal_halts_a_robot_even_while_its_loop_hangs(run, tmp_path, number):
    assert threading.current_thread() is threading.main_thread()

    class Signalled(SlowDevice):
        def sense(self, now):
            if self.left:
                os.kill(os.getpid(), number)
                until(lambda: not self.active)
            return super().sense(now)

    robot, before = Signalled(ticks=10**6), signal.getsignal(number)
    with pytest.raises(KeyboardInterrupt):
        run(robot, keys={"ticks": 10**6}, out=tmp_path)
    end = json.loads((tmp_path / "events.jsonl").read_text().splitlines()[-1])
    assert (end["status"], end["stopped"]) == ("interrupted", number.name)
    assert robot.history[-1] == "close" and signal.getsignal(number) is before


@pytest.mark.parametrize("base", [Device, object])
def test_only_a_device_is_asked_to_park(run, base):
    class Parking(SlowDevice, base):
        def park(self, unfit):
            self.history.append("park")
            return []

    run(robot := Parking())
    assert ("park" in robot.history) == (base is Device)
