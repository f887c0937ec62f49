"""Where the vendor's published software departs from what its API suggests.

Written from firmware_Poulpe, poulpe_ethercat_controller, orbita2d_control, orbita3d_control,
reachy2_sdk_server and ros2_pollen_toolbox. Each method names the place that it follows.
"""

import math
import random
from collections.abc import Callable, Sequence

import numpy as np
from scipy.spatial.transform import Rotation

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
    WHEELS,
    Component,
    Fields,
)
from maxim.twin.currents import ORBITA_2D, ORBITA_3D
from maxim.twin.proto import AXES, RPY, named
from maxim.twin.reports import Reports
from maxim.twin.robot_state import RobotState
from maxim.twin.simulation import TwinSimulation

_ORBITAS = (*ORBITAS_2D, *ORBITAS_3D)
_HARMLESS = ("Ok", "HighTemperatureState")
_EYES = (0.035, 0.0, 0.15605)  # in the torso's frame, as the server's goto.py has them
_NO_LIMITS = named(("min", "max"), (0.0, 100.0))
_ANTENNA_FIELDS = ("present_position", "goal_position", "temperature", "compliant")
_HAND_FIELDS = ("opening", "present_position", "goal_position", "compliant")


class VendorRobotState(RobotState):
    """A robot whose boards cut their torque on a fault, behind a server that checks nothing."""

    workers = 10
    base_on_mode = "CMD_GOTO"

    def __init__(self, simulation: TwinSimulation, mobile: bool) -> None:
        super().__init__(simulation, mobile, constant_temperatures=True)
        for servo in simulation.servos.values():
            servo.keeps_goal = True  # the ROS controller holds it, whether or not torque is on
        if mobile:
            self.base.mode = self.base_on_mode  # zuuu_hal starts in it

    def advance(self) -> None:
        """The firmware's fault state has no torque, and only a power cycle leaves it."""
        for actuator in (*_ORBITAS, *ANTENNAS, *HANDS):
            if self._is_faulted(actuator.joints):
                self.switch(actuator, False)
        if self.mobile and self.base.driven and self._is_faulted(WHEELS):
            self.set_base_mode("EMERGENCY_STOP")
        super().advance()

    def _is_faulted(self, joints: Sequence[str]) -> bool:
        return self.simulation.status(joints) not in _HARMLESS

    def switch(self, component: Component, on: bool) -> None:
        """The EtherCAT controller skips a faulted board without an error. Gotos play on."""
        for actuator in component.actuators or (component,):
            for servo in self.servos(actuator):
                servo.switch(on and not self._is_faulted(actuator.joints))

    def set_base_mode(self, mode: str) -> None:
        super().set_base_mode("EMERGENCY_STOP" if self._is_faulted(WHEELS) else mode)

    def turn_on(self, part: Component) -> None:
        """`set_all_joints_to_current_position` comes first, for an arm or the head.

        It picks an arm's joints by their first letter, and so the gripper's too, whose angle
        the router then takes for a share of the opening.
        """
        if part not in HANDS:
            for servo in self.servos(part):
                servo.aim(servo.position)
        if part in ARMS:
            (finger,) = self.servos(HANDS[ARMS.index(part)])
            opening = min(max(finger.position, 0.0), 1.0)
            finger.aim(GRIPPER_CLOSED + opening * (GRIPPER_OPEN - GRIPPER_CLOSED))
        self.switch(part, True)

    def limit(self, part: Component, speed: float = math.nan, torque: float = math.nan) -> None:
        """A part's limits reach only its Orbitas."""
        if part not in HANDS:
            super().limit(NECK if part is HEAD else part, speed, torque)

    def takes_gotos(self, component: Component) -> bool:
        """The action server never asks whether torque is on. Only the SDK does."""
        return True

    def gaze(self, point: Sequence[float]) -> list[float]:
        """The shortest turn from straight ahead to the point, as seen from the eyes."""
        x, y, z = np.array(point) - _EYES
        sideways = math.hypot(y, z)
        if not math.isfinite(x + sideways):
            return [math.nan] * 3
        axis = np.array([0.0, -z, y]) / max(sideways, 1e-12)
        return self.neck.inverse(Rotation.from_rotvec(axis * math.atan2(sideways, x)).as_matrix())

    def odometry(self) -> Sequence[float]:
        """The heading comes out of a quaternion, so it wraps around."""
        x, y, theta, *velocity = super().odometry()
        return (x, y, math.remainder(theta, math.tau), *velocity)


class VendorReports(Reports):
    """What the `GetState` and `Audit` methods of reachy2_sdk_server fill in, and no more."""

    def __init__(self, robot: RobotState, api_version: str, is_stale: Callable[[], bool]) -> None:
        super().__init__(robot, api_version, is_stale)
        self._noise = random.Random(0)

    def robot(self) -> Fields:
        robot = super().robot()
        del robot["info"]["version_hard"]
        return robot

    def audit(self, component: Component) -> Fields:
        """The ROS interfaces store the error byte only in the cycles that do not read it."""
        if component is HEAD:
            return {"neck_status": self.audit(NECK)}
        if component in ARMS:
            return super().audit(component)
        return {"errors": [{"details": "Ok"}]} if component in _ORBITAS else {}

    def limits(self, component: Component) -> Fields:
        if component in _ORBITAS:
            return dict.fromkeys(AXES if component in ORBITAS_2D else RPY, _NO_LIMITS)
        return _NO_LIMITS if component in ANTENNAS else {}

    def temperatures(self, part: Component) -> Fields:
        return {}

    def _orbita(self, component: Component) -> Fields:
        transmission = ORBITA_2D if component in ORBITAS_2D else ORBITA_3D
        load = transmission.load(self._robot.servos(component), self._noise)
        return super()._orbita(component) | {"present_load": named("xyz", load)}

    def _antenna(self, component: Component) -> Fields:
        state = super()._antenna(component)
        return {field: state[field] for field in (*_ANTENNA_FIELDS, "joint_limits")}

    def _hand(self, component: Component) -> Fields:
        state = super()._hand(component)
        return {field: state[field] for field in _HAND_FIELDS}
