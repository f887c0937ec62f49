"""What the robot says of itself: its description, its state and its audit.

Every field is filled, since the SDK's background threads die silently on one that is missing.
"""

import time
from collections.abc import Callable

from maxim.backends.reachy.spec import TWIN_SERIAL
from maxim.twin import wire
from maxim.twin.layout import (
    ANTENNAS,
    ARMS,
    BASE,
    GRIPPER_CLOSED,
    GRIPPER_OPEN,
    HANDS,
    HEAD,
    ORBITAS_2D,
    PARTS,
    ROBOT,
    TRIPOD,
    WHEELS,
    Fields,
    Unit,
)
from maxim.twin.machine import Machine
from maxim.twin.wire import MOTORS, boxed, named

_INFO = {"serial_number": TWIN_SERIAL, "version_hard": "twin", "version_soft": "twin"}
_GAINS = named("pid", (0.0, 0.0, 0.0))
_HOLDING_GAP = 0.05  # radians by which something keeps a gripper from its goal
_HOLDING_SPEED = 0.05


def slots(part: Unit) -> dict[str, Unit]:
    """A part's actuators, by the word that begins their fields in its messages."""
    words = ("neck", "l_antenna", "r_antenna") if part is HEAD else ("shoulder", "elbow", "wrist")
    return dict(zip(words, part.actuators, strict=True))


def describe(unit: Unit) -> Fields:
    if unit in HANDS:
        return {"part_id": unit.ref, "info": _INFO, "type": "PARALLEL_GRIPPER"}
    if unit in PARTS:
        actuators = {word: describe(actuator) for word, actuator in slots(unit).items()}
        return {"part_id": unit.ref, "info": _INFO, "description": actuators}
    if unit in (BASE, TRIPOD):
        return {"part_id": unit.ref, "info": _INFO}
    axes = [joint.rsplit("_", 1)[1].upper() for joint in unit.joints if unit in ORBITAS_2D]
    return {"id": unit.ref, **dict(zip(wire.AXES, axes, strict=False))}


def _stamp() -> Fields:
    seconds, nanos = divmod(time.time_ns(), 10**9)
    return {"seconds": seconds, "nanos": nanos}


class Reports:
    def __init__(self, machine: Machine, api_version: str, is_stale: Callable[[], bool]) -> None:
        """While `is_stale()`, the motors' last states are sent again under new stamps."""
        self._machine = machine
        self._is_stale = is_stale
        self._last: dict[Unit, Fields] = {}
        self._api_version = api_version
        self._parts = (*PARTS, TRIPOD, *([BASE] if machine.mobile else []))

    def robot(self) -> Fields:
        # Never REAL, so that a program that passes fake_only=True runs.
        mode = "FAKE" if self._machine.plant.kinematic else "GAZEBO"
        info = _INFO | {"api_version": self._api_version, "core_mode": mode}
        return {"id": ROBOT.ref, "info": info} | {part.name: describe(part) for part in self._parts}

    def robot_state(self) -> Fields:
        states = {f"{part.name}_state": self.state(part) for part in self._parts}
        return {"id": ROBOT.ref, "timestamp": _stamp(), **states}

    def robot_audit(self) -> Fields:
        audits = {f"{part.name}_status": self.audit(part) for part in self._parts}
        return {"id": ROBOT.ref, "timestamp": _stamp(), **audits}

    def audit(self, unit: Unit) -> Fields:
        if unit.actuators:
            return {f"{word}_status": self.audit(each) for word, each in slots(unit).items()}
        joints = WHEELS if unit is BASE else unit.joints
        return {"errors": [{"details": self._machine.plant.status(joints) if joints else "Ok"}]}

    def state(self, unit: Unit) -> Fields:
        if unit is TRIPOD:
            height = [self._machine.tripod_height] * 2
            heights = named(("present_position", "goal_position"), height)
            return {"part_id": unit.ref, "height": heights}
        if unit in HANDS:
            return self._motors(unit, self._hand)
        if unit is BASE:
            own = self._base()
        elif unit in (*ARMS, HEAD):
            own = {f"{word}_state": self.state(each) for word, each in slots(unit).items()}
            own["activated"] = True
        else:
            own = self._motors(unit, self._antenna if unit in ANTENNAS else self._orbita)
        return {"id": unit.ref, "timestamp": _stamp(), **own}

    def _motors(self, unit: Unit, read: Callable[[Unit], Fields]) -> Fields:
        if unit not in self._last or not self._is_stale():
            self._last[unit] = read(unit)
        return self._last[unit]

    def limits(self, unit: Unit) -> Fields:
        if unit.actuators:
            return {f"{word}_limits": self.limits(each) for word, each in slots(unit).items()}
        if unit in HANDS:
            return {"parallel_gripper": {"limits": {"min": GRIPPER_CLOSED, "max": GRIPPER_OPEN}}}
        joints = [servo.drive.joint for servo in self._machine.servos(unit)]
        ends = [named(("min", "max"), (joint.low, joint.high)) for joint in joints]
        if unit in ANTENNAS:
            return ends[0]
        return dict(zip(wire.AXES if len(ends) == 2 else wire.RPY, ends, strict=True))

    def temperatures(self, part: Unit) -> Fields:
        of = self._machine.temperatures
        if part in HANDS:
            return {"parallel_gripper": dict.fromkeys(("motor", "driver"), of(part)[0])}
        return {
            f"{word}_temperature": of(each)[0] if each in ANTENNAS else named(MOTORS, of(each))
            for word, each in slots(part).items()
        }

    def _orbita(self, unit: Unit) -> Fields:
        machine = self._machine
        servos = machine.servos(unit)
        return {
            "present_position": wire.position_fields([servo.position for servo in servos]),
            "goal_position": wire.position_fields([servo.goal for servo in servos]),
            "present_speed": named("xyz", [servo.drive.velocity for servo in servos]),
            "present_load": named("xyz", [servo.drive.torque for servo in servos]),
            "temperature": named(MOTORS, machine.temperatures(unit)),
            "speed_limit": named(MOTORS, [servo.speed_limit for servo in servos]),
            "torque_limit": named(MOTORS, [servo.torque_limit for servo in servos]),
            "compliant": boxed(not servos[0].stiff),
            "joint_limits": self.limits(unit),
            "pid": dict.fromkeys(MOTORS[: len(servos)], _GAINS),
        }

    def _antenna(self, unit: Unit) -> Fields:
        (servo,) = self._machine.servos(unit)
        return {
            "present_position": boxed(servo.position),
            "goal_position": boxed(servo.goal),
            "present_speed": boxed(servo.drive.velocity),
            "present_load": boxed(servo.drive.torque),
            "temperature": boxed(self._machine.temperatures(unit)[0]),
            "speed_limit": boxed(servo.speed_limit),
            "torque_limit": boxed(servo.torque_limit),
            "compliant": boxed(not servo.stiff),
            "joint_limits": self.limits(unit),
            "pid": _GAINS,
        }

    def _hand(self, unit: Unit) -> Fields:
        (servo,) = self._machine.servos(unit)
        opening = (servo.position - GRIPPER_CLOSED) / (GRIPPER_OPEN - GRIPPER_CLOSED)
        kept_open = servo.position - servo.goal > _HOLDING_GAP
        return {
            "opening": boxed(min(max(opening, 0.0), 1.0)),
            "force": boxed(abs(servo.drive.torque)),
            "holding_object": boxed(kept_open and abs(servo.drive.velocity) < _HOLDING_SPEED),
            "present_position": wire.hand_fields(servo.position),
            "goal_position": wire.hand_fields(servo.goal),
            "compliant": boxed(not servo.stiff),
            "joints_limits": self.limits(unit),
            "temperatures": self.temperatures(unit),
        }

    def _base(self) -> Fields:
        base = self._machine.base
        return {
            "activated": True,
            "battery_level": {"level": boxed(self._machine.plant.voltage)},
            "zuuu_mode": {"mode": base.mode},
            "control_mode": {"mode": base.control_mode},
            "lidar_safety": {
                "safety_on": boxed(base.safety_on),
                **named(("safety_distance", "critical_distance"), base.safety_distances),
                "obstacle_detection_status": {"status": "NO_OBJECT_DETECTED"},
            },
        }
