"""Heat, stops, exits and lost links, in a real session against the twin."""

import json
import socket
import subprocess
import sys

import pytest

from maxim.backends.reachy.backend import ReachyBackend
from maxim.backends.reachy.sdk import load_sdk
from maxim.backends.reachy.spec import ReachySpec
from maxim.errors import DeviceError, MaximError
from maxim.home import state_folder
from tests.backends.reachy.driving import (
    RIGHT,
    clear_faults,
    operating,
    rig,
    sent,
    stands_still,
    twin_process,
    until,
    variant,
)

DONE = ("done", "")


@pytest.fixture
def eager(monkeypatch):
    """So that a test does not sit out the back-off that its outage has earned."""
    monkeypatch.setattr("maxim.backends.reachy.link._LAST_RETRY", 0.25)


def test_an_arm_overheats_is_lowered_and_comes_back(make_twin, patient):
    with (
        make_twin(vendor=False) as twin,
        operating(rig(twin.port, auto_recover=["reachy_lower_right"])) as operator,
    ):
        operator.start("move_left", elbow_pitch=-1.2)
        operator.raise_right_arm(twin)
        twin.apply({"set": "right_arm.temperature", "value": 72})
        assert operator.ending("move_right") == ("cancelled", "disabled")
        operator.ticks(1)
        assert not RIGHT & operator.offered
        assert operator.ending("lower_right") == DONE
        assert operator.ending("move_left") == DONE
        assert twin.positions()["r_elbow_pitch"] == pytest.approx(0, abs=0.05)
        assert operator.value("right_arm.temperature") < 72
        # Skips most of half a minute of cooling, but not the crossing of the margin.
        twin.apply({"set": "right_arm.temperature", "value": 63.2})
        until(lambda: operator.offered >= RIGHT)
        assert operator.value("right_arm.temperature") < 63.01
        assert sent(twin, "GoToJoints") == 3


def test_a_stop_holds_position_until_an_operator_clears_it(twin):
    with operating(rig(twin.port)) as operator:
        operator.raise_right_arm(twin)
        operator.runner.supervisor.stop()
        assert operator.ending("move_right") == ("cancelled", "stopped")
        assert stands_still(twin, operator)
        operator.runner.clear()
        assert stands_still(twin, operator)
        assert -2 < twin.positions()["r_elbow_pitch"] < -0.2
        assert operator.call("move_antennas", left=0.2) == DONE
    assert not sent(twin, "TurnOff")
    assert "holding: right_arm, right_gripper, left_arm" in operator.runner.supervisor.notes[-1]


def test_an_orderly_exit_lowers_the_arms_before_it_turns_them_off(make_twin, patient):
    with make_twin() as twin:
        with operating(rig(twin.port), park=True) as operator:
            operator.raise_right_arm(twin)
        calls = [name for _, name in twin.calls]
        assert operator.runner.supervisor.notes == []
        assert twin.powered() == set()
        assert calls[: calls.index("TurnOff")].count("GoToJoints") == 4
        assert twin.positions()["r_elbow_pitch"] == pytest.approx(0, abs=0.15)


def test_an_exit_leaves_a_jammed_arm_and_a_full_gripper_holding(twin):
    quick = {"open_left": {"motion": {"kind": "open", "speed": 1}}}
    body = variant(left_gripper={"affordances": quick})
    with operating(rig(twin.port, body), park=True) as operator:
        operator.start("open_left")
        operator.raise_right_arm(twin)
        twin.apply({"joint": "r_elbow_pitch", "fault": "locked", "announce": False})
        assert operator.ending("open_left") == DONE
        operator.start("close_left")
        until(lambda: twin.positions()["l_gripper"] < 2)
        twin.apply({"joint": "l_gripper", "fault": "locked", "announce": False})
        assert operator.ending("move_right")[0] in ("cancelled", "failed")
        assert operator.ending("close_left") == DONE
    assert twin.powered() == {"right_arm", "right_gripper", "left_arm", "left_gripper"}
    notes = " ".join(operator.runner.supervisor.notes)
    assert "right_arm is left powered and holding: it is jammed" in notes
    assert "left_arm is left powered and holding: it is lowered, but its gripper holds" in notes


def test_an_arm_that_goes_limp_while_it_parks_is_not_said_to_be_holding(twin):
    quick = variant(right_arm={"affordances": {"move_right": {"motion": {"speed": 1}}}})
    with operating(rig(twin.port, quick), park=True) as operator:
        assert operator.call("move_right", elbow_pitch=-1.5) == DONE
        operator.runner.finish()
        until(lambda: sent(twin, "GoToJoints") == 4)
        twin.apply({"audit": "right_arm", "status": "SensorError"})
    assert operator.runner.supervisor.notes == []
    assert twin.powered() == set()  # its empty gripper too
    assert clear_faults(twin) == ["r_arm: lost torque (r_shoulder, r_elbow, r_wrist)"]


@pytest.mark.parametrize("fault", ["freeze", "drop", "end_stream"])
def test_a_lost_link_ends_the_motion_which_never_resumes(twin, eager, fault):
    with operating(rig(twin.port)) as operator:
        operator.raise_right_arm(twin, by=0.01)
        twin.apply({"link": fault})
        lost_at = operator.runner.clock.now()
        assert operator.ending("move_right")[0] == "cancelled"
        # Counted now: while only the stream fails, reconnections get through and cancel too.
        cancels = sent(twin, "CancelAllGoTo")
        until(lambda: operator.offers[-1][0] > lost_at + 1.1)
        # By the engine's own clock, however late its ticks are.
        assert not any(tools for at, tools in operator.offers if at > lost_at + 1.0 + 0.02)
        assert "reachy at" in operator.reading.causes["right_arm.status"]
        if fault == "end_stream":
            assert not operator.engine.latch.reason  # the cancel still got through
        else:
            assert "did not confirm a stop" in until(lambda: operator.engine.latch.reason)
            cancels = sent(twin, "CancelAllGoTo")
        twin.apply({"link": "restore"})
        until(lambda: not operator.reading.causes)
        assert sent(twin, "CancelAllGoTo") > cancels
        operator.runner.clear()
        assert stands_still(twin, operator)
        assert sent(twin, "GoToJoints") == 1
        until(lambda: operator.offered >= RIGHT)


def test_a_killed_server_that_restarts_is_not_powered_unasked(make_twin, eager):
    with twin_process() as (server, port), operating(rig(port)) as operator:
        operator.start("wave_right")
        until(lambda: operator.value("right_arm.load") > 4)
        server.kill()
        server.wait()
        assert operator.ending("wave_right")[0] == "cancelled"
        until(lambda: not operator.offered)
        with make_twin(port=port, kinematic=True) as twin:
            until(lambda: not operator.reading.causes)
            assert twin.powered() == set()
            operator.runner.clear()
            operator.ticks(2)
            assert operator.call("move_antennas", left=0.2) == DONE


def test_a_fault_lasts_across_runs_and_spellings_until_it_is_cleared(plain_twin):
    twin = plain_twin
    with operating(rig(twin.port), activate=False) as operator:
        twin.apply({"audit": "right_arm", "status": "OverCurrentError"})
        until(lambda: operator.reading.faults)
        twin.apply({"repair": "right_arm"})
    with operating(rig(twin.port, host="LOCALHOST")) as operator:
        assert "OverCurrentError" in operator.reading.faults["right_arm"]
        assert not {*RIGHT, "reachy_lower_right"} & operator.offered
        assert "right_arm" not in twin.powered()
        other = ReachyBackend(ReachySpec(host="localhost", port=twin.port))
        assert other.clear_faults() == ["r_arm: OverCurrentError"]
        until(lambda: operator.offered >= RIGHT)
        assert operator.call("move_right") == ("refused", "powered_off")
        (state_folder() / "faults/reachy/torn.json").write_text('{"version": 1, "ser')
        until(lambda: not operator.offered)


def test_a_wrong_port_gets_one_line(sdk):
    with socket.socket() as nobody:
        nobody.bind(("127.0.0.1", 0))
        loaded = rig(nobody.getsockname()[1])
        with pytest.raises(DeviceError, match=r"^reachy at .*Check the host.*$"), operating(loaded):
            pass


def test_a_rig_for_the_twin_refuses_a_robot(twin, monkeypatch):
    monkeypatch.setitem(pytest.importorskip("maxim.twin.reports")._INFO, "serial_number", "r2-7")
    device = {"kind": "reachy", "host": "127.0.0.1", "port": twin.port, "twin": True}
    with pytest.raises(DeviceError, match="a robot answers"), operating(rig(0, devices=[device])):
        pass
    assert twin.calls == []


def test_another_api_version_gets_one_line(make_twin, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("reachy2_sdk_api.__version__", "2.0.0")  # what the twin says as it starts
        with make_twin(kinematic=True) as twin:
            patch.undo()
            with pytest.raises(DeviceError, match=r"version '2\.0\.0'"), operating(rig(twin.port)):
                pass


@pytest.mark.parametrize(
    ("error", "advice"),
    [
        ("libxcb.so.1: cannot open shared object file", "opencv-python-headless"),
        ("No module named 'reachy2_sdk'", 'the "reachy" extra'),
    ],
)
def test_a_broken_install_names_its_cure(tmp_path, monkeypatch, error, advice):
    (tmp_path / "reachy2_sdk.py").write_text(f"raise ImportError({error!r})")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "reachy2_sdk", raising=False)
    with pytest.raises(MaximError, match=advice):
        load_sdk()


def test_a_machine_without_libgl_gets_one_line(sdk, tmp_path):
    (tmp_path / "cv2.py").write_text("raise ImportError('libGL.so.1: cannot open shared object')")
    command = [sys.executable, "-m", "maxim", "sense", "rig.yaml", "--seconds", "0.1"]
    with socket.socket() as nobody:
        nobody.bind(("127.0.0.1", 0))
        device = {"kind": "reachy", "host": "127.0.0.1", "port": nobody.getsockname()[1]}
        (tmp_path / "rig.yaml").write_text(json.dumps({"body": "reachy2", "devices": [device]}))
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert done.returncode == 2
    (line,) = done.stderr.splitlines()
    assert "libgl1" in line and "opencv-python-headless" in line
