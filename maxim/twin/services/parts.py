"""The services of the whole robot, its parts and their actuators."""

import math
from collections.abc import Sequence

import numpy as np

from maxim.twin import proto
from maxim.twin.components import (
    ANTENNAS,
    ARMS,
    GRIPPER_CLOSED,
    GRIPPER_OPEN,
    HANDS,
    HEAD,
    NECK,
    ORBITAS_2D,
    ORBITAS_3D,
    TRIPOD,
    Component,
    Fields,
    Message,
    find,
)
from maxim.twin.kinematics import rigid
from maxim.twin.reports import Reports, describe
from maxim.twin.robot_state import TRIPOD_HEIGHTS, RobotState
from maxim.twin.services import Handler, Service

_HAND_SPEEDS = {"NO_LIMIT": 1.0, "FAST": 0.75, "NORMAL": 0.5, "SLOW": 0.25}
# A program that plays a sound runs on in silence. Empty replies say that no file is kept.
_AUDIO_CALLS = (
    "GetAudioFiles",
    "PlayAudioFile",
    "StopPlaying",
    "RecordAudioFile",
    "StopRecording",
    "UploadAudioFile",
    "DownloadAudioFile",
    "RemoveAudioFile",
)
_UNREACHABLE = {"success": False, "error": {"details": "The pose is out of reach."}}


class PartServices:
    def __init__(self, robot: RobotState, reports: Reports) -> None:
        self._robot = robot
        self._reports = reports

    def by_module(self) -> dict[str, Service]:
        return {
            "reachy": self._whole_robot(),
            "arm": self._arms(),
            "head": self._head(),
            "hand": self._hands(),
            "tripod": self._tripod(),
            "orbita2d": self._actuators(ORBITAS_2D, "GetAllOrbita2d", "orbita2d"),
            "orbita3d": self._actuators(ORBITAS_3D, "GetAllOrbita3d", "info"),
            "dynamixel_motor": self._actuators(ANTENNAS, "GetAllDynamixelMotor", "info"),
            "video": {"GetAvailableCameras": lambda _: None},
            "audio": dict.fromkeys(_AUDIO_CALLS, lambda _: None),
        }

    def _whole_robot(self) -> Service:
        reports = self._reports
        return {
            "GetReachy": lambda _: reports.robot(),
            "GetReachyState": lambda _: reports.robot_state(),
            "StreamReachyState": lambda _: reports.robot_state(),
            "Audit": lambda _: reports.robot_audit(),
            "StreamAudit": lambda _: reports.robot_audit(),
            "SendComponentsCommands": self._command_robot,
        }

    def _any_part(self, parts: Sequence[Component]) -> dict[str, Handler]:
        robot, reports = self._robot, self._reports
        return {
            "GetState": lambda ref: reports.state(find(parts, ref)),
            "Audit": lambda ref: reports.audit(find(parts, ref)),
            "HeartBeat": lambda _: None,
            "TurnOn": lambda ref: robot.turn_on(find(parts, ref)),
            "TurnOff": lambda ref: robot.switch(find(parts, ref), False),
            "ResetDefaultValues": lambda ref: robot.limit(find(parts, ref), 1.0, 1.0),
            "GetJointsLimits": lambda ref: reports.limits(find(parts, ref)),
            "GetTemperatures": lambda ref: reports.temperatures(find(parts, ref)),
            "SetSpeedLimit": lambda r: robot.limit(find(parts, r.id), speed=r.limit / 100),
            "SetTorqueLimit": lambda r: robot.limit(find(parts, r.id), torque=r.limit / 100),
            "SendComponentsCommands": self._command_part,
        }

    def _arms(self) -> Service:
        robot = self._robot
        return self._any_part(ARMS) | {
            "GetAllArms": lambda _: {"arm": [describe(arm) for arm in ARMS]},
            "GetJointPosition": lambda ref: proto.arm_fields(robot.positions(find(ARMS, ref))),
            "GetJointGoalPosition": lambda ref: proto.arm_fields(robot.goals(find(ARMS, ref))),
            "GetCartesianPosition": lambda ref: self._tip(find(ARMS, ref)),
            "ComputeArmFK": self._arm_forward,
            "ComputeArmIK": self._arm_inverse,
            "SendArmCartesianGoal": self._aim_tip,
        }

    def _head(self) -> Service:
        robot = self._robot
        return self._any_part([HEAD]) | {
            "GetAllHeads": lambda _: {"head": [describe(HEAD)]},
            "GetOrientation": lambda _: self._orientation(robot.positions(NECK)),
            "GetJointGoalPosition": lambda _: proto.position_fields(robot.goals(NECK)),
            "ComputeNeckFK": self._neck_forward,
            "ComputeNeckIK": self._neck_inverse,
            "SendNeckJointGoal": lambda r: self._aim(
                NECK, neck_angles(robot, r.joints_goal.rotation)
            ),
        }

    def _hands(self) -> Service:
        robot, common = self._robot, self._any_part(HANDS)
        return common | {
            "GetAllHands": lambda _: {"hand": [describe(hand) for hand in HANDS]},
            "OpenHand": lambda ref: self._aim(find(HANDS, ref), [GRIPPER_OPEN]),
            "CloseHand": lambda ref: self._aim(find(HANDS, ref), [GRIPPER_CLOSED]),
            "SetHandPosition": self._command_hand,
            "GetHandGoalPosition": lambda ref: proto.hand_fields(*robot.goals(find(HANDS, ref))),
            "GetJointLimit": common["GetJointsLimits"],
            "GetTemperature": common["GetTemperatures"],
            "SetSpeedLimit": lambda r: robot.limit(
                find(HANDS, r.id), speed=_HAND_SPEEDS[proto.enum_name(r, "limit")]
            ),
        }

    def _tripod(self) -> Service:
        return {
            "GetTripod": lambda _: describe(TRIPOD),
            "GetState": lambda _: self._reports.state(TRIPOD),
            "GetJointsLimits": lambda _: {
                "height_limit": proto.named(("min", "max"), TRIPOD_HEIGHTS)
            },
            "SendCommand": lambda r: self._set_height(r.height_position.value),
            "ResetDefaultValues": lambda _: self._set_height(TRIPOD_HEIGHTS[0]),
        }

    def _actuators(self, components: Sequence[Component], listing: str, field: str) -> Service:
        reports = self._reports
        return {
            listing: lambda _: {field: [describe(component) for component in components]},
            "GetState": lambda r: reports.state(find(components, r.id)),
            "StreamState": lambda r: reports.state(find(components, r.req.id)),
            "Audit": lambda ref: reports.audit(find(components, ref)),
            "HeartBeat": lambda _: None,
            "SendCommand": self._command_actuators,
            "StreamCommand": self._command_actuators,
        }

    def _aim(self, component: Component, goals: Sequence[float]) -> None:
        for servo, goal in zip(self._robot.servos(component), goals, strict=True):
            servo.aim(goal)

    def _set_height(self, height: float) -> None:
        if math.isfinite(height):
            self._robot.tripod_height = float(np.clip(height, *TRIPOD_HEIGHTS))

    def _command_robot(self, request: Message) -> None:
        for field, commands in request.ListFields():
            (self._command_hand if "hand" in field.name else self._command_part)(commands)

    def _command_part(self, request: Message) -> None:
        for _, commands in request.ListFields():
            self._command_actuators(commands)

    def _command_hand(self, request: Message) -> None:
        self._aim(find(HANDS, request.id), [proto.hand_angle(request.position)])

    def _command_actuators(self, request: Message) -> None:
        """What a command leaves out is read as NaN, which a servo ignores."""
        for command in request.cmd:
            # The SDK switches an actuator of three axes with the message for one of two.
            component = find((*ORBITAS_2D, *ORBITAS_3D, *ANTENNAS), command.id)
            servos = self._robot.servos(component)
            if command.HasField("compliant"):
                self._robot.switch(component, not command.compliant.value)
            for servo, goal, speed, torque in zip(servos, *_settings(command), strict=False):
                servo.aim(goal)
                servo.limit_speed(speed)
                servo.limit_torque(torque)

    def _tip(self, arm: Component) -> Fields:
        return proto.matrix_fields(self._robot.chains[arm].forward(self._robot.positions(arm)))

    def _arm_forward(self, request: Message) -> Fields:
        arm = find(ARMS, request.id)
        angles = self._robot.positions(arm)
        if request.HasField("position"):
            angles = proto.arm_angles(request.position)
        if not np.isfinite(angles).all():
            return {"success": False}
        pose = proto.matrix_fields(self._robot.chains[arm].forward(angles))
        return {"success": True, "end_effector": {"pose": pose}}

    def _arm_inverse(self, request: Message) -> Fields:
        arm = find(ARMS, request.id)
        near = self._robot.positions(arm)
        angles = solve(self._robot, arm, request.target.pose, request, near)
        if angles:
            return {"success": True, "arm_position": proto.arm_fields(angles)}
        return _UNREACHABLE

    def _aim_tip(self, request: Message) -> None:
        arm = find(ARMS, request.id)
        near = self._robot.goals(arm)
        angles = solve(self._robot, arm, request.goal_pose, request, near)
        if angles:
            self._aim(arm, angles)

    def _orientation(self, angles: Sequence[float]) -> Fields:
        return proto.quaternion_fields(self._robot.neck.forward(angles))

    def _neck_forward(self, request: Message) -> Fields:
        angles = proto.rotation_angles(request.position.neck_position)
        if not np.isfinite(angles).all():
            return {"success": False}
        return {"success": True, "orientation": {"rotation": self._orientation(angles)}}

    def _neck_inverse(self, request: Message) -> Fields:
        angles = self._robot.neck.inverse(proto.rotation_matrix(request.target.rotation))
        if not np.isfinite(angles).all():
            return _UNREACHABLE
        return {"success": True, "position": proto.position_fields(angles)}


def solve(
    robot: RobotState, arm: Component, matrix: Message, request: Message, near: Sequence[float]
) -> list[float] | None:
    """Angles for a pose, close to the request's `q0` if it has one."""
    if request.HasField("q0"):
        near = proto.arm_angles(request.q0)
    pose = rigid(list(matrix.data))
    if pose is None or not np.isfinite(near).all():
        return None
    return robot.chains[arm].inverse(pose, near)


def neck_angles(robot: RobotState, rotation: Message) -> list[float]:
    """Angles are those of the joints, but a quaternion or a matrix is in the torso's frame."""
    if rotation.HasField("rpy"):
        return proto.numbers(rotation.rpy, proto.RPY)
    return robot.neck.inverse(proto.rotation_matrix(rotation))


def _settings(command: Message) -> list[list[float]]:
    """The goals, speed limits and torque limits of an actuator's command, for each motor."""
    kind, nan = command.DESCRIPTOR.name, math.nan
    if kind == "DynamixelMotorCommand":
        fields = ("goal_position", "speed_limit", "torque_limit")
        return [[value] for value in proto.numbers(command, fields, nan)]
    if kind == "Orbita2dCommand":
        goals = proto.numbers(command.goal_position, proto.AXES, nan)
    else:
        goals = proto.rotation_angles(command.goal_position, nan)
    motors, limits = proto.MOTORS[: len(goals)], (command.speed_limit, command.torque_limit)
    return [goals, *(proto.numbers(limit, motors, nan) for limit in limits)]
