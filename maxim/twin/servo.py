"""One joint as the vendor's API sees it: a goal, a switch and two limits."""

import math
from dataclasses import replace

from maxim.backends.bullet.drive import Drive

# What an unpowered gearbox resists with, as shares of the motor's effort.
_DRY_FRICTION, _FRICTION_A_RAD_S = 0.06, 0.04
_LEAST_FRICTION = 0.3  # N·m, which keeps the head up
_SLACK = 1e-3  # radians from its goal at which a jammed joint does not push: goals are float32
_BRAKING = 8.0  # rad/s², which a shoulder can manage with its arm held out


class Servo:
    def __init__(self, drive: Drive) -> None:
        self.drive = drive
        self._rating = drive.rating
        self.goal = self._last_target = drive.position
        self.stiff = False
        self.keeps_goal = False  # while it is off; otherwise the goal follows the joint
        self.speed_limit = self.torque_limit = 1.0

    @property
    def position(self) -> float:
        return self.drive.position

    @property
    def effort(self) -> float:
        return self._rating.effort

    def aim(self, goal: float) -> None:
        if (self.stiff or self.keeps_goal) and math.isfinite(goal):
            self.goal = goal

    def switch(self, stiff: bool) -> None:
        if stiff != self.stiff and not self.keeps_goal:
            self.goal = self.position
        self.stiff = stiff

    def limit_speed(self, share: float) -> None:
        if share >= 0:
            self.speed_limit = min(share, 1.0)

    def limit_torque(self, share: float) -> None:
        if share >= 0:
            self.torque_limit = min(share, 1.0)

    def prepare(self, period: float, target: float) -> None:
        """Set the drive up for one period of physics. `target` is the goal, within limits."""
        drive, rating = self.drive, self._rating
        # With no power the gearbox is a weak brake: it resists motion and makes no heat.
        drive.brakes = not self.stiff
        if self.stiff:
            # Close a gap no faster than can be braked from, or a step would set the arm swinging.
            gap, pace = target - self.position, abs(target - self._last_target) / period
            top = min(pace + math.sqrt(2 * _BRAKING * abs(gap)), self.speed_limit * rating.speed)
            drive.rating, drive.spin = rating, min(max(gap / period, -top), top)
            drive.target = target - drive.spin * period  # the drive adds this step back
            drive.derate()
            drive.force = min(drive.force, self.torque_limit * rating.effort)
        else:
            friction = (_DRY_FRICTION + _FRICTION_A_RAD_S * abs(drive.velocity)) * rating.effort
            drive.rating, drive.spin = replace(rating, effort=max(friction, _LEAST_FRICTION)), None
            drive.target = drive.position
            if not self.keeps_goal:
                self.goal = drive.position
        self._last_target = target

    def jump(self, period: float, weight: float) -> None:
        """In place of physics: be at the goal at once, bearing the torque of gravity."""
        drive, was = self.drive, self.position
        jammed = drive.faults.locked_at is not None
        drive.target, drive.torque = self.goal, 0.0
        if self.stiff and jammed:
            pushing = math.copysign(self.torque_limit * self.effort, self.goal - was)
            drive.torque = pushing if abs(self.goal - was) > _SLACK else weight
        elif self.stiff and not drive.faults.free:
            drive.position, drive.torque = self.goal, weight
        drive.velocity = (drive.position - was) / period
