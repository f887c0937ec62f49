"""The pieces that the robot's API commands one at a time, and what it reports of each."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

_ARM = (
    "shoulder_pitch",
    "shoulder_roll",
    "elbow_yaw",
    "elbow_pitch",
    "wrist_roll",
    "wrist_pitch",
    "wrist_yaw",
)
ARMS = ("r_arm", "l_arm")
HANDS = ("r_hand", "l_hand")
ANTENNAS = ("r_antenna", "l_antenna")
NECK, BASE = "neck", "base"
HAND_OF = dict(zip(ARMS, HANDS, strict=True))
# What is mounted on a limb, and may go on and off with it.
RIDERS: Mapping[str, tuple[str, ...]] = {
    NECK: ANTENNAS,
    **{arm: (hand,) for arm, hand in HAND_OF.items()},
}
ORBITAS = (*ARMS, NECK)  # the limbs with an audit and with speed and torque limits
SERVOS = (*ORBITAS, *ANTENNAS)  # the limbs that are meant to stand where they are told

# In the order that the API lists them.
JOINTS: Mapping[str, tuple[str, ...]] = {
    **{arm: tuple(f"{arm[0]}_{joint}" for joint in _ARM) for arm in ARMS},
    **{hand: (f"{hand[0]}_gripper",) for hand in HANDS},
    NECK: ("neck_roll", "neck_pitch", "neck_yaw"),
    **{antenna: (antenna,) for antenna in ANTENNAS},
    BASE: ("r_wheel", "l_wheel"),
}
LIMB_OF = {joint: limb for limb, joints in JOINTS.items() for joint in joints}
# What has a board, and so a torque switch, of its own: by name, its joints.
ACTUATORS: Mapping[str, tuple[str, ...]] = {
    **{
        f"{arm[0]}_{name}": tuple(joint for joint in JOINTS[arm] if name in joint)
        for arm in ARMS
        for name in ("shoulder", "elbow", "wrist")
    },
    **{limb: JOINTS[limb] for limb in (NECK, *ANTENNAS)},
}

OK, HOT, UNKNOWN = "Ok", "HighTemperatureState", "Unknown"
LATCHING = ("OverTemperatureError", "OverCurrentError")
# What Maxim itself latches, where the audit says nothing.
JAMMED, LOST_TORQUE, NO_TORQUE = "jammed", "lost torque", "did not turn on"

STRAINING = 0.1  # radians from its goal at which a joint is pushing against something
TOUCHING = 0.002  # and at which its servo may already give all that it has
_FAR_BEHIND = 0.3  # and at which that is no mere lag, however fast it moves
_CATCH_UP_SECONDS = 0.5


@dataclass(frozen=True, slots=True)
class LimbState:
    """Radians, °C and the load as it was sent, by joint. What the robot left out is NaN."""

    on: bool  # every motor has torque
    any_on: bool
    present: Mapping[str, float] = field(default_factory=dict)
    goal: Mapping[str, float] = field(default_factory=dict)
    load: Mapping[str, float] = field(default_factory=dict)
    temperature: Mapping[str, float | None] = field(default_factory=dict)  # None: the placeholder
    speed_limit: float = 1.0  # the lowest among its motors, 0 to 1
    torque_limit: float = 1.0
    gripping: bool = False
    volts: float = math.nan
    stamp: int = 0  # nanoseconds on the robot's clock; 0 where it gives none
    speed: Mapping[str, float] = field(default_factory=dict)  # without its sign
    limp: tuple[str, ...] = ()  # the actuators of an arm that have no torque
    obstructed: bool = False  # the base's lidar has stopped it
    velocity: Mapping[str, float] = field(default_factory=dict)  # of shoulders and elbows only

    @property
    def lag(self) -> float:
        """The largest gap between a joint and its command."""
        return worst([abs(self.goal[joint] - at) for joint, at in self.present.items()])

    def stuck(self, beyond: float) -> list[str]:
        """The joints that are further than this from their goals, and are not catching up."""
        gaps = {joint: abs(self.goal[joint] - at) for joint, at in self.present.items()}
        return [
            joint
            for joint, gap in gaps.items()
            if gap > beyond and self.speed.get(joint, math.nan) * _CATCH_UP_SECONDS < gap
        ]

    @property
    def jammed(self) -> list[str]:
        """The joints that something keeps from their goals, as far as one message can tell."""
        if not self.on:
            return []
        stuck = self.stuck(STRAINING)
        return [
            joint
            for joint, at in self.present.items()
            if joint in stuck or abs(self.goal[joint] - at) > _FAR_BEHIND
        ]


class Odometry(NamedTuple):
    """Where the base is, in metres and radians from where its odometry was last reset."""

    x: float
    y: float
    heading: float
    speed: float  # the norm of its velocities, in m/s and rad/s


def naming(fault: str, places: Collection[str]) -> str:
    """A fault with the joints or actuators that have it, if any are known."""
    return f"{fault} ({', '.join(places)})" if places else fault


def worst(values: list[float]) -> float:
    """The largest, or NaN if any is not finite. `max` alone would depend on their order."""
    return max(values, default=0.0) if all(map(math.isfinite, values)) else math.nan
