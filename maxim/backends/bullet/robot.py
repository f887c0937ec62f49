"""One copy of the robot in one simulation: its drives, and where its links are."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from maxim.backends.bullet.client import Client, pybullet
from maxim.backends.bullet.drive import Drive
from maxim.backends.bullet.geometry import Pose
from maxim.backends.bullet.mechanism import Limb, Mechanism
from maxim.backends.bullet.ratings import Rating, finger_joints
from maxim.backends.bullet.skeleton import BASE, Joint

_STANDING_MARGIN = 1.25
_SLACK = 1e-6  # the effort of a joint that only follows another


class BulletRobot:
    def __init__(self, client: Client, mechanism: Mechanism, ratings: Mapping[int, Rating]) -> None:
        spec = mechanism.spec
        self.client = client
        self.mechanism = mechanism
        position, orientation = Pose.of(spec.position, spec.rpy)
        self.body = mechanism.urdf.load(
            client,
            basePosition=position,
            baseOrientation=orientation,
            useFixedBase=spec.fixed_base,
            flags=pybullet().URDF_IGNORE_VISUAL_SHAPES,  # the camera has a copy of its own
        )
        self.drives: dict[int, Drive] = {}
        for joint in mechanism.skeleton.joints.values():
            part, rest = mechanism.part_of_joint.get(joint.index), mechanism.rest[joint.index]
            client.resetJointState(self.body, joint.index, rest)
            brakes = bool(part and part.linkage.brakes)
            self.drives[joint.index] = Drive(joint, ratings[joint.index], rest, brakes)
        self._indices, self._drives = list(self.drives), list(self.drives.values())
        self._couple_mimics()

    def _couple_mimics(self) -> None:
        """PyBullet ignores <mimic>, and uncoupled fingers let what they hold slide sideways."""
        joints, fingers = self.mechanism.skeleton.joints, finger_joints(self.mechanism)
        for element in self.mechanism.urdf.root.findall("joint[mimic]"):
            mimic = element.findall("mimic")[0]
            follower, leader = (
                joints.get(name or "") for name in (element.get("name"), mimic.get("joint"))
            )
            multiplier = float(mimic.get("multiplier", 1))
            if not (follower and leader and multiplier) or follower == leader:
                continue
            # An arm's motions plan each joint on its own, and would fight a coupling.
            if leader in fingers or (follower.sliding and leader.sliding):
                if follower.index not in self.mechanism.part_of_joint:
                    drive = self.drives[follower.index]
                    drive.rating, drive.force = replace(drive.rating, effort=_SLACK), _SLACK
                gear = self.client.createConstraint(
                    self.body, leader.index, self.body, follower.index,
                    pybullet().JOINT_GEAR, (1, 0, 0), (0, 0, 0), (0, 0, 0),
                )  # fmt: skip
                self.client.changeConstraint(
                    gear,
                    gearRatio=-1 / multiplier,
                    relativePositionTarget=-float(mimic.get("offset", 0)) / multiplier,
                    erp=0.1,
                    maxForce=2 * self.drives[leader.index].rating.effort,
                )

    def of(self, joints: Iterable[Joint]) -> list[Drive]:
        return [self.drives[joint.index] for joint in joints]

    def command(self, period: float) -> None:
        if self._drives:
            speeds, forces = zip(*[drive.command(period) for drive in self._drives], strict=True)
            self.client.setJointMotorControlArray(
                self.body,
                self._indices,
                pybullet().VELOCITY_CONTROL,
                targetVelocities=speeds,
                forces=forces,
            )

    def sense(self) -> None:
        if self._drives:
            states = pybullet().getJointStates(self.body, self._indices, self.client.id)
            for drive, (position, velocity, _, torque) in zip(self._drives, states, strict=True):
                drive.sense(position, velocity, torque)

    def rate_standing(self) -> None:
        """Raise the load of each joint that bears the robot's weight to what standing takes."""
        for drive in self._drives:
            stated = self.mechanism.spec.joints.get(drive.joint.name)
            load = _STANDING_MARGIN * abs(drive.torque)
            if load > drive.rating.load and not (stated and stated.load):
                drive.rating = drive.rating.with_load(load)

    def pose(self, link: int = BASE) -> Pose:
        return self.mechanism.skeleton.pose(self.client, self.body, link)

    def to_base(self, point: Sequence[float]) -> Sequence[float]:
        return self.pose().inverse().point(point)

    def tip(self, limb: Limb) -> Sequence[float]:
        """Where the limb's tip truly is, in the base's frame."""
        return self.to_base(self.pose(BASE if limb.tip is None else limb.tip).position)

    def touching(self, limb: Limb) -> dict[int, set[int]]:
        """For each other body that presses on a limb, the links that it presses on."""
        touched: dict[int, set[int]] = {}
        for contact in self.client.getContactPoints(self.body):
            if contact[3] in limb.links and contact[9] > 0:
                touched.setdefault(contact[2], set()).add(contact[3])
        return touched
