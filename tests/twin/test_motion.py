"""The SDK's methods that move the robot, on a kinematic twin."""

import math
import time

import numpy as np
import pytest
from pytest import approx

grpc = pytest.importorskip("grpc")
goto_pb2 = pytest.importorskip("reachy2_sdk_api.goto_pb2")

QUICK = 0.03
ELBOW_90 = [0, 10, -10, -90, 0, 0, 0]


def ahead(x, y, z):
    return np.array([[0, 0, -1, x], [0, 1, 0, y], [1, 0, 0, z], [0, 0, 0, 1.0]])


def status(reachy, goto):
    return goto_pb2.GoalStatus.Name(reachy._get_goto_state(goto).goal_status)[len("STATUS_") :]


@pytest.fixture
def reachy(connect):
    return connect(kinematic=True)[1]


@pytest.fixture
def play(reachy, until):
    def to_the_end(goto):
        until(lambda: reachy.is_goto_finished(goto))
        assert status(reachy, goto) == "SUCCEEDED"

    return to_the_end


def test_it_starts_off_and_healthy_and_turns_on_and_off(connect, until):
    twin, reachy = connect(on=False, kinematic=True)
    assert (reachy.info.config, reachy.info.mode) == ("full_kit", "FAKE")
    assert reachy.info.battery_voltage == 30.0
    assert reachy.is_off() and twin.powered() == set() and twin.calls == []
    until(lambda: reachy.audit["head"]["neck"] == reachy.audit["l_arm"]["wrist"] == "Ok")
    before = time.monotonic()
    reachy.r_arm.turn_on()
    assert twin.powered() == {"right_arm", "right_gripper"}
    assert {name for _, name in twin.calls} == {"TurnOn", "SetSpeedLimit"}
    assert before <= twin.calls[0][0] <= time.monotonic()
    reachy.r_arm.gripper.turn_off()
    reachy.head.neck.turn_on()
    assert twin.powered() == {"right_arm", "neck"}
    reachy.r_arm.set_torque_limits(40)
    reachy.r_arm.wrist.set_speed_limits(30)
    until(lambda: reachy.r_arm.wrist.get_speed_limits()["motor_3"] == 30)
    assert reachy.r_arm.elbow.get_torque_limits() == {"motor_1": 40, "motor_2": 40}
    assert reachy.r_arm.elbow.get_speed_limits() == {"motor_1": 100, "motor_2": 100}


def test_gotos_queue_by_part_and_can_be_cancelled_three_ways(reachy, until):
    first, second, third = (
        reachy.r_arm.goto(ELBOW_90, 60, False, "joint_space", "linear") for _ in "abc"
    )
    left, head = reachy.l_arm.goto([0] * 7, 60), reachy.head.goto([0, 0, 20], 60)
    antenna = reachy.head.l_antenna.goto(40, 60)
    assert reachy.r_arm.get_goto_playing() == first
    assert reachy.r_arm.get_goto_queue() == [second, third]
    assert [status(reachy, each) for each in (first, second)] == ["EXECUTING", "ACCEPTED"]
    asked = reachy.get_goto_request(second)
    assert (asked.part, asked.request.duration, asked.request.mode) == ("r_arm", 60, "linear")
    assert asked.request.target.joints == approx(ELBOW_90, abs=1e-3)
    assert reachy.get_goto_request(antenna).part == "l_antenna"

    until(lambda: reachy.r_arm.elbow.pitch.present_position < -0.05)
    assert reachy.cancel_goto_by_id(first).ack
    assert (reachy.r_arm.get_goto_playing(), status(reachy, first)) == (second, "CANCELED")
    reachy.r_arm.cancel_all_goto()
    stopped = reachy.r_arm.get_current_positions()
    assert reachy.r_arm.get_goto_playing().id == -1
    assert [status(reachy, each) for each in (third, left)] == ["CANCELED", "EXECUTING"]
    reachy.head.l_antenna.cancel_all_goto()
    assert [status(reachy, each) for each in (antenna, head)] == ["CANCELED", "EXECUTING"]
    reachy.l_arm.turn_off()
    reachy.cancel_all_goto()
    assert [status(reachy, each) for each in (left, head)] == ["ABORTED", "CANCELED"]
    assert reachy.r_arm.get_current_positions() == stopped


def test_joint_gotos_and_direct_goals_arrive_exactly(reachy, play, until):
    arm = reachy.l_arm
    reachy.goto_posture("elbow_90", duration=QUICK, wait=True)
    arm.wrist.yaw.goto(25, QUICK, wait=True)
    until(lambda: arm.get_current_positions() == approx([0, -10, 10, -90, 0, 0, 25], abs=1e-4))
    play(arm.gripper.goto(50, QUICK, percentage=True))
    until(lambda: arm.gripper.opening == 50)
    play(reachy.head.r_antenna.goto(-30, QUICK))
    until(lambda: reachy.head.r_antenna.present_position == approx(-30))

    arm.wrist.pitch.goal_position = 12
    arm.shoulder.pitch.goal_position = -20
    arm.gripper.goal_position = 100
    reachy.head.l_antenna.goal_position = 15
    reachy.send_goal_positions()
    until(lambda: arm.gripper.present_position == approx(100))
    assert arm.get_current_positions() == approx([-20, -10, 10, -90, 0, 12, 25], abs=1e-4)
    assert reachy.head.l_antenna.present_position == approx(15)
    for act, opening in [(arm.gripper.close, 0), (arm.gripper.open, 100)]:
        act()
        until(lambda opening=opening: arm.gripper.opening == opening)
    arm.gripper.set_opening(30)
    until(lambda: arm.gripper.opening == 30 and not arm.gripper.is_moving())
    reachy.tripod.set_height(1.1)
    until(lambda: reachy.tripod.height == 1.1)


def test_interpolation_modes_shape_the_motion(connect, until):
    twin, reachy = connect(kinematic=True)
    # Both start in the same period, so the linear one is a clock for the other.
    pause = reachy.head.l_antenna.goto(0, 60), reachy.head.r_antenna.goto(0, 60)
    reachy.head.l_antenna.goto(1, 0.6, interpolation_mode="linear", degrees=False)
    reachy.head.r_antenna.goto(1, 0.6, interpolation_mode="minimum_jerk", degrees=False)
    with twin._lock:
        for goto in pause:
            twin._robot.gotos.cancel(goto.id)
    seen = []
    until(lambda: seen.append(twin.positions()) or seen[-1]["l_antenna"] == 1)
    t, smooth = np.array([(each["l_antenna"], each["r_antenna"]) for each in seen]).T
    assert smooth == approx(10 * t**3 - 15 * t**4 + 6 * t**5, abs=1e-6)
    assert abs(smooth - t).max() > 0.05


def test_forward_kinematics_gives_the_poses_in_the_vendors_manual(reachy):
    for angles, rows in [
        (
            ELBOW_90,
            [
                [-0.015, 0.001, -1, 0.384],
                [0.086, 0.996, -0.001, -0.224],
                [0.996, -0.086, -0.015, -0.273],
            ],
        ),
        (
            [0, 0, 0, -90, 0, 0, 0],
            [
                [-0.045, -0.168, -0.985, 0.387],
                [0.255, 0.951, -0.174, -0.205],
                [0.966, -0.259, 0, -0.27],
            ],
        ),
    ]:
        assert reachy.r_arm.forward_kinematics(angles)[:3] == approx(np.array(rows), abs=6e-4)


def test_inverse_kinematics_finds_every_pose_ahead_within_the_limits(reachy):
    draws = np.random.default_rng(0)
    for arm, side in [(reachy.r_arm, 1), (reachy.l_arm, -1)] * 30:
        angles = draws.uniform(
            [-170, -160, -170, -125, -29, -29, -170], [170, 30, 170, -5, 29, 29, 170]
        )
        angles[1] *= side
        pose = arm.forward_kinematics(list(angles))
        if pose[0, 3] < -0.001:  # behind the shoulders
            assert arm.goto(pose).id == -1
            continue
        assert arm.inverse_kinematics(pose, q0=list(angles)) == approx(angles, abs=0.1)
        found = arm.inverse_kinematics(pose)
        assert arm.forward_kinematics(found) == approx(pose, abs=1e-4)
        assert np.cos(np.radians(found[4:6])).prod() >= math.cos(math.radians(42.51))


def test_goals_that_cannot_be_played_are_refused(reachy):
    arm, before = reachy.r_arm, reachy.r_arm.get_current_positions()
    # A straight arm cannot swivel, and this tilt is within each joint's limit but not the cone.
    past_the_cone = arm.forward_kinematics([-60, 0, 0, 0, 40, 40, 0])
    for pose in (ahead(0.9, -0.2, 0), past_the_cone, np.zeros((4, 4)), ahead(math.nan, 0, 0)):
        assert arm.goto(pose).id == -1
        with pytest.raises(ValueError, match="No solution"):
            arm.inverse_kinematics(pose)
    assert arm.goto([math.nan] * 7).id == arm.goto(ELBOW_90, duration=-1).id == -1
    assert reachy.head.look_at(math.nan, 0, 0).id == -1
    arm.elbow.pitch.goal_position = math.nan
    arm.send_goal_positions()
    with pytest.raises(grpc.RpcError, match="no goto has the id"):
        reachy.get_goto_request(goto_pb2.GoToId(id=77))
    assert arm.get_current_positions() == before


def test_cartesian_gotos_follow_lines_and_ellipses(reachy, play, until):
    arm, start, end = reachy.r_arm, ahead(0.4, -0.2, -0.25), ahead(0.4, -0.4, -0.25)

    def trace(goto):
        points = []
        until(
            lambda: (
                points.append(arm.forward_kinematics(arm.get_current_positions())[:3, 3])
                or reachy.is_goto_finished(goto)
            )
        )
        return np.array(points).T

    play(arm.goto(start, QUICK))
    x, y, z = trace(arm.goto(end, 0.4, interpolation_space="cartesian_space"))
    assert x == approx(0.4, abs=1e-3) and z == approx(-0.25, abs=1e-3)
    assert y[-1] == approx(-0.4, abs=1e-4) and ((y < -0.21) & (y > -0.39)).any()

    arc = {"interpolation_mode": "elliptical", "arc_direction": "above", "secondary_radius": 0.05}
    x, y, z = trace(arm.goto(start, 0.4, interpolation_space="cartesian_space", **arc))
    assert np.hypot((y + 0.3) / 0.1, (z + 0.25) / 0.05) == approx(1, abs=0.02)
    assert z.max() > -0.24

    arm.translate_by(0.05, 0, 0, QUICK)
    play(arm.rotate_by(0, 0, 10, QUICK))
    goal = arm.get_rotation_by(0, 0, 10, initial_pose=ahead(0.45, -0.2, -0.25))
    until(lambda: arm.forward_kinematics() == approx(goal, abs=1e-3))


def test_the_head_turns_in_the_frames_that_the_sdk_expects(reachy, play):
    from pyquaternion import Quaternion

    head = reachy.head

    def faces(axis, degrees):
        wanted = Quaternion(axis=axis, degrees=degrees)
        return Quaternion.absolute_distance(head.get_current_orientation(), wanted) < 1e-4

    play(head.goto_posture(duration=QUICK))
    assert faces([0, 0, 1], 0)
    play(head.look_at(1e4, 1e4, 0, QUICK))
    assert faces([0, 0, 1], 45)
    play(head.goto(Quaternion(axis=[1, 0, 0], degrees=15), QUICK))
    assert faces([1, 0, 0], 15)
    head.goto([0, -5, 0], 0.2)
    play(head.rotate_by(0, 7, 0, QUICK))
    assert faces([0, 1, 0], 12)


def test_the_base_drives_sideways_turns_and_stops_by_itself(connect, until):
    twin, reachy = connect(on=False, kinematic=True, mobile=True)
    base = reachy.mobile_base

    def pose():
        return [base.odometry[key] for key in ("x", "y", "theta")]

    assert base.is_off() and base.turn_on() and twin.powered() == {"base"}
    base.goto(0.03, 0.04, 10)
    base.rotate_by(-10)
    base.translate_by(0, -0.02, wait=True)
    assert pose() == approx([0.03, 0.02, 0], abs=1e-4)
    late = base.goto(0.9, 0, 0, timeout=0.05, wait=True)
    assert status(reachy, late) == "ABORTED"

    base.reset_odometry()
    until(lambda: base._drive_mode == "goto")
    base.set_goal_speed(vy=0.5)
    base.send_speed_command()
    assert base.last_cmd_vel == {"vx": 0, "vy": 0.5, "vtheta": 0}
    until(lambda: pose()[1] > 0 and base.odometry["vy"] == 0)
    assert pose() == approx([0, 0.1, 0], abs=1e-4)

    base.lidar.safety_slowdown_distance = 2.0
    twin.apply({"set": "battery.voltage", "value": 24.6})
    until(lambda: base.battery_voltage == 24.6 and base.lidar.safety_slowdown_distance == 2)


def test_cameras_and_audio_are_absent_without_errors(reachy):
    reachy.audio.play_audio_file("hello.wav")
    assert reachy.audio.get_audio_files() == []
    assert reachy.cameras.teleop is None
