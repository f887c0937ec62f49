"""One world's state fields."""

from collections.abc import Mapping

from maxim.backends.bullet.client import pybullet
from maxim.backends.bullet.grasping import held_by
from maxim.backends.bullet.mechanism import Mechanism
from maxim.backends.bullet.robot import BulletRobot
from maxim.backends.bullet.scene import Scene
from maxim.backends.state import BASE_FIELDS, joint_fields, object_fields, tip_fields


def state_fields(mechanism: Mechanism, scene: Scene) -> list[str]:
    """In the order of `state_values`."""
    fields = [field for joint in mechanism.skeleton.joints for field in joint_fields(joint)]
    for limb in mechanism.limbs:
        if limb.tip is not None:
            fields += tip_fields(limb.part.path)
    fields += BASE_FIELDS
    for name in scene.positions:
        fields += object_fields(name)
    return fields


def state_values(robot: BulletRobot, scene: Scene, movable: Mapping[str, int]) -> list[float]:
    """`movable` has the ids of the objects that are not fixed in place."""
    limbs = robot.mechanism.limbs
    values: list[float] = []
    for drive in robot.drives.values():
        values += drive.position, drive.velocity, drive.torque
    for limb in limbs:
        if limb.tip is not None:
            values += robot.pose(limb.tip).position
    base = robot.pose()
    values += *base.position, *pybullet().getEulerFromQuaternion(base.orientation)
    held = {held_by(robot, movable, limb) for limb in limbs} if movable else set()
    for name, position in scene.positions.items():
        if name in movable:
            position = robot.client.getBasePositionAndOrientation(movable[name])[0]
        values += *position, float(name in held)
    return values
