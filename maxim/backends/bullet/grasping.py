"""Opening, closing, picking and placing. Only friction holds an object: nothing is glued on."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from maxim.backends.bullet.geometry import ORIGIN, Pose
from maxim.backends.bullet.mechanism import Limb
from maxim.backends.bullet.moves import Failure, Job, Steps, glide, go_to, spell, stay
from maxim.backends.bullet.ratings import finger_ends
from maxim.backends.bullet.robot import BulletRobot
from maxim.body.physics import Carry, Grip, Pick, Place
from maxim.errors import suggest

_ARRIVED = 0.02  # metres
_SLIPPED = 0.04  # metres that an object may move against the fingers and still be held
_FINGERS_THERE = 0.1  # of their travel
_SQUEEZE_SECONDS = 0.2


def _there(job: Job, gripper: Limb, goals: Sequence[float]) -> bool:
    travels = (abs(one - other) for one, other in zip(*finger_ends(gripper), strict=True))
    return all(
        abs(drive.position - goal) <= _FINGERS_THERE * travel + 1e-4
        for drive, goal, travel in zip(job.robot.of(gripper.joints), goals, travels, strict=True)
    )


def held_by(robot: BulletRobot, objects: Mapping[str, int], gripper: Limb) -> str | None:
    """The object that a closed gripper presses on with at least two links."""
    if not any(drive.squeezing for drive in robot.of(gripper.joints)):
        return None
    touching = robot.touching(gripper)
    return next((name for name, body in objects.items() if len(touching.get(body, ())) > 1), None)


def _open(job: Job, gripper: Limb) -> Steps:
    opened, _ = finger_ends(gripper)
    yield from glide(job, job.robot.of(gripper.joints), opened)
    if not _there(job, gripper, opened):
        raise Failure("missed", f"{gripper.part.path} did not open fully.")


def _close(job: Job, gripper: Limb) -> Steps:
    drives, (_, closed) = job.robot.of(gripper.joints), finger_ends(gripper)
    for drive in drives:
        drive.squeezing = True
    while any(drive.target != goal for drive, goal in zip(drives, closed, strict=True)):
        for drive, goal in zip(drives, closed, strict=True):
            most = drive.rating.speed * job.speed * job.period / 2
            gap = goal - drive.target
            drive.target = goal if abs(gap) <= most else drive.target + math.copysign(most, gap)
        yield
    yield from stay(job, drives, _SQUEEZE_SECONDS)
    if not _there(job, gripper, closed) and not job.robot.touching(gripper):
        raise Failure("missed", f"{gripper.part.path} did not close.")


def grip(job: Job, spec: Grip) -> Steps:
    yield from (_open if spec.kind == "open" else _close)(job, job.limb)


def _centre(job: Job, name: str) -> Sequence[float]:
    return job.robot.to_base(job.robot.client.getBasePositionAndOrientation(job.objects[name])[0])


def keeping_hold(job: Job, steps: Steps) -> Steps:
    """Run steps of a limb, and fail if something that it carries leaves the fingers."""
    robot, mechanism = job.robot, job.robot.mechanism
    own = {joint.index for joint in job.limb.joints}
    carried = []
    for gripper in mechanism.limbs if job.objects else ():
        finger = gripper.joints[0].index if gripper.joints else -1
        if own & set(mechanism.skeleton.chain(finger)) and (
            name := held_by(job.robot, job.objects, gripper)
        ):
            carried.append((name, finger))

    def offset(name: str, finger: int) -> Sequence[float]:
        centre = robot.client.getBasePositionAndOrientation(job.objects[name])[0]
        return robot.pose(finger).inverse().point(centre)

    at_first = [offset(*pair) for pair in carried]
    for _ in steps:
        yield
        for (name, finger), start in zip(carried, at_first, strict=True):
            squeezing = robot.drives[finger].squeezing  # if not, it was let go on purpose
            if squeezing and math.dist(offset(name, finger), start) > _SLIPPED:
                raise Failure("dropped", f"{name} slipped out of the grip.")


def _gripper(job: Job) -> Limb:
    return job.robot.mechanism.moved_limbs(job.affordance)[0]


def _above(job: Job, point: Sequence[float], spec: Carry) -> list[float]:
    return list((np.array(point) - job.robot.mechanism.planner.down * spec.clearance).tolist())


def pick(job: Job, spec: Pick) -> Steps:
    name, gripper = str(job.args.get(spec.object, spec.object)), _gripper(job)
    if name not in job.objects:
        raise Failure("no_object", f'there is no object "{name}". {suggest(name, job.objects)}')
    if holding := held_by(job.robot, job.objects, gripper):
        raise Failure("hand_full", f"{gripper.part.path} already holds {holding}.")
    centre = _centre(job, name)
    # Turn the fingers to the object's nearest pair of faces.
    lying = Pose(*job.robot.client.getBasePositionAndOrientation(job.objects[name]))
    sides = [job.robot.pose().inverse().then(lying).direction(axis) for axis in np.eye(3).tolist()]
    x, y, _ = min(sides, key=lambda side: round(abs(side[2]), 2))
    turn = Pose.of(ORIGIN, (0.0, 0.0, math.remainder(math.atan2(y, x), math.pi / 2)))
    facing = turn.then(Pose.of(ORIGIN, spec.rpy)).orientation
    above = _above(job, centre, spec)

    yield from _open(job, gripper)
    yield from go_to(job, above, facing, _ARRIVED)
    yield from go_to(job, centre, facing, _ARRIVED, nearby=True)
    yield from _close(job, gripper)
    if held_by(job.robot, job.objects, gripper) != name:
        raise Failure("missed", f"{gripper.part.path} closed without taking hold of {name}.")
    lift = go_to(job, above, facing, _ARRIVED, nearby=True, hold=_SQUEEZE_SECONDS)
    yield from keeping_hold(job, lift)


def place(job: Job, spec: Place) -> Steps:
    gripper = _gripper(job)
    if (name := held_by(job.robot, job.objects, gripper)) is None:
        raise Failure("hand_empty", f"{gripper.part.path} holds nothing.")
    point = [job.number(amount) for amount in spec.point]
    facing = Pose.of(ORIGIN, spec.rpy).orientation
    above = _above(job, point, spec)

    yield from keeping_hold(job, go_to(job, above, facing, _ARRIVED))
    yield from keeping_hold(job, go_to(job, point, facing, spec.tolerance, nearby=True))
    yield from _open(job, gripper)
    yield from go_to(job, above, facing, _ARRIVED, nearby=True)
    if (gap := math.dist(_centre(job, name), point)) > spec.tolerance:
        raise Failure("missed", f"{name} came to rest {gap:.2f} m from {spell(point)}.")
