"""One joint's motor and servo loop, and the faults that it can have."""

import math
from dataclasses import dataclass

from maxim.backends.bullet.ratings import Rating
from maxim.backends.bullet.skeleton import Joint

# With a force of exactly 0, PyBullet keeps reporting the last torque, which would be false heat.
_NO_FORCE = 1e-6
_IMMOVABLE = 1e6
_SATURATED = 0.98
_STALL_SPEED = 0.02
# At a friction of 1, turning at a quarter of the speed limit takes the motor's whole effort.
_FRICTION_SCALE = 4.0
_FRICTION_SHARE = 0.95  # of its force, the most that a motor spends on load and friction


@dataclass(slots=True)
class Faults:
    health: float = 1.0  # of this joint alone
    locked_at: float | None = None
    free: bool = False
    offset: float = 0.0  # the joint stands this far from where its encoder says
    friction: float = 0.0  # 0 to 1


class Drive:
    """Positions here are the encoder's. `position` and `torque` are from the last `sense`."""

    def __init__(self, joint: Joint, rating: Rating, position: float, brakes: bool) -> None:
        self.joint = joint
        self.rating = rating
        self.brakes = brakes
        self.faults = Faults()
        self.health = 1.0  # of its part
        self.force = rating.effort  # the most that the motor gives now
        self.position = self.target = position
        self.velocity = self.torque = 0.0
        self._load = 0.0  # the force that the links take, without added friction
        self.spin: float | None = None  # a speed to keep, in place of a target
        self.active = False  # a motion is using it
        self.squeezing = False  # it presses toward a target that it is not meant to reach
        self.stalled = False
        self.backstop = False  # its brake may catch it, so that it stalls and does not fall
        self._caught = False
        self.outmatched = False  # it has been overpowered in this motion

    @property
    def viscosity(self) -> float:
        """The friction that faults add, as force a unit of speed."""
        if self.faults.free:
            return 0.0
        return self.faults.friction * _FRICTION_SCALE * self.rating.effort / self.rating.speed

    @property
    def lag(self) -> float:
        return 0.0 if self.squeezing else abs(self.target - self.position)

    @property
    def overpowered(self) -> bool:
        """Whether damage has weakened it, and it is giving all that it has left."""
        weakened = self.force < self.rating.effort and self.faults.locked_at is None
        return weakened and abs(self.torque) >= _SATURATED * self.force

    def derate(self) -> None:
        self.force = self.rating.force_at(min(self.health, self.faults.health))

    def rest(self) -> None:
        """Hold the present position. A grip keeps its squeeze, so that it drops nothing."""
        self.active = self.backstop = self.outmatched = False
        self.spin = None
        if not self.squeezing:
            self.target = self.position

    def command(self, period: float) -> tuple[float, float]:
        """The speed to ask of PyBullet for the next `period` seconds, and the force allowed."""
        faults, top = self.faults, self.rating.speed
        if self.spin is None:
            speed = (self.target - self.position) / period
        else:
            speed, self.target = self.spin, self.target + self.spin * period
        drag = 0.0
        if faults.friction and (viscosity := self.viscosity):
            # PyBullet's own damping diverges on light links, so friction acts through the motor:
            # it takes what force the load leaves spare, and helps to slow the joint down.
            spare = _FRICTION_SHARE * self.force - self._load * math.copysign(1.0, speed)
            top = min(top, max(spare, 0.0) / viscosity)
            if self.velocity * speed <= 0 or abs(self.velocity) > top:
                drag = viscosity * abs(self.velocity)
        speed = top if speed > top else -top if speed < -top else speed
        braked = self.brakes and not self.active and not self.squeezing
        if faults.locked_at is not None:
            self.stalled = not braked and abs(speed) > _STALL_SPEED
            return (faults.locked_at - faults.offset - self.position) / period, _IMMOVABLE
        if faults.free:
            return 0.0, _NO_FORCE
        if braked:
            return speed, self.rating.effort + drag
        if self._caught and self.backstop:
            return 0.0, self.rating.effort + drag
        return speed, max(self.force + drag, _NO_FORCE)

    def sense(self, position: float, velocity: float, torque: float) -> None:
        """Take in PyBullet's joint state. `torque` ends as the motor's own share of it."""
        faults = self.faults
        self.position, self.velocity = position - faults.offset, velocity
        self._load = torque
        if faults.friction:
            torque = min(max(torque + self.viscosity * velocity, -self.force), self.force)
        if faults.locked_at is not None:
            torque = self.force if self.stalled else 0.0
        elif self.brakes and not self.active and not self.squeezing:
            torque = 0.0
        elif self.backstop and self.force < self.rating.effort:
            lifting = torque * (self.target - self.position) > 0
            spent = abs(torque) >= _SATURATED * self.force
            self._caught = lifting and spent and (self._caught or torque * velocity < 0)
            torque = math.copysign(self.force, torque) if spent else torque
        else:
            self._caught = False
        self.torque = torque
        if self.force < self.rating.effort and self.overpowered:  # spares sound motors a call
            self.outmatched = True
