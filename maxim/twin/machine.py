"""All that the API can command or report. Its users take turns, under the twin's lock."""

import math
from collections.abc import Sequence

from maxim.twin.base import Base
from maxim.twin.gotos import Gotos
from maxim.twin.kinematics import ArmChain, NeckChain
from maxim.twin.layout import ANTENNAS, ARMS, BASE, HANDS, NECK, WHEELS, Unit
from maxim.twin.plant import Plant
from maxim.twin.servo import Servo

TRIPOD_HEIGHTS = (0.996, 1.2)
_PLACEHOLDER_DEGC = 40.0


class Machine:
    """A robot that does all that its API suggests. `VendorMachine` has the real one's quirks."""

    workers = 64  # of the server; each open stream holds one
    base_on_mode = "BRAKE"

    def __init__(self, plant: Plant, mobile: bool, constant_temperatures: bool) -> None:
        self.plant = plant
        self.mobile = mobile
        self._constant_temperatures = constant_temperatures
        self.gotos = Gotos()
        self.base = Base()
        self.tripod_height = TRIPOD_HEIGHTS[0]
        self.chains = {arm: ArmChain(plant.mechanism.planner, arm) for arm in ARMS}
        self.neck = NeckChain(plant.mechanism.planner)

    def advance(self) -> None:
        self.gotos.advance()
        self.base.advance(self.plant.wheels_stuck)
        self.plant.advance()

    def servos(self, unit: Unit) -> list[Servo]:
        return [self.plant.servos[joint] for joint in unit.joints]

    def positions(self, unit: Unit) -> list[float]:
        return [servo.position for servo in self.servos(unit)]

    def goals(self, unit: Unit) -> list[float]:
        return [servo.goal for servo in self.servos(unit)]

    def last_goals(self, unit: Unit) -> Sequence[float]:
        """Where the joints will be once the unit's queue has been played."""
        queue = self.gotos.queues[unit]
        return queue[-1].goals if queue else self.goals(unit)

    def temperatures(self, unit: Unit) -> list[float]:
        if self._constant_temperatures:
            return [_PLACEHOLDER_DEGC] * len(unit.joints)
        return [self.plant.temperatures[joint] for joint in unit.joints]

    def is_on(self, unit: Unit) -> bool:
        return any(servo.stiff for servo in self.servos(unit))

    def takes_gotos(self, unit: Unit) -> bool:
        return self.is_on(unit)

    def gaze(self, point: Sequence[float]) -> list[float]:
        """The neck's angles for looking at a point in the torso's frame."""
        return self.neck.look_at(point)

    def odometry(self) -> Sequence[float]:
        """The base's x, y and theta, then their speeds."""
        return (*self.base.pose, *self.base.velocity)

    def limit(self, part: Unit, speed: float = math.nan, torque: float = math.nan) -> None:
        """Set a part's limits, as shares. NaN leaves one as it is."""
        for servo in self.servos(part):
            servo.limit_speed(speed)
            servo.limit_torque(torque)

    def turn_on(self, part: Unit) -> None:
        self.switch(part, True)

    def switch(self, unit: Unit, on: bool) -> None:
        for servo in self.servos(unit):
            servo.switch(on)
        for mover in (*ARMS, *HANDS, NECK, *ANTENNAS):
            if not self.is_on(mover):
                self.gotos.clear(mover, "STATUS_ABORTED")

    def set_base_mode(self, mode: str) -> None:
        self.gotos.clear(BASE, "STATUS_ABORTED")
        self.base.stop()
        self.base.mode = mode

    def powered(self) -> set[str]:
        stiff = {name for name, servo in self.plant.servos.items() if servo.stiff}
        stiff.update(WHEELS if self.base.mode != "FREE_WHEEL" else ())
        limbs = self.plant.mechanism.limbs
        return {limb.part.path for limb in limbs if any(j.name in stiff for j in limb.joints)}
