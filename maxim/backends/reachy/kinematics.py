"""The URDF as a tree of frames: where a link is, and what gravity asks of a joint."""

import math
from collections.abc import Collection, Mapping
from typing import NamedTuple
from xml.etree.ElementTree import Element

import numpy as np
from scipy.spatial.transform import Rotation

from maxim.arrays import Floats

_GRAVITY = np.array([0.0, 0.0, -9.81])


class _Joint(NamedTuple):
    name: str
    parent: str
    child: str
    origin: Floats  # 4×4, in the parent's frame
    axis: Floats
    movable: bool


def _vector(element: Element | None, key: str, default: str = "0 0 0") -> Floats:
    text = default if element is None else element.get(key, default)
    x, y, z = map(float, text.split())
    return np.array([x, y, z])


def _link_named(joint: Element, role: str) -> str:
    link = joint.find(role)
    if link is None:
        raise ValueError(f"{joint.get('name')} has no {role}")
    return link.get("link", "")


class Kinematics:
    """Forward kinematics and gravity torques of a URDF whose joints are revolute.

    Frames are 4×4 matrices in the root link's frame, in metres. A pose has radians by joint, and a
    joint that it leaves out is at 0.
    """

    def __init__(self, urdf: Element) -> None:
        """Raises a ValueError if the URDF's joints or masses cannot be read."""
        self._joints: dict[str, _Joint] = {}
        for element in urdf.findall("joint"):
            placed, origin = element.find("origin"), np.eye(4)
            origin[:3, :3] = Rotation.from_euler("xyz", _vector(placed, "rpy")).as_matrix()
            origin[:3, 3] = _vector(placed, "xyz")
            name, axis = element.get("name", ""), _vector(element.find("axis"), "xyz", "1 0 0")
            axis /= np.linalg.norm(axis) or 1.0
            links = _link_named(element, "parent"), _link_named(element, "child")
            movable = element.get("type") != "fixed"
            self._joints[name] = _Joint(name, *links, origin, axis, movable)
        self._masses: dict[str, tuple[float, Floats]] = {}  # by link: kg, and where their centre is
        for link in urdf.findall("link"):
            mass = link.find("inertial/mass")
            if mass is not None:
                centre = _vector(link.find("inertial/origin"), "xyz")
                self._masses[link.get("name", "")] = float(mass.get("value", 0)), centre
        above = {joint.child: joint for joint in self._joints.values()}
        self._routes = {link: _route(link, above) for link in above}

    def has(self, joints: Collection[str]) -> bool:
        return all(joint in self._joints for joint in joints)

    def moved_by(self, joint: str) -> str:
        """The link that a joint turns."""
        return self._joints[joint].child

    def chain(self, link: str) -> list[str]:
        """The joints that move a link, from the root down. A name that is no link has none."""
        return [joint.name for joint in self._routes.get(link, ()) if joint.movable]

    def frame(self, link: str, pose: Mapping[str, float]) -> Floats:
        frame = np.eye(4)
        for joint in self._routes[link]:
            frame = frame @ _step(joint, pose)
        return frame

    def holding_torque(self, name: str, pose: Mapping[str, float]) -> float:
        """The N·m with which a joint holds up everything beyond it."""
        joint = self._joints[name]
        pivot = self.frame(joint.child, pose)
        moment, frames = np.zeros(3), [(joint.child, pivot)]
        while frames:
            link, frame = frames.pop()
            mass, centre = self._masses.get(link, (0.0, np.zeros(3)))
            moment += mass * (frame[:3, :3] @ centre + frame[:3, 3] - pivot[:3, 3])
            beyond = (each for each in self._joints.values() if each.parent == link)
            frames += [(each.child, frame @ _step(each, pose)) for each in beyond]
        return float(-(pivot[:3, :3] @ joint.axis) @ np.cross(moment, _GRAVITY))


def _route(link: str, above: Mapping[str, _Joint]) -> list[_Joint]:
    """The joints from the root down to a link."""
    route: list[_Joint] = []
    while link in above:
        if len(route) > len(above):
            raise ValueError(f"its joints form a loop through {link}")
        route.insert(0, above[link])
        link = above[link].parent
    return route


def _step(joint: _Joint, pose: Mapping[str, float]) -> Floats:
    if joint.name not in pose:
        return joint.origin
    # Rodrigues' formula. This runs for every joint in every tick, where SciPy's is too slow.
    x, y, z = joint.axis.tolist()
    sin, cos = math.sin(pose[joint.name]), math.cos(pose[joint.name])
    versine = 1 - cos
    turn = [
        [cos + x * x * versine, x * y * versine - z * sin, x * z * versine + y * sin, 0.0],
        [y * x * versine + z * sin, cos + y * y * versine, y * z * versine - x * sin, 0.0],
        [z * x * versine - y * sin, z * y * versine + x * sin, cos + z * z * versine, 0.0],
        [0.0, 0.0, 0.0, 1.0],
    ]
    return joint.origin @ np.array(turn, dtype=np.float64)
