"""A copy of a world that is only looked at, so that no tint, marker or mouse reaches the run."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from maxim.backends.bullet.client import Client, pybullet
from maxim.backends.bullet.geometry import Pose
from maxim.backends.bullet.mechanism import Mechanism
from maxim.backends.bullet.scene import Scene
from maxim.backends.bullet.skeleton import BASE
from maxim.backends.bullet.world import World
from maxim.backends.viewing import Colour

FLOOR = 0  # the first body that a scene builds
_NO_PART = (0.62, 0.64, 0.67)
_WEIGHT = (0.2, 0.2, 0.25, 1)
_SMALLEST_PAYLOAD, _RADIUS_OF_A_KILOGRAM = 0.04, 0.05
_NO_TEXTURE = -1


class BodyPose(NamedTuple):
    pose: Pose
    joints: dict[int, float]

    def towards(self, later: "BodyPose", share: float) -> "BodyPose":
        start, end = np.array(self.pose.position), np.array(later.pose.position)
        turned = pybullet().getQuaternionSlerp(self.pose.orientation, later.pose.orientation, share)
        joints = {j: at + share * (later.joints[j] - at) for j, at in self.joints.items()}
        return BodyPose(Pose((start + share * (end - start)).tolist(), turned), joints)


def postures(world: World) -> dict[int, BodyPose]:
    """Of every body but the floor, by its id."""
    client, found = world.client, {}
    for body in map(client.getBodyUniqueId, range(client.getNumBodies())):
        if body != FLOOR:
            joints = {
                joint: client.getJointState(body, joint)[0]
                for joint in range(client.getNumJoints(body))
                if client.getJointInfo(body, joint)[2] != pybullet().JOINT_FIXED
            }
            found[body] = BodyPose(Pose(*client.getBasePositionAndOrientation(body)), joints)
    return found


class Replica:
    """It is never stepped, and has no floor."""

    def __init__(self, client: Client, mechanism: Mechanism, scene: Scene) -> None:
        self._client = client
        self._mechanism = mechanism
        scene.build(client)
        self._robot = mechanism.urdf.load(client, useFixedBase=mechanism.spec.fixed_base)
        client.removeBody(FLOOR)
        # Built in the order that a world builds them, so they have the same ids.
        self._copies = {body: body for body in range(FLOOR + 1, self._robot + 1)}
        self._shown: dict[int, BodyPose] = {}
        self._links = range(BASE, client.getNumJoints(self._robot))
        self._tints: dict[int, Colour] = {}
        self._payloads: dict[int, tuple[float, int]] = {}  # by link: the mass and its marker

    def paint(self, tints: Sequence[Colour]) -> None:
        for link in self._links:
            part = self._mechanism.part_of_link.get(link)
            tint = tints[part.index] if part else _NO_PART
            if self._tints.get(link) != tint:
                self._tints[link] = tint
                self._client.changeVisualShape(
                    self._robot, link, rgbaColor=(*tint, 1), textureUniqueId=_NO_TEXTURE
                )

    def arrange(self, world: World, wanted: dict[int, BodyPose]) -> None:
        client = self._client
        for body in self._copies.keys() - wanted.keys():
            client.removeBody(self._copies.pop(body))
            self._shown.pop(body, None)
        for body, posture in wanted.items():
            if body not in self._copies:  # all that arrives during a run is a dropped ball
                radius = world.client.getCollisionShapeData(body, BASE)[0][3][0]
                self._copies[body] = self._ball(radius)
            if self._shown.get(body) != posture:
                client.resetBasePositionAndOrientation(self._copies[body], *posture.pose)
                for joint, position in posture.joints.items():
                    client.resetJointState(self._copies[body], joint, position)
                self._shown[body] = posture
        self._mark_payloads(world)

    def _mark_payloads(self, world: World) -> None:
        """In the simulation a payload is only added mass. Here it is a ball on its link."""
        client, masses = self._client, world.incidents.payloads
        for link, (mass, marker) in list(self._payloads.items()):
            if masses.get(link) != mass:
                client.removeBody(marker)
                del self._payloads[link]
        for link, mass in masses.items():
            if not mass:
                continue
            if link not in self._payloads:
                low, high = np.array(world.client.getAABB(world.robot.body, link))
                # At least as thick as the link, which would otherwise hide it.
                radius = max(
                    _SMALLEST_PAYLOAD,
                    _RADIUS_OF_A_KILOGRAM * mass ** (1 / 3),
                    0.6 * float((high - low).min()),
                )
                self._payloads[link] = mass, self._ball(radius)
            if link == BASE:
                centre = client.getBasePositionAndOrientation(self._robot)
            else:
                centre = client.getLinkState(self._robot, link, computeForwardKinematics=True)
            client.resetBasePositionAndOrientation(self._payloads[link][1], *centre[:2])

    def _ball(self, radius: float) -> int:
        client = self._client
        look = client.createVisualShape(pybullet().GEOM_SPHERE, radius=radius, rgbaColor=_WEIGHT)
        return int(client.createMultiBody(0, -1, look))
