"""Reading the robot's protobuf messages. A field that is missing never reads as zero."""

import math
from typing import Any

from maxim.backends.reachy.limbs import (
    ACTUATORS,
    ANTENNAS,
    ARMS,
    BASE,
    HANDS,
    JOINTS,
    NECK,
    OK,
    UNKNOWN,
    LimbState,
    Odometry,
    worst,
)

# What the vendor's server sends for every motor, whatever its temperature.
PLACEHOLDER_DEGREES = 40.0
_ACTUATORS_OF = {
    limb: [name for name, own in ACTUATORS.items() if own[0] in joints]
    for limb, joints in JOINTS.items()
}
_GRIP_GAP = 0.1  # radians by which an object keeps the fingers from their goal


def _numbers(message: Any, *names: str) -> list[float]:
    return [getattr(message, n).value if message.HasField(n) else math.nan for n in names]


def nanoseconds(message: Any) -> int:
    return int(message.timestamp.seconds * 1_000_000_000 + message.timestamp.nanos)


def _powered(actuator: Any) -> bool:
    return bool(actuator.HasField("compliant") and not actuator.compliant.value)


def _temperature(degrees: list[float]) -> float | None:
    return None if all(each == PLACEHOLDER_DEGREES for each in degrees) else worst(degrees)


def _orbitas(limb: str, part: Any, pairs: list[Any], ball: Any) -> LimbState:
    present, goal, load, speed, torque, moving = [], [], [], [], [], []
    heat: list[float | None] = []
    velocity = [rate for pair in pairs for rate in _numbers(pair.present_speed, *"xy")]
    for actuator in (*pairs, ball):
        if actuator is ball:
            count = 3
            present += _numbers(actuator.present_position.rpy, "roll", "pitch", "yaw")
            goal += _numbers(actuator.goal_position.rpy, "roll", "pitch", "yaw")
            # Its speed is a vector in the actuator's own frame, not one for each joint.
            moving += [math.hypot(*_numbers(actuator.present_speed, *"xyz"))] * 3
        else:
            count = 2
            present += _numbers(actuator.present_position, "axis_1", "axis_2")
            goal += _numbers(actuator.goal_position, "axis_1", "axis_2")
            moving += [abs(each) for each in _numbers(actuator.present_speed, *"xy")]
        motors = ("motor_1", "motor_2", "motor_3")[:count]
        load += _numbers(actuator.present_load, *"xyz"[:count])
        heat += [_temperature(_numbers(actuator.temperature, *motors))] * count
        speed += _numbers(actuator.speed_limit, *motors)
        torque += _numbers(actuator.torque_limit, *motors)
    powered, joints = [_powered(actuator) for actuator in (*pairs, ball)], JOINTS[limb]
    names = _ACTUATORS_OF[limb]
    limp = [name for name, on in zip(names, powered, strict=True) if not on and name != limb]
    return LimbState(
        all(powered),
        any(powered),
        dict(zip(joints, present, strict=True)),
        dict(zip(joints, goal, strict=True)),
        dict(zip(joints, load, strict=True)),
        dict(zip(joints, heat, strict=True)),
        -worst([-each for each in speed]),
        -worst([-each for each in torque]),
        stamp=nanoseconds(part),
        speed=dict(zip(joints, moving, strict=True)),
        limp=tuple(limp),
        velocity=dict(zip(joints, velocity, strict=False)),
    )


def _hand(limb: str, hand: Any) -> LimbState:
    (joint,), on = JOINTS[limb], _powered(hand)
    (present,) = _numbers(hand.present_position.parallel_gripper, "position")
    (goal,) = _numbers(hand.goal_position.parallel_gripper, "position")
    gripping = on and (hand.holding_object.value or not present - goal <= _GRIP_GAP)
    return LimbState(on, on, {joint: present}, {joint: goal}, gripping=gripping)


def _antenna(limb: str, motor: Any) -> LimbState:
    present, goal, load, degrees = _numbers(
        motor, "present_position", "goal_position", "present_load", "temperature"
    )
    on, heat = _powered(motor), _temperature([degrees])
    return LimbState(on, on, {limb: present}, {limb: goal}, {limb: load}, {limb: heat})


def _base(base: Any) -> LimbState:
    modes = base.zuuu_mode.DESCRIPTOR.fields_by_name["mode"].enum_type.values_by_name
    on = base.zuuu_mode.mode not in (modes["FREE_WHEEL"].number, modes["EMERGENCY_STOP"].number)
    (volts,) = _numbers(base.battery_level, "level")
    lidar = base.lidar_safety.obstacle_detection_status
    statuses = lidar.DESCRIPTOR.fields_by_name["status"].enum_type.values_by_name
    obstructed = lidar.status == statuses["OBJECT_DETECTED_STOP"].number
    return LimbState(on, on, volts=volts, obstructed=obstructed)


def limb_states(state: Any) -> dict[str, LimbState]:
    """From a ReachyState: the limbs that the robot has, and has enabled."""
    limbs = {}
    for name, hand in zip(ARMS, HANDS, strict=True):
        arm = getattr(state, f"{name}_state")
        if arm.activated:
            pairs = [arm.shoulder_state, arm.elbow_state]
            limbs[name] = _orbitas(name, arm, pairs, arm.wrist_state)
            if state.HasField(f"{hand}_state"):
                limbs[hand] = _hand(hand, getattr(state, f"{hand}_state"))
    head = state.head_state
    if head.activated:
        limbs[NECK] = _orbitas(NECK, head, [], head.neck_state)
        for name in ANTENNAS:
            if head.HasField(f"{name}_state"):
                limbs[name] = _antenna(name, getattr(head, f"{name}_state"))
    if state.mobile_base_state.ListFields():
        limbs[BASE] = _base(state.mobile_base_state)
    return limbs


def odometry_of(vector: Any) -> Odometry:
    """From an OdometryVector."""
    x, y, heading, *velocities = _numbers(vector, "x", "y", "theta", "vx", "vy", "vtheta")
    return Odometry(x, y, heading, math.hypot(*velocities))


def _complaints(statuses: list[Any], if_silent: str) -> frozenset[str]:
    said = [[error.details for error in status.errors] or [if_silent] for status in statuses]
    # The robot's words reach terminals and files.
    words = ("".join(filter(str.isalnum, word))[:60] or if_silent for each in said for word in each)
    return frozenset(words) - {OK}


def complaints(status: Any) -> dict[str, frozenset[str]]:
    """From a ReachyStatus: by limb, every status but Ok.

    The vendor's server audits only the arms and the neck, so silence is suspect only there.
    """
    head = status.head_status
    found = {
        NECK: _complaints([head.neck_status], UNKNOWN),
        BASE: _complaints([status.mobile_base_status], OK),
    }
    for name in ARMS:
        arm = getattr(status, f"{name}_status")
        actuators = [arm.shoulder_status, arm.elbow_status, arm.wrist_status]
        found[name] = _complaints(actuators, UNKNOWN)
    for owner, names in ((status, HANDS), (head, ANTENNAS)):
        found |= {name: _complaints([getattr(owner, f"{name}_status")], OK) for name in names}
    return found
