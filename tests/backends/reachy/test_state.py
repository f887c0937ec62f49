"""State fields: the same as PyBullet's, and left out wherever they are not known."""

import json
import math
import time
from pathlib import Path

import pytest

import maxim
from maxim.backends.reachy.joint_map import JointMap
from maxim.backends.reachy.limbs import JOINTS, ORBITAS, Odometry
from maxim.backends.reachy.state import StateTracker
from maxim.backends.reachy.state_fields import StateFields
from maxim.body.compiler import load_model
from maxim.errors import DeviceError
from tests.backends.reachy.driving import operating, rig, ungated, until, variant
from tests.cli.conftest import cli  # noqa: F401
from tests.cli.operator.test_drive import piped  # noqa: F401

DONE = ("done", "")
QUICK = {"motion": {"speed": 1}}
PLACED = {"physics": {"position": [1, -2, 1.3], "rpy": [0, 0, 0.7]}}
CALLS = {
    "move_right": {"shoulder_pitch": -0.4, "elbow_pitch": -0.6, "wrist_roll": 0.3, "wrist_yaw": 1},
    "look_at": {"y": -0.4, "z": 0},
    "move_antennas": {"left": 0.3},
}


def state_of(call):
    return call.backend.read_state([0])


def test_a_rig_reports_what_pybullet_does_for_the_same_calls(plain_twin):
    body = variant(right_arm={"affordances": {"move_right": QUICK}}) | PLACED
    with maxim.simulate({"body": body, "ticks": 99}, backend="bullet") as robot:
        for tool, args in CALLS.items():
            assert robot.call(f"reachy_{tool}", args).outcome == "done"
        robot.wait(1)
        simulated = robot.percept.state
    with operating(rig(plain_twin.port, body)) as operator:
        operator.runner.follow([0])
        for tool, args in CALLS.items():
            operator.start(tool, **args)
        assert [operator.ending(tool) for tool in CALLS] == [DONE] * 3
        until(lambda: not any(v for name, v in operator.state.items() if "velocity" in name))
        reported = operator.state
    unsent = {name for name in simulated if "wheel" in name or name.endswith("gripper.effort")}
    assert reported.keys() == simulated.keys() - unsent
    for name, value in reported.items():
        near = {"effort": 0.05, "velocity": 0.01}.get(name.rpartition(".")[2], 0.003)
        assert value == pytest.approx(simulated[name], abs=near), name
    assert abs(reported["joint.r_shoulder_pitch.effort"]) > 3


def test_every_joint_has_a_signed_velocity_and_milliamps_are_no_effort(twin):
    with operating(rig(twin.port)) as operator:
        operator.runner.follow([0])
        operator.start("move_right", elbow_pitch=-2, wrist_yaw=1.5)
        operator.start("open_left")
        until(lambda: operator.state.get("joint.r_elbow_pitch.velocity", 0) < -0.3)
        until(lambda: operator.state["joint.r_wrist_yaw.velocity"] > 0.2)
        until(lambda: operator.state["joint.l_gripper.velocity"] > 0.2)
        assert not [name for state in operator.states for name in state if "effort" in name]


def test_the_base_carries_the_tips_and_takes_them_along_when_it_is_unknown(mobile, monkeypatch):
    with ungated(mobile, variant("reachy2_mobile") | PLACED, max_age=0.5) as call:
        before = until(lambda: "base.x" in (state := state_of(call)) and state)
        mobile._robot.base.pose = (0.5, 0.0, math.pi / 2)
        after = until(lambda: (state := state_of(call)).get("base.yaw", 0) > 2 and state)
        x, y = 1 + 0.5 * math.cos(0.7), -2 + 0.5 * math.sin(0.7)
        base = [after[f"base.{name}"] for name in ("x", "y", "z", "roll", "pitch", "yaw")]
        assert base == pytest.approx([x, y, 1.3, 0, 0, 0.7 + math.pi / 2], abs=1e-5)
        dx, dy = before["tip.left_arm.x"] - 1, before["tip.left_arm.y"] + 2
        tip = after["tip.left_arm.x"], after["tip.left_arm.y"]
        assert tip == pytest.approx((x - dy, y + dx), abs=1e-5)

        def unanswered():
            raise DeviceError("it did not answer in time")

        monkeypatch.setattr(call.backend._client, "odometry", unanswered)
        left = until(lambda: "base.x" not in (state := state_of(call)) and state)
        assert {name.partition(".")[0] for name in left} == {"joint"}


def test_repeated_and_lost_readings_are_left_out(twin):
    def joints():
        return {name.split(".")[1] for name in state_of(call) if name.startswith("joint")}

    with ungated(twin, max_age=10) as call:  # so that age alone would keep them all
        repeats = call.backend._tracker._repeats
        until(lambda: all(repeats[limb]._reversals >= 20 for limb in ORBITAS))
        twin.apply({"link": "stale"})
        until(lambda: not joints(), 8)
        assert "tip.right_arm.z" not in state_of(call)
        twin.apply({"link": "restore"})
        until(lambda: "tip.right_arm.z" in state_of(call) and "r_gripper" in joints())
        twin.apply({"link": "drop"})
        until(lambda: state_of(call) == {}, 8)


class Feed:
    """Messages of the twin's, changed at will and given to a tracker with no link."""

    def __init__(self, twin, body="reachy2", likely="mA"):
        from maxim.twin.reports import Reports

        self.twin, self.reports = twin, Reports(twin._robot, "1.0", lambda: False)
        joint_map = JointMap(load_model(body))
        self.tracker = StateTracker(joint_map, "reachy", 60.0)
        self.tracker.meet(likely)
        self.fields = StateFields(joint_map, self.tracker)

    def __call__(self, change=lambda message: None, times=3):
        from reachy2_sdk_api.reachy_pb2 import ReachyState, ReachyStatus

        for _ in range(times):
            with self.twin._lock:
                message = ReachyState(**self.reports.robot_state())
                audit = ReachyStatus(**self.reports.robot_audit())
            change(message)
            self.tracker.take_audit(audit, time.monotonic())
            self.tracker.take_state(message)
        return self.fields.read()


def test_a_limb_that_is_missing_doubted_or_old_has_no_fields(plain_twin):
    def no_elbow(message):
        message.r_arm_state.elbow_state.present_position.ClearField("axis_2")

    feed = Feed(plain_twin)
    assert feed.fields.read() == {}
    state = feed(no_elbow)
    assert "tip.left_arm.x" in state
    assert not {"tip.right_arm.x", "joint.r_elbow_pitch.position"} & state.keys()
    plain_twin.apply({"audit": "left_arm", "status": "SensorError"})
    state = feed()
    assert "tip.right_arm.x" in state
    assert not {"tip.left_arm.x", "joint.l_elbow_pitch.position"} & state.keys()
    feed.tracker.max_age = 0
    assert feed.fields.read() == {}


def test_a_robot_that_sends_newton_metres_has_efforts_at_shoulders_and_elbows_only(plain_twin):
    feed = Feed(plain_twin)
    with ungated(plain_twin) as call:
        until(lambda: state_of(call).get("joint.r_shoulder_roll.effort"))
        assert "joint.r_shoulder_roll.effort" not in feed()  # until the unit is proven
        state = feed(times=30)
    efforts = {name.split(".")[1] for name in state if name.endswith(".effort")}
    assert efforts == {*JOINTS["r_arm"][:4], *JOINTS["l_arm"][:4]}


def test_the_zeros_of_a_base_that_has_not_reported_are_no_position(mobile):
    def unheard(message):
        message.mobile_base_state.battery_level.level.value = 0

    feed = Feed(mobile, "reachy2_mobile")
    feed.tracker.take_odometry(Odometry(0, 0, 0, 0), time.monotonic())
    assert "base.x" not in feed(unheard)
    assert feed()["base.x"] == 0
    feed.tracker.take_odometry(Odometry(math.nan, 0, 0, 0), time.monotonic())
    assert not [name for name in feed() if name.startswith(("base", "tip"))]


def test_a_backlog_is_skimmed_so_that_it_is_caught_up_on(sdk):
    from reachy2_sdk_api.reachy_pb2 import ReachyState

    tracker, read = StateTracker(JointMap(load_model("reachy2")), "reachy", 60.0), set()
    tracker.take_state(ReachyState(timestamp={"seconds": 1}))
    time.sleep(0.3)
    for hundredth in range(1, 21):
        tracker.take_state(ReachyState(timestamp={"seconds": 1, "nanos": hundredth * 10**7}))
        read.add(tracker.heard_at)
    assert 3 <= len(read) <= 5
    tracker.take_state(ReachyState(timestamp={"seconds": 99}))
    assert tracker.heard_at > max(read)


def test_a_recording_has_the_state_and_a_faults_words_and_replays_them(
    plain_twin,
    piped,  # noqa: F811
    tmp_path,
    monkeypatch,
):
    monkeypatch.chdir(tmp_path)
    device = {"kind": "reachy", "host": "127.0.0.1", "port": plain_twin.port, "max_age": 10}
    events = [{"when": "tip.right_arm.x > 0.08", "set": "neck", "value": 0.1}]
    described = {"body": "reachy2", "watchdog": 10, "devices": [device], "events": events}
    Path("rig.json").write_text(json.dumps(described))
    plain_twin.apply({"audit": "left_arm", "status": "BusVoltageError"})
    lines = "move_right elbow_pitch=-0.3\nlook_at\n"
    ran = piped(lines, "drive", "rig.json", "--activate", "--json", "--out", "out")
    assert ran.status == 3 and "BusVoltageError" in ran.json["faults"]["left_arm"]
    assert ran.json["calls"]["reachy_look_at"]["refused"] == 1
    for name in ("events.jsonl", "readings.jsonl", "report.html"):
        assert "BusVoltageError" in Path("out", name).read_text(encoding="utf-8")
    with maxim.simulate("out/replay.yaml") as robot:
        before = robot.percept.state
        robot.wait(1e4)
        after = robot.percept.state
    assert before["joint.r_elbow_pitch.position"] == pytest.approx(0, abs=1e-3)
    assert after["joint.r_elbow_pitch.position"] == pytest.approx(-0.3, abs=0.05)
    assert before["tip.right_arm.x"] < 0.08 < after["tip.right_arm.x"]
    assert "tip.left_arm.x" not in after
