"""The vendor's parts and actuators, and the joints of our URDF that stand for them."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, TypeAlias

from maxim.errors import MaximError

Message: TypeAlias = Any  # one of the vendor's, whose classes are made at run time
Fields: TypeAlias = dict[str, Any]  # what a message is made from

GRIPPER_CLOSED, GRIPPER_OPEN = math.radians(-5), math.radians(130)


class NotFound(MaximError):
    """A request names something that this robot does not have."""


@dataclass(frozen=True, eq=False)
class Component:
    """A part, or one of its actuators."""

    id: int
    name: str
    joints: tuple[str, ...] = ()
    actuators: tuple["Component", ...] = ()

    @property
    def ref(self) -> Fields:
        return {"id": self.id, "name": self.name}


def _part(number: int, name: str, *actuators: Component) -> Component:
    return Component(number, name, tuple(j for each in actuators for j in each.joints), actuators)


def _arm(number: int, side: str) -> Component:
    axes = {
        "shoulder": ("pitch", "roll"),
        "elbow": ("yaw", "pitch"),
        "wrist": ("roll", "pitch", "yaw"),
    }
    actuators = [
        Component(
            10 * number + at, f"{side}_{name}", tuple(f"{side}_{name}_{a}" for a in axes[name])
        )
        for at, name in enumerate(axes)
    ]
    return _part(number, f"{side}_arm", *actuators)


ARMS = (_arm(1, "r"), _arm(2, "l"))
NECK = Component(30, "neck", ("neck_roll", "neck_pitch", "neck_yaw"))
ANTENNAS = (
    Component(31, "antenna_left", ("l_antenna",)),
    Component(32, "antenna_right", ("r_antenna",)),
)
HEAD = _part(3, "head", NECK, *ANTENNAS)
HANDS = (Component(4, "r_hand", ("r_gripper",)), Component(5, "l_hand", ("l_gripper",)))
BASE = Component(6, "mobile_base")
TRIPOD = Component(7, "tripod")
ROBOT = Component(1, "reachy")

PARTS = (*ARMS, HEAD, *HANDS)
JOINTS = tuple(joint for part in PARTS for joint in part.joints)
WHEELS = ("r_wheel", "l_wheel")
ORBITAS_2D = tuple(actuator for arm in ARMS for actuator in arm.actuators[:2])
ORBITAS_3D = (*(arm.actuators[2] for arm in ARMS), NECK)


def find(components: Iterable[Component], ref: Message) -> Component:
    """By id, or by name where the request gives no id."""
    for component in components:
        if component.id == ref.id or (not ref.id and component.name == ref.name):
            return component
    raise NotFound(f"no such part or component here (id {ref.id}, name {ref.name[:80]!r}).")
