"""A registered backend of the released protocol, with nothing added, as a rig's device."""

import json
import re
import threading
from pathlib import Path

import pytest
import yaml

import maxim
from maxim.backends import Measurement, Reading
from maxim.rigs.loading import load_rig
from maxim.runtime.factory import rig_runner
from tests.backends.slow import HEAT, SlowDevice
from tests.cli.conftest import cli  # noqa: F401
from tests.rigs.bench import LEFT, RIGHT
from tests.rigs.composed import driving
from tests.runtime.test_rig_runs import MILD
from tests.support import until

ARMS = ["left_arm", "right_arm", "left_gripper", "right_gripper"]


@pytest.fixture
def made(register_backend):
    """The devices of `kind: toy`, as they are made."""
    devices = []

    def factory(ticks=3, measures=(HEAT,), fail=""):
        if fail == "factory":
            raise FileNotFoundError("no driver")
        devices.append(device := SlowDevice(ticks, measures))
        if fail:
            setattr(device, fail, lambda *_: int("not a robot"))
        return device

    register_backend("toy", factory)
    return devices


def rig(*devices, **keys):
    toys = [{"kind": "toy", **each} for each in devices or [{}]]
    return {"body": MILD, "rate": 200, "devices": toys, "modelled": ["robot"], **keys}


def moves(device):
    return [entry[0] for entry in device.history if entry[0].startswith("robot_")]


def test_it_takes_its_keys_fails_closed_stops_and_is_replayed(made, tmp_path):
    with driving(rig({"ticks": 10**6}), tmp_path) as run:
        [toy] = made
        run.start(LEFT)
        toy.sense = lambda now: {}
        assert run.ending() == (LEFT, "cancelled", "unknown_reading")
        run.start(RIGHT)
        run.runner.supervisor.stop()
        assert not toy.active and run.ending() == (RIGHT, "cancelled", "stopped")
    replay = yaml.safe_load((tmp_path / "replay.yaml").read_text())
    replay["expect"] = [{"at": 0, "healthy": LEFT}, {"at": replay["ticks"] - 1, "disabled": LEFT}]
    (tmp_path / "replay.yaml").write_text(yaml.safe_dump(replay))
    assert maxim.run(tmp_path / "replay.yaml").passed
    header = json.loads((tmp_path / "readings.jsonl").read_text().splitlines()[0])
    assert header["version"] == 1  # it has no state, so an earlier Maxim can read it


@pytest.mark.parametrize("sensing", [False, True])
def test_it_is_not_activated_unasked(made, sensing):
    runner = rig_runner(load_rig(rig()), sensing=sensing)
    runner.requests.call(LEFT)
    made[0].activate = lambda: pytest.fail("it was activated")
    assert runner.run(seconds=0.05).calls[LEFT]["refused"] == 1 and moves(made[0]) == []


def test_nothing_is_asked_of_it_once_it_is_closed(made):
    runner = rig_runner(load_rig(rig()), activate=True)
    toy = made[0]
    toy.read = lambda now: toy.history.append("read") or Reading(toy.sense(now))
    runner.run(seconds=0.02)
    assert toy.history[-1] == "close"


def test_two_that_would_carry_out_everything_are_refused_until_the_file_chooses(made):
    with pytest.raises(maxim.MaximError, match=r'would both carry out .* "drives"'):
        rig_runner(load_rig(rig({}, {"measures": []})))
    made.clear()
    with driving(rig({"drives": ["left_arm"]}, {"measures": []})) as run:
        assert run.call(LEFT) == run.call(RIGHT) == ("done", "")
    assert [moves(device) for device in made] == [[LEFT], [RIGHT]]


LONG = 10**6  # ticks
TWO = ({"drives": ["left_arm"], "ticks": LONG}, {"measures": [], "ticks": LONG})


def test_a_stop_reaches_every_device_while_one_hangs(made, monkeypatch):
    monkeypatch.setattr("maxim.backends.isolation.HALT_SECONDS", 0.2)
    with driving(rig(*TWO)) as run:
        first, second = made
        run.start(RIGHT)
        freed = threading.Event()
        first.halt = lambda: freed.wait(30)
        run.runner.supervisor.stop()
        assert not second.active and not freed.is_set()
        assert "physical stop" in run.latch.trouble
        assert "toy (devices[0]) failed to halt: no answer" in run.latch.trouble
        freed.set()


@pytest.mark.parametrize("method", ["read", "write"])
def test_one_that_measures_nothing_runs_no_call_while_it_fails(made, method, caplog):
    with driving(rig(*TWO)) as run:
        first, second = made
        run.start(LEFT)
        run.start(RIGHT)
        setattr(second, method, lambda *_: int("unplugged"))
        assert run.ending() == (RIGHT, "failed", "device_error")
        assert not second.left and first.left
        assert run.call(RIGHT) == ("failed", "device_error") and moves(second) == [RIGHT]
        delattr(second, method)
        run.ticks()
        run.start(RIGHT)
    assert caplog.text.count("toy (devices[1]) failed") == 1


@pytest.mark.parametrize(
    "given",
    [
        lambda now: {HEAT: Measurement(None, now)},
        lambda now: {HEAT: Measurement("n/a", now)},
        lambda now: {HEAT: Measurement([25.0, 26.0], now)},
        lambda now: {HEAT: Measurement(25.0, None)},
        lambda now: {HEAT: 25.0},
        lambda now: None,
    ],
)
def test_a_malformed_measurement_is_unknown_and_the_rig_goes_on(made, given):
    with driving(rig(*TWO)) as run:
        run.start(RIGHT)
        made[0].sense = given
        until(lambda: run.monitor.latest.summary()["vitals"][HEAT]["value"] is None)
        assert run.call(LEFT)[0] == "refused" and made[1].left


def test_a_fault_of_no_part_is_a_failure_of_its_device(made):
    with driving(rig(*TWO)) as run:
        run.start(RIGHT)
        made[1].read = lambda now: Reading(faults={"right_arn": "burnt"})
        assert run.ending() == (RIGHT, "failed", "device_error")
        assert 'Did you mean "right_arm"' in run.runner.requests.submit(RIGHT).result(30).message


def test_malformed_state_is_unknown(made, monkeypatch, caplog):
    monkeypatch.setattr(SlowDevice, "state_fields", lambda _: ["base.x"], raising=False)
    monkeypatch.setattr(SlowDevice, "read_state", lambda *_: {"base.x": "n/a"}, raising=False)
    runner = rig_runner(load_rig(rig()))
    runner.follow([0])
    runner.run(seconds=0.02)
    assert runner.latest.state.of(0) == {} and "toy gave no state" in caplog.text


def test_a_halt_that_fails_at_the_end_points_to_the_physical_stop(made, caplog):
    runner = rig_runner(load_rig(rig({"fail": "halt"})), activate=True)
    with pytest.raises(maxim.DeviceError, match="toy failed to halt"):
        runner.run(seconds=0)
    assert "Use the physical stop" in caplog.text


def test_a_tool_that_does_nothing_on_a_rig_is_warned_of(made, caplog):
    spends = {"affordances": {"rest": {"self_effect": {"stamina": 0.1}}}}
    body = {"component": {"extends": "two_arm"}, "entity": {"modulators": {"battery": spends}}}
    data = rig({"drives": [part for part in ARMS if part != "right_arm"]}, body=body)
    rig_runner(load_rig(data)).run(seconds=0)
    assert not caplog.text
    with driving(data) as run:
        run.runner.supervisor.stop()
        run.clear()
        result = run.runner.requests.submit(RIGHT).result(30)
    [warning] = caplog.messages
    assert RIGHT in warning and LEFT not in warning and "robot_rest" not in warning
    assert str(result) == "done: No device carries this out, so nothing happened."


@pytest.mark.parametrize(
    ("device", "status", "words"),
    [
        ({"kind": "toi"}, 2, 'devices[0].kind: unknown kind "toi". Did you mean "toy"?'),
        ({"tick": 3}, 2, 'Did you mean "ticks"?'),
        ({"drives": ["left_arn"]}, 2, "devices[0].drives[0]: no tool or part"),
        ({"measures": ["left_arm.heat"]}, 2, 'devices[0]: no vital or sensor "left_arm.heat"'),
        ({"fail": "factory"}, 2, 'devices[0]: the backend "toy" cannot be made: FileNotFoundError'),
        ({"fail": "bind"}, 2, "devices[0]: toy does not fit this body: ValueError"),
        ({"fail": "connect"}, 3, "toy failed to connect: ValueError"),
        ({"fail": "activate"}, 3, "toy failed to activate: ValueError"),
    ],
)
def test_what_goes_wrong_names_the_device(made, device, status, words):
    with pytest.raises(maxim.MaximError, match=re.escape(words)) as raised:
        rig_runner(load_rig(rig(device)), activate=True).run(seconds=0)
    assert raised.value.exit_status == status


def test_check_opens_nothing_and_the_doctor_listens_without_activating(
    made,
    cli,  # noqa: F811
    monkeypatch,
    tmp_path,
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("maxim.doctor.install.EXTRAS", {})
    monkeypatch.setattr("maxim.doctor.devices.LISTEN_SECONDS", 0.2)

    def examine(**device):
        Path("rig.yaml").write_text(yaml.safe_dump(rig(device)))
        assert cli("check", "rig.yaml").status == 0 and made[-1].history == []
        return cli("doctor", "--rig", "rig.yaml", "--json").json["checks"]["device_0"]

    assert examine()["detail"] == "toy answers: 1 of 1 readings."
    assert made[-1].history == ["connect", "close"]
    failed = examine(fail="sense")
    assert failed["status"] == "fail" and "toy failed to read" in failed["detail"]
