"""The services of the mobile base."""

import math

from maxim.twin import proto
from maxim.twin.base import SAFETY_DISTANCES
from maxim.twin.components import BASE, Fields, Message
from maxim.twin.reports import Reports, describe
from maxim.twin.robot_state import RobotState
from maxim.twin.services import Handler, Service

POSE = ("x", "y", "theta")
_DIRECTION_SECONDS = 0.2  # a speed command lapses, so a client that dies leaves the base at rest


def _ack(success: bool = True) -> Fields:
    return {"success": proto.boxed(success)}


class BaseServices:
    def __init__(self, robot: RobotState, reports: Reports) -> None:
        self._robot = robot
        self._base = robot.base
        self._reports = reports

    def by_module(self) -> dict[str, Service]:
        base, robot, reports = self._base, self._robot, self._reports
        if not robot.mobile:
            return {"mobile_base_utility": {"GetAllMobileBases": lambda _: None}}
        return {
            "mobile_base_utility": {
                "GetAllMobileBases": lambda _: {"mobile_base": [describe(BASE)]},
                "GetState": lambda _: reports.state(BASE),
                "Audit": lambda _: reports.audit(BASE),
                "HeartBeat": lambda _: None,
                "TurnOn": lambda _: robot.set_base_mode(robot.base_on_mode),
                "TurnOff": lambda _: robot.set_base_mode("FREE_WHEEL"),
                "SetZuuuMode": self._set_mode,
                "GetZuuuMode": self._state_of("zuuu_mode"),
                "SetControlMode": self._set_control_mode,
                "GetControlMode": self._state_of("control_mode"),
                "GetBatteryLevel": self._state_of("battery_level"),
                "GetOdometry": lambda _: proto.named(
                    (*POSE, "vx", "vy", "vtheta"), robot.odometry()
                ),
                "ResetOdometry": self._reset_odometry,
            },
            "mobile_base_mobility": {
                "SendDirection": self._send_direction,
                "SendSetSpeed": self._send_speed,
                "GetLastDirection": lambda _: proto.named(POSE, base.command),
                "DistanceToGoal": self._distance,
            },
            "mobile_base_lidar": {
                "SetZuuuSafety": self._set_safety,
                "GetZuuuSafety": self._state_of("lidar_safety"),
                "ResetDefaultSafetyDistances": self._reset_safety,
                "GetLidarMap": lambda _: None,
                "GetLidarObstacleDetectionStatus": lambda _: {"status": "NO_OBJECT_DETECTED"},
            },
        }

    def _state_of(self, field: str) -> Handler:
        return lambda _: dict(self._reports.state(BASE)[field])

    def _set_mode(self, request: Message) -> Fields:
        mode = proto.enum_name(request, "mode")
        known = not mode.startswith("NONE")
        if known and mode != self._base.mode:
            self._robot.set_base_mode(mode)
        return _ack(known)

    def _set_control_mode(self, request: Message) -> Fields:
        mode = proto.enum_name(request, "mode")
        known = not mode.startswith("NONE")
        if known:
            self._base.control_mode = mode
        return _ack(known)

    def _reset_odometry(self, _: Message) -> Fields:
        self._robot.gotos.clear(BASE, "STATUS_ABORTED")
        self._base.pose = self._base.goal = (0.0, 0.0, 0.0)
        return _ack()

    def _send_direction(self, request: Message) -> Fields:
        velocity = proto.numbers(request.direction, POSE)
        listens = self._base.mode in ("CMD_VEL", "CMD_GOTO")
        return _ack(listens and self._base.drive(velocity, _DIRECTION_SECONDS))

    def _send_speed(self, request: Message) -> Fields:
        *velocity, seconds = proto.numbers(request, ("x_vel", "y_vel", "rot_vel", "duration"))
        if self._base.driven:
            self._robot.set_base_mode("SPEED")
        return _ack(self._base.drive(velocity, seconds))

    def _distance(self, _: Message) -> Fields:
        x, y, theta = self._base.to_goal()
        names = ("delta_x", "delta_y", "delta_theta", "distance")
        return proto.named(names, (x, y, theta, math.hypot(x, y)))

    def _set_safety(self, request: Message) -> Fields:
        slow, stop = proto.numbers(request, ("safety_distance", "critical_distance"))
        self._base.safety_on, self._base.safety_distances = request.safety_on.value, (slow, stop)
        return _ack()

    def _reset_safety(self, _: Message) -> Fields:
        self._base.safety_distances = SAFETY_DISTANCES
        return _ack()
