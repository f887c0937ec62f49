"""Aiming the head. Its tip's x axis is the line of sight, as in PyBullet."""

import math
from collections.abc import Mapping

import numpy as np

from maxim.arrays import Floats
from maxim.backends.reachy.joint_map import JointMap
from maxim.backends.reachy.limbs import NECK

_ROUNDS = 8


class Gaze:
    """A point to look at, in the torso's frame."""

    def __init__(self, joint_map: JointMap, point: Floats) -> None:
        self._joint_map = joint_map
        self._kinematics = joint_map.kinematics
        self._point = point
        self._head = self._tip = self._kinematics.moved_by("neck_yaw")
        tip = joint_map.part_of[NECK].linkage.tip
        if tip and "neck_yaw" in self._kinematics.chain(tip):
            self._tip = tip

    def aim(self) -> dict[str, float]:
        """The neck's pose that looks at the point, or comes as near as its limits allow."""
        mount = self._kinematics.frame(self._head, {})  # it leans 10° forward
        pose, direction = {}, self._point - mount[:3, 3]
        # A tip that is off the neck's centre, or turned, is corrected for in rounds.
        for _ in range(_ROUNDS):
            x, y, z = direction @ mount[:3, :3]
            # The yaw joint rides on the pitch joint.
            pitch, yaw = math.atan2(-z, x), math.atan2(y, math.hypot(x, z))
            pose = {"neck_roll": 0.0, "neck_pitch": pitch, "neck_yaw": yaw}
            head = self._kinematics.frame(self._head, pose)
            tip = self._kinematics.frame(self._tip, pose)
            direction = head[:3, :3] @ tip[:3, :3].T @ (self._point - tip[:3, 3])
        return {joint: self._joint_map.limits[joint].clip(at) for joint, at in pose.items()}

    def error(self, pose: Mapping[str, float], orientation: Floats | None = None) -> float:
        """Radians between the line of sight and the point.

        Args:
            pose: The neck's joints.
            orientation: The head's, 3×3, as the robot gives it. It overrules the URDF.
        """
        tip = self._kinematics.frame(self._tip, pose)
        if orientation is not None:
            head = self._kinematics.frame(self._head, pose)
            on_head = np.linalg.inv(head) @ tip
            head[:3, :3] = orientation
            tip = head @ on_head
        ahead, left, up = (self._point - tip[:3, 3]) @ tip[:3, :3]
        return math.atan2(math.hypot(left, up), ahead)
