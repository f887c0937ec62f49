"""The holonomic base. It is kinematic: it goes where it is told, and nothing is in its way."""

import math
from collections.abc import Iterator, Sequence

from maxim.twin.simulation import PERIOD

MAX_SPEED, MAX_TURN_RATE = 0.61, 2.0
SAFETY_DISTANCES = (0.7, 0.55)  # slow down, stop
_GOTO_SPEED, _GOTO_TURN_RATE = 0.4, 1.2
_STILL = (0.0, 0.0, 0.0)
_UNDRIVEN = ("FREE_WHEEL", "EMERGENCY_STOP")


class Base:
    def __init__(self) -> None:
        self.mode, self.control_mode = "FREE_WHEEL", "OPEN_LOOP"
        self.safety_on, self.safety_distances = True, SAFETY_DISTANCES
        self.pose: Sequence[float] = _STILL  # x, y and theta, in the frame of the odometry
        self.goal: Sequence[float] = _STILL
        self.velocity: Sequence[float] = _STILL  # in its own frame, as is the command
        self.command: Sequence[float] = _STILL
        self._seconds_left = 0.0

    @property
    def driven(self) -> bool:
        return self.mode not in _UNDRIVEN

    def drive(self, velocity: Sequence[float], seconds: float) -> bool:
        if not (self.driven and all(map(math.isfinite, (*velocity, seconds)))):
            return False
        tops = (MAX_SPEED, MAX_SPEED, MAX_TURN_RATE)
        self.command = [min(max(v, -top), top) for v, top in zip(velocity, tops, strict=True)]
        self._seconds_left = seconds
        return True

    def stop(self) -> None:
        self._seconds_left = 0.0

    def advance(self, stuck: bool) -> None:
        moving = self._seconds_left > PERIOD / 2 and not stuck
        self._seconds_left -= PERIOD
        self.velocity = ahead, left, turn = self.command if moving else _STILL
        x, y, theta = self.pose
        cos, sin = math.cos(theta), math.sin(theta)
        x, y = x + (ahead * cos - left * sin) * PERIOD, y + (ahead * sin + left * cos) * PERIOD
        self.pose = (x, y, theta + turn * PERIOD)

    def to_goal(self) -> tuple[float, float, float]:
        x, y, theta = (goal - now for goal, now in zip(self.goal, self.pose, strict=True))
        return x, y, theta

    def travel(self, goal: Sequence[float], timeout: float) -> Iterator[None]:
        """In a straight line, turning on the way."""
        self.goal, self.mode = goal, "GOTO"
        for _ in range(math.ceil(timeout / PERIOD)):
            x, y, theta = self.to_goal()
            seconds = max(math.hypot(x, y) / _GOTO_SPEED, abs(theta) / _GOTO_TURN_RATE)
            if seconds < 1e-9:
                return
            cos, sin = math.cos(self.pose[2]), math.sin(self.pose[2])
            way = (x * cos + y * sin, y * cos - x * sin, theta)
            self.drive([each / max(seconds, PERIOD) for each in way], PERIOD)
            yield
        raise TimeoutError
