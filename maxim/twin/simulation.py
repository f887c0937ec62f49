"""The simulated robot: the PyBullet backend, stepped by the twin's clock and steered by servos."""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from maxim.backends.bullet.backend import BulletBackend
from maxim.backends.bullet.vitals import BatteryGauge, HeatGauge
from maxim.backends.physical import (
    AuditFault,
    Drop,
    JointRepair,
    LinkFault,
    Payload,
    PhysicalFault,
    Push,
)
from maxim.backends.protocol import Binding, Commands
from maxim.body.physics import Heat
from maxim.errors import MaximError
from maxim.twin.components import ARMS, JOINTS, ORBITAS_2D, ORBITAS_3D, WHEELS
from maxim.twin.servo import Servo

PERIOD = 0.01
WRIST_CONE = math.radians(42.5)
_WARNING_DEGC, _FAULT_DEGC = 65.0, 75.0
_UNMODELLED_DEGC = 30.0
_MAINS_VOLTS = 30.0


class _MotorHeat(HeatGauge):
    def motors(self) -> dict[str, float]:
        """By joint, where the vital holds only the hottest."""
        self.sample(0.0)  # takes in a value that an event has just set
        return {d.joint.name: heat for d, heat in zip(self._drives, self._motors, strict=True)}


class TwinSimulation(BulletBackend):
    """The twin's physics, heat and board statuses.

    The engine's tick only brings events. Motion comes from `advance`, once a `PERIOD`.

    Args:
        kinematic: Joints are at their goals at once, with no physics.
        on_link: Takes the events that are about the server.

    Attributes:
        servos: By joint, after `connect`.
        temperatures: The true °C of each joint's motor.
    """

    def __init__(self, kinematic: bool, on_link: Callable[[LinkFault], None]) -> None:
        super().__init__()
        self.kinematic = kinematic
        self._on_link = on_link
        self._reported: dict[str, str] = {}  # by joint; it stays until a repair
        self._pushes: list[Push] = []
        self._pushing: list[Push] = []
        self._weights: dict[int, float] = {}
        self.temperatures = dict.fromkeys(JOINTS, _UNMODELLED_DEGC)

    def bind(self, binding: Binding) -> Collection[str]:
        measured = super().bind(replace(binding, dt=PERIOD))
        # The base moves by kinematics alone, so the physics need not keep the robot upright.
        self.mechanism.spec = self.mechanism.spec.model_copy(update={"fixed_base": True})
        return measured

    def connect(self) -> None:
        super().connect()
        (world,), state = self.worlds, self._binding.state
        self._drives = {drive.joint.name: drive for drive in world.robot.drives.values()}
        self.servos = {name: Servo(self._drives[name]) for name in JOINTS}
        self._heat = []
        for at, gauge in enumerate(world.gauges):
            vital = gauge.vital
            if isinstance(vital.source, Heat) and vital.part is not None:
                drives = world.robot.of(self.mechanism.limbs[vital.part].joints)
                heat = _MotorHeat(vital.source, vital, drives, state, 0, world.substep)
                self._heat.append(heat)
                world.gauges[at] = heat
        self._battery = next((g.vital for g in world.gauges if isinstance(g, BatteryGauge)), None)
        self.take_temperatures()

    def check(self, incident: PhysicalFault) -> None:
        if isinstance(incident, AuditFault):
            if not self.mechanism.model.part(incident.part).linkage.joints:
                raise MaximError(f'"{incident.part}" has no motors to audit. Name one that has.')
        elif self.kinematic and isinstance(incident, Drop | Push | Payload):
            raise MaximError("this event needs physics, which a kinematic twin lacks.")
        elif not isinstance(incident, LinkFault):
            super().check(incident)

    def inject(self, world: int, incident: PhysicalFault) -> None:
        limbs = self.mechanism.limbs
        match incident:
            case LinkFault():
                self._on_link(incident)
            case AuditFault(part, status):
                joints = limbs[self.mechanism.model.part(part).index].joints
                self._reported |= {joint.name: status for joint in joints}
            case Push():
                self._pushes.append(incident)
            case JointRepair(parts):
                for joint in (joint for part in parts for joint in limbs[part].joints):
                    self._reported.pop(joint.name, None)
                super().inject(world, incident)
            case _:
                super().inject(world, incident)

    def write(self, now: float, commands: Commands) -> None:
        self._pushing, self._pushes = self._pushes, []  # each lasts a tick, of many periods
        self._derate()
        if self.kinematic:
            planner = self.mechanism.planner
            planner.put({drive.joint.index: drive.position for drive in self._drives.values()})
            self._weights = planner.forces()[0]

    def advance(self) -> None:
        (world,) = self.worlds
        if self.kinematic:
            for servo in self.servos.values():
                servo.jump(PERIOD, self._weights.get(servo.drive.joint.index, 0.0))
            for gauge in world.gauges:
                gauge.sample(PERIOD)
                gauge.settle()
        else:
            for name, target in self._targets().items():
                self.servos[name].prepare(PERIOD, target)
            for push in self._pushing:
                world.incidents.inject(push)
            world.advance()
        self._binding.state.changed()
        self.take_temperatures()

    def _targets(self) -> dict[str, float]:
        """The goals, brought within the joints' limits and the wrists' cones."""
        targets = {name: s.drive.joint.clip(s.goal) for name, s in self.servos.items()}
        for roll, pitch in (arm.joints[4:6] for arm in ARMS):
            tilt = math.acos(math.cos(targets[roll]) * math.cos(targets[pitch]))
            if tilt > WRIST_CONE:
                targets[roll] *= WRIST_CONE / tilt
                targets[pitch] *= WRIST_CONE / tilt
        return targets

    def take_temperatures(self) -> None:
        for gauge in self._heat:
            self.temperatures |= gauge.motors()
        for actuator in (*ORBITAS_2D, *ORBITAS_3D):
            if self._hottest(actuator.joints) >= _FAULT_DEGC:
                self._reported |= dict.fromkeys(actuator.joints, "OverTemperatureError")

    def _hottest(self, joints: Sequence[str]) -> float:
        return max(self.temperatures.get(joint, _UNMODELLED_DEGC) for joint in joints)

    def status(self, joints: Sequence[str]) -> str:
        """What the audit says of the actuator that has these joints."""
        reported = self._reported.get(joints[0], "Ok")
        if reported != "Ok":
            return reported
        return "HighTemperatureState" if self._hottest(joints) >= _WARNING_DEGC else "Ok"

    @property
    def voltage(self) -> float:
        battery = self._battery
        return float(self._binding.state.values[battery.row, 0]) if battery else _MAINS_VOLTS

    @property
    def wheels_stuck(self) -> bool:
        faults = [self._drives[wheel].faults for wheel in WHEELS if wheel in self._drives]
        return any(each.free or each.locked_at is not None for each in faults)

    def true_positions(self) -> dict[str, float]:
        return {name: d.position + d.faults.offset for name, d in self._drives.items()}
