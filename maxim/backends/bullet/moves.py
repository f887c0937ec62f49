"""The steps that motions are made of. Each is a generator that yields once a servo period."""

import math
from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from maxim.backends.bullet.drive import Drive
from maxim.backends.bullet.geometry import turn_between
from maxim.backends.bullet.mechanism import Limb
from maxim.backends.bullet.ratings import cruise_acceleration
from maxim.backends.bullet.robot import BulletRobot
from maxim.body.model import Affordance
from maxim.body.physics import resolve

Steps: TypeAlias = Generator[None, None, None]

# The peak speed and acceleration of a minimum-jerk move of length 1 in time 1.
_PEAK_SPEED, _PEAK_ACCELERATION = 1.875, 5.774
# A weakened joint that is this far behind, giving all it has, is let go of before it falls.
_GIVEN_WAY = {False: 0.12, True: 0.03}  # by whether it slides
_FACING = 0.2  # radians that a tip may be turned from the orientation asked of it
_SETTLED = 2e-3
_SETTLING_SECONDS = 0.8
_FOREVER = 1e300  # seconds; an endless joint can be sent further than a float can count


class Failure(Exception):
    """The simulation showed that a motion did not do its job. The message is for the agent."""

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(message)
        self.reason = reason


class GaveWay(Failure):
    def __init__(self, drive: Drive) -> None:
        super().__init__("missed", f"{drive.joint.name} gave way under the load.")


@dataclass(frozen=True)
class Job:
    """One call, and the world in which it runs."""

    robot: BulletRobot
    affordance: Affordance
    args: Mapping[str, Any]
    period: float
    speed: float
    objects: Mapping[str, int]  # the scene's movable bodies, by name

    @property
    def limb(self) -> Limb:
        return self.robot.mechanism.limbs[self.affordance.part]

    def number(self, amount: float | str) -> float:
        return resolve(amount, self.args)

    def periods(self, seconds: float) -> range:
        return range(math.ceil(min(seconds, self.affordance.timeout + 1.0) / self.period - 1e-9))


def _check_strength(drives: Sequence[Drive]) -> None:
    for drive in drives:
        if drive.overpowered and not drive.backstop and drive.lag > _GIVEN_WAY[drive.joint.sliding]:
            raise GaveWay(drive)


def glide(job: Job, drives: Sequence[Drive], goals: Sequence[float]) -> Steps:
    """Move joints together along a minimum-jerk path within their limits, and let them settle."""
    legs = [
        (drive, drive.position, goal - drive.position)
        for drive, goal in zip(drives, goals, strict=True)
    ]
    seconds = job.period
    for drive, _, way in legs:
        drive.squeezing, drive.backstop = False, drive.brakes
        top = drive.rating.speed * job.speed
        by_acceleration = math.sqrt(_PEAK_ACCELERATION * abs(way) / cruise_acceleration(top))
        seconds = max(seconds, _PEAK_SPEED * abs(way) / top, by_acceleration)
    count = math.ceil(min(seconds, _FOREVER) / job.period)
    for step in range(1, count + 1):
        time = step / count
        share = time**3 * (10 - 15 * time + 6 * time * time)
        for drive, start, way in legs:
            drive.target = start + way * share
        yield
        _check_strength(drives)
    for _ in job.periods(_SETTLING_SECONDS):
        if all(drive.lag < _SETTLED for drive in drives):
            break
        yield
        _check_strength(drives)


def stay(job: Job, drives: Sequence[Drive], seconds: float) -> Steps:
    """Keep the targets as they are, on the motors' own strength."""
    for drive in drives:
        drive.backstop = False
    for _ in job.periods(seconds):
        yield
        _check_strength(drives)


def plan(
    job: Job, point: Sequence[float], orientation: Sequence[float] | None, nearby: bool = False
) -> list[float]:
    """Joint positions that put the tip at a point of the base's frame.

    The search starts from rest, so that a point has one pose however the arm came to it, or with
    `nearby` from where the arm is, so that a short move stays short.
    """
    robot, limb = job.robot, job.limb
    mechanism = robot.mechanism
    mechanism.planner.put({index: drive.position for index, drive in robot.drives.items()})
    present = [drive.position for drive in robot.of(limb.to_tip)]
    starts = [[mechanism.rest[joint.index] for joint in limb.to_tip], present]
    found = None
    if limb.tip is not None and max(map(abs, point)) < 1e6:
        found = mechanism.planner.solve(
            limb.to_tip, limb.tip, point, orientation, starts[::-1] if nearby else starts
        )
    if found is None:
        raise Failure("unreachable", f"{limb.part.path} cannot reach {spell(point)}.")
    return [
        now + math.remainder(goal - now, math.tau) if joint.endless and not joint.sliding else goal
        for joint, now, goal in zip(limb.to_tip, present, found, strict=True)
    ]


def go_to(
    job: Job,
    point: Sequence[float],
    orientation: Sequence[float] | None,
    tolerance: float,
    *,
    nearby: bool = False,
    hold: float = 0.0,
) -> Steps:
    """Bring the tip to a point. It has arrived only if the simulation has it there."""
    drives = job.robot.of(job.limb.to_tip)
    cause = ""
    try:
        yield from glide(job, drives, plan(job, point, orientation, nearby))
        if math.dist(job.robot.tip(job.limb), point) <= tolerance:
            yield from stay(job, drives, hold)
    except GaveWay as failure:
        cause = f" {failure}"
    if (gap := math.dist(job.robot.tip(job.limb), point)) > tolerance or cause:
        raise Failure(
            "missed", f"{job.limb.part.path} ended {gap:.2f} m from {spell(point)}.{cause}"
        )
    if orientation is not None and job.limb.tip is not None:
        facing = job.robot.pose().inverse().then(job.robot.pose(job.limb.tip)).orientation
        if (angle := math.hypot(*turn_between(facing, orientation))) > _FACING:
            raise Failure("missed", f"{job.limb.part.path} ended turned {angle:.2f} rad askew.")


def spell(point: Sequence[float]) -> str:
    return f"({', '.join(f'{round(value, 2) + 0.0:g}' for value in point)})"
