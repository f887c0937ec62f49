"""The quirks of the vendor's published software, as its own client sees them."""

import math

import pytest
from pytest import approx

grpc = pytest.importorskip("grpc")
goto_pb2 = pytest.importorskip("reachy2_sdk_api.goto_pb2")


@pytest.fixture
def robot(connect):
    return connect(kinematic=True, vendor=True, mobile=True)


def state(reachy):
    return reachy._stub.GetReachyState(reachy._robot.id, timeout=20)


def currents(actuator):
    """Of an Orbita 2D's motors, by the inverse of the driver's matrix."""
    x, y = actuator.present_load.x.value, actuator.present_load.y.value
    return sorted(abs(each) / 3.8 for each in (x + y, x - y))


def test_load_is_motor_current_up_to_the_firmwares_limits(robot, until):
    twin, reachy = robot
    arm = reachy.r_arm
    arm.goto([-86, 10, -10, 0, 0, 0, 0], 0.03)
    until(
        lambda: currents(state(reachy).r_arm_state.shoulder_state) == approx([2480, 4180], abs=60)
    )
    twin.apply({"joint": "right_arm", "fault": "locked"})
    arm.goto([-80, 10, -10, 0, 0, 0, 9], 0.03)
    until(lambda: currents(state(reachy).r_arm_state.shoulder_state)[1] == approx(6000, abs=30))
    until(lambda: state(reachy).r_arm_state.wrist_state.present_load.z.value > 0.8 * 3 * 2500)
    arm.set_torque_limits(50)
    until(lambda: currents(state(reachy).r_arm_state.shoulder_state)[1] == approx(3000, abs=30))


def test_the_server_leaves_out_and_makes_up_what_the_vendors_does(robot, until):
    twin, reachy = robot
    twin.apply({"set": "right_arm.temperature", "value": 72})
    now, audit = state(reachy), reachy._stub.Audit(reachy._robot.id, timeout=20)
    assert reachy.r_arm.shoulder.temperatures == {"motor_1": 40, "motor_2": 40}
    assert now.r_arm_state.elbow_state.joint_limits.axis_2.max.value == 100
    assert not now.r_hand_state.HasField("holding_object")
    assert not now.head_state.l_antenna_state.HasField("present_load")
    assert not (audit.r_hand_status.errors or audit.mobile_base_status.errors)
    assert [error.details for error in audit.r_arm_status.elbow_status.errors] == ["Ok"]
    assert reachy.r_arm.is_on() and reachy.mobile_base._drive_mode == "cmd_goto"


def test_a_fault_is_only_lost_torque_and_needs_a_repair(robot, until):
    twin, reachy = robot
    arm = reachy.r_arm
    goto = arm.goto([0, 10, -10, -90, 0, 0, 0], 60, interpolation_mode="linear")
    twin.apply({"set": "right_arm.temperature", "value": 75.5})
    until(lambda: not arm.elbow.is_on())
    twin.apply({"set": "right_arm.temperature", "value": 30})
    arm._stub.TurnOn(arm._part_id)
    assert "right_arm" not in twin.powered() and "left_arm" in twin.powered()
    assert reachy._stub.Audit(reachy._robot.id).r_arm_status.elbow_status.errors[0].details == "Ok"
    assert reachy._get_goto_state(goto).goal_status == goto_pb2.STATUS_EXECUTING
    elbow = arm.elbow.pitch
    until(lambda: elbow.goal_position < elbow.present_position - 0.1)
    twin.apply({"repair": "right_arm"})
    assert "right_arm" not in twin.powered()
    arm._stub.TurnOn(arm._part_id)
    assert "right_arm" in twin.powered()


def test_turning_an_arm_on_takes_its_grippers_angle_for_an_opening(robot, until):
    twin, reachy = robot
    reachy.r_arm.gripper.goto(0.5, 0.03, degrees=False)
    until(lambda: reachy.r_arm.gripper.get_goto_playing().id == -1)
    reachy.r_arm._stub.TurnOn(reachy.r_arm._part_id)
    until(lambda: reachy.r_arm.gripper.opening == 50)
    assert twin.positions()["r_gripper"] == approx(math.radians(62.5))


def test_the_sdks_look_at_is_from_the_eyes(robot, until):
    twin, reachy = robot
    reachy.head.look_at(0.5, 0, 0.15605, 0.03)
    until(lambda: twin.positions()["neck_pitch"] == approx(math.radians(-10), abs=1e-4))


def test_a_stale_server_sends_old_readings_under_new_stamps(robot, until):
    twin, reachy = robot
    twin.apply({"link": "stale"})
    before = state(reachy).r_arm_state.elbow_state
    reachy.r_arm.elbow.pitch.goto(-20, 0.03)
    until(lambda: twin.positions()["r_elbow_pitch"] < -0.3)
    after = state(reachy).r_arm_state.elbow_state
    assert after.timestamp != before.timestamp
    assert (after.present_position, after.present_load) == (
        before.present_position,
        before.present_load,
    )
