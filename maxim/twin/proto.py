"""Between the vendor's small messages and plain numbers. Replies are written as dicts of fields."""

import math
from collections.abc import Iterable, Sequence

import numpy as np
from scipy.spatial.transform import Rotation

from maxim.arrays import Floats
from maxim.twin.components import GRIPPER_CLOSED, GRIPPER_OPEN, Fields, Message
from maxim.twin.kinematics import ball_angles

AXES = ("axis_1", "axis_2")
RPY = ("roll", "pitch", "yaw")
MOTORS = ("motor_1", "motor_2", "motor_3")


def boxed(value: float) -> Fields:
    return {"value": value}


def named(names: Iterable[str], values: Iterable[float]) -> Fields:
    """Spare names are dropped, so that one list serves actuators of two motors and of three."""
    return {name: {"value": value} for name, value in zip(names, values, strict=False)}


def numbers(message: Message, names: Iterable[str], missing: float = 0.0) -> list[float]:
    return [getattr(message, name).value if message.HasField(name) else missing for name in names]


def enum_name(message: Message, field: str) -> str:
    values = message.DESCRIPTOR.fields_by_name[field].enum_type.values_by_number
    return str(values.get(getattr(message, field), values[0]).name)


def position_fields(angles: Sequence[float]) -> Fields:
    """Of an actuator with two axes or three."""
    return named(AXES, angles) if len(angles) == 2 else {"rpy": named(RPY, angles)}


def arm_fields(angles: Sequence[float]) -> Fields:
    return {
        "shoulder_position": position_fields(angles[:2]),
        "elbow_position": position_fields(angles[2:4]),
        "wrist_position": position_fields(angles[4:]),
    }


def arm_angles(position: Message) -> list[float]:
    return [
        *numbers(position.shoulder_position, AXES),
        *numbers(position.elbow_position, AXES),
        *rotation_angles(position.wrist_position),
    ]


def rotation_matrix(rotation: Message) -> Floats:
    """All NaN if the message holds no rotation."""
    q, data = rotation.q, rotation.matrix.data
    angles = numbers(rotation.rpy, RPY)
    if rotation.HasField("rpy") and np.isfinite(angles).all():
        return np.array(Rotation.from_euler("XYZ", angles).as_matrix())
    if 1e-9 < math.hypot(q.x, q.y, q.z, q.w) < 1e9:
        return np.array(Rotation.from_quat([q.x, q.y, q.z, q.w]).as_matrix())
    return np.array(data).reshape(3, 3) if len(data) == 9 else np.full((3, 3), np.nan)


def rotation_angles(rotation: Message, missing: float = 0.0) -> list[float]:
    if rotation.WhichOneof("rotation") in ("rpy", None):
        return numbers(rotation.rpy, RPY, missing)
    return list(ball_angles(rotation_matrix(rotation)).tolist())


def quaternion_fields(pose: Floats) -> Fields:
    quaternion = Rotation.from_matrix(pose[:3, :3]).as_quat(canonical=True)
    return {"q": dict(zip("xyzw", quaternion.tolist(), strict=True))}


def matrix_fields(pose: Floats) -> Fields:
    return {"data": pose.ravel().tolist()}


def hand_fields(angle: float) -> Fields:
    return {"parallel_gripper": {"position": boxed(angle)}}


def hand_angle(position: Message) -> float:
    """NaN if the message holds none."""
    gripper = position.parallel_gripper
    (angle,) = numbers(gripper, ["position"], math.nan)
    if gripper.HasField("opening_percentage"):  # a share from 0 to 1, despite its name
        angle = GRIPPER_CLOSED + gripper.opening_percentage.value * (GRIPPER_OPEN - GRIPPER_CLOSED)
    return float(np.clip(angle, GRIPPER_CLOSED, GRIPPER_OPEN))
