"""A loaded robot's joints and links, by name."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from maxim.backends.bullet.client import Client, pybullet
from maxim.backends.bullet.geometry import Pose
from maxim.errors import MaximError, suggest

BASE = -1


@dataclass(frozen=True, slots=True)
class Joint:
    """A joint that moves. PyBullet gives it and its child link the same index."""

    index: int
    name: str
    sliding: bool
    axis: Sequence[float]  # in the child link's frame
    low: float
    high: float
    effort: float  # 0 where the URDF gives none
    speed: float  # likewise

    @property
    def endless(self) -> bool:
        return math.isinf(self.high)

    def clip(self, position: float) -> float:
        return min(max(position, self.low), self.high)


class Skeleton:
    def __init__(
        self, client: Client, body: int, endless: frozenset[str], base_mass: float
    ) -> None:
        """`endless` names the continuous joints, whose stated limits mean nothing.

        PyBullet reports no mass for a base that is bolted down, so it is given.
        """
        api = pybullet()
        self.joints: dict[str, Joint] = {}
        self.links: dict[str, int] = {client.getBodyInfo(body)[0].decode(): BASE}
        self.parent: dict[int, int] = {}
        for index in range(client.getNumJoints(body)):
            info = client.getJointInfo(body, index)
            name, (low, high, effort, speed) = info[1].decode(), info[8:12]
            self.links[info[12].decode()] = index
            self.parent[index] = info[16]
            if info[2] in (api.JOINT_REVOLUTE, api.JOINT_PRISMATIC):
                if low > high or name in endless:
                    low, high = -math.inf, math.inf
                # PyBullet reports the axis in the frame of the link's inertia.
                inertial = Pose(*client.getDynamicsInfo(body, index)[3:5])
                axis = tuple(inertial.direction(info[13]).tolist())
                sliding = info[2] == api.JOINT_PRISMATIC
                self.joints[name] = Joint(
                    index, name, sliding, axis, low, high, max(effort, 0), max(speed, 0)
                )
        self._from_centre = Pose(*client.getDynamicsInfo(body, BASE)[3:5]).inverse()
        self.masses = {i: float(client.getDynamicsInfo(body, i)[0]) for i in self.links.values()}
        self.masses[BASE] = base_mass
        self.mass = sum(self.masses.values())

    def joint(self, name: str) -> Joint:
        if name not in self.joints:
            raise MaximError(f'no moving joint "{name}" in the URDF. {suggest(name, self.joints)}')
        return self.joints[name]

    def link(self, name: str) -> int:
        if name not in self.links:
            raise MaximError(f'no link "{name}" in the URDF. {suggest(name, self.links)}')
        return self.links[name]

    def chain(self, link: int) -> list[int]:
        """A link and those above it, up to but not including the base."""
        return [] if link == BASE else [link, *self.chain(self.parent[link])]

    def moved_by(self, link: int) -> int:
        """The nearest moving joint at or above a link, or BASE."""
        moving = {joint.index for joint in self.joints.values()}
        return next((index for index in self.chain(link) if index in moving), BASE)

    def pose(self, client: Client, body: int, link: int = BASE) -> Pose:
        """Where a link's own frame is (not its centre of mass)."""
        if link == BASE:
            return Pose(*client.getBasePositionAndOrientation(body)).then(self._from_centre)
        return Pose(*client.getLinkState(body, link, computeForwardKinematics=True)[4:6])
