"""The robot's `present_load`: which unit it is in, and what share of a motor's limit it is."""

import math
from collections.abc import Collection, Mapping
from typing import Literal, NamedTuple

from maxim.backends.reachy.joint_map import JointLimits, JointMap
from maxim.backends.reachy.limbs import ACTUATORS, ARMS, JOINTS, LIMB_OF, ORBITAS, LimbState
from maxim.backends.reachy.spec import LoadUnit

# The firmware's limits for one motor of a shoulder or elbow, and of a wrist or neck, and the
# default configuration's for an antenna.
_MILLIAMPS_2D, _MILLIAMPS_3D, _MILLIAMPS_ANTENNA = 6000.0, 2500.0, 400.0
_RATIO_2D = 1.9
_LEVER_3D = math.tan(math.radians(54.0))

# Far more than any joint of the kind gives in N·m, and less than it draws at rest in mA.
_MOST_NEWTON_METRES_2D, _MOST_NEWTON_METRES_3D = 100.0, 20.0
_MOST_MILLIAMPS = 3 * (2 * _RATIO_2D * _MILLIAMPS_2D)
_HANGING, _RAISED = 0.3, 3.0  # N·m of gravity at a shoulder
_SAME_POSE = 0.005  # radians, which change that by at most 0.05 N·m
_FAINT_3D = (0.02, 3.5)  # the weight of a head or hand in N·m; in mA, less than the noise
_CONVINCING, _PATIENCE = 5, 25  # messages in a row
_JOINTS_BY_AXES = {
    axes: {joint for joints in ACTUATORS.values() if len(joints) == axes for joint in joints}
    for axes in (2, 3)
}

_Evidence = Literal["mA", "Nm", "neither"]


class Units(NamedTuple):
    """The two kinds of Orbita have drivers of their own, which a robot may have updated apart."""

    two_axis: LoadUnit  # shoulders and elbows, and the antennas with them
    three_axis: LoadUnit  # wrists and the neck


NEWTON_METRES = Units("Nm", "Nm")


def load_shares(
    state: LimbState, units: Units, limits: Mapping[str, JointLimits]
) -> dict[str, float]:
    """How hard each motor works, where 1 is its limit. A motor has the name of one of its joints.

    In mA that is its current over its current limit; in N·m, its joint's torque over its effort.
    """
    if not state.any_on:
        return dict.fromkeys(state.load, 0.0)
    shares = {joint: abs(load) / limits[joint].effort for joint, load in state.load.items()}
    if units == NEWTON_METRES:
        return shares
    for joints in ACTUATORS.values():
        unit = units.three_axis if len(joints) == 3 else units.two_axis
        if unit == "mA" and joints[0] in state.load:
            currents = _current_shares([state.load[joint] for joint in joints])
            shares |= zip(joints, currents, strict=True)
    return shares


def _current_shares(load: list[float]) -> list[float]:
    """Undo the drivers' mixing of an actuator's motors onto its axes."""
    if len(load) == 1:
        return [abs(load[0]) / _MILLIAMPS_ANTENNA]
    if len(load) == 2:
        # A differential: the axes carry the sum and the difference of the two currents.
        x, y = load
        return [abs(each) / (2 * _RATIO_2D * _MILLIAMPS_2D) for each in (x + y, x - y)]
    # Three motors share a twist equally. Which of them bears a tilt depends on how the actuator
    # is mounted and turned, so each is given the most that one could bear with the platform level.
    x, y, z = load
    most = (abs(z) + 2 * _LEVER_3D * math.hypot(x, y)) / 3
    return [most / _MILLIAMPS_3D] * 3


class _Tally:
    """The evidence so far on one kind of Orbita."""

    def __init__(self) -> None:
        self.proven: LoadUnit | None = None
        self._evidence: _Evidence | None = None
        self._streak = 0

    def add(self, evidence: _Evidence | None, needed: int = _CONVINCING) -> None:
        self._streak = self._streak + 1 if evidence == self._evidence else 1
        self._evidence = evidence
        if evidence in ("mA", "Nm") and self._streak >= needed:
            self.proven = evidence


class UnitCheck:
    """Works out the unit from the readings, and holds it against the one that the rig declares.

    The two differ a thousandfold. A reading that no joint could give in N·m is in mA; one that
    matches the weight of the arm is in N·m. A robot that is off gives no evidence, and no load.
    """

    def __init__(self, joint_map: JointMap, declared: LoadUnit | None) -> None:
        self._kinematics = joint_map.kinematics
        self._arms = [arm for arm in ARMS if self._kinematics.has(JOINTS[arm])]
        self._declared = declared
        self._weighed: dict[str, tuple[Mapping[str, float], float]] = {}  # by arm: pose and N·m
        self.expect("mA")

    def expect(self, likely: LoadUnit) -> None:
        """Start afresh, for a new connection. `likely` holds until there is evidence."""
        self._likely = likely
        self._two_axis, self._three_axis = _Tally(), _Tally()
        self._misfits = 0

    @property
    def units(self) -> Units:
        two_axis = self._declared or self._two_axis.proven or self._likely
        return Units(two_axis, self._declared or self._three_axis.proven or two_axis)

    @property
    def is_pending(self) -> bool:
        """Whether the last readings did not fit the unit. They are then not to be used."""
        return self._misfits > 0

    @property
    def doubt(self) -> str:
        """Why no load can be believed, or "" if it can."""
        kinds = {"its load": self._two_axis, "the load of its wrists and neck": self._three_axis}
        for what, tally in kinds.items():
            if self._declared and tally.proven not in (None, self._declared):
                return (
                    f'the rig says "load_unit: {self._declared}", but the robot sends {what} in '
                    f"{tally.proven}. Correct load_unit, or leave it out"
                )
        if self._misfits >= _PATIENCE:
            return (
                "no load_unit fits its load, which is beyond any motor's current, or next to "
                "nothing in a raised arm"
            )
        return ""

    @property
    def torque_joints(self) -> Collection[str]:
        """The joints whose load is known to be their own torque, in N·m.

        A wrist or neck of the vendor's sends a vector in the actuator's frame, whatever its unit.
        """
        if self.doubt or self.is_pending:
            return ()
        if self._likely == "Nm" and self.units == NEWTON_METRES:
            return LIMB_OF  # only the plain twin is expected to send N·m, and it does so by joint
        return _JOINTS_BY_AXES[2] if self._two_axis.proven == "Nm" else ()

    def take(self, states: Mapping[str, LimbState]) -> None:
        # Where a unit is proven, a small load is no news: the arm may be resting on something.
        two_axis = _by_size(_peak(states, axes=2), _MOST_NEWTON_METRES_2D)
        if two_axis is None and not self._two_axis.proven:
            two_axis = self._weigh(states)
        self._two_axis.add(two_axis)
        peak = _peak(states, axes=3)
        three_axis = _by_size(peak, _MOST_NEWTON_METRES_3D)
        if _FAINT_3D[0] < peak < _FAINT_3D[1] and not self._three_axis.proven:
            self._three_axis.add("Nm", _PATIENCE)  # weaker evidence, so it takes longer
        else:
            self._three_axis.add(three_axis)
        found = (two_axis, three_axis)
        fits = all(each in (None, unit) for each, unit in zip(found, self.units, strict=True))
        self._misfits = 0 if fits else self._misfits + 1

    def _weigh(self, states: Mapping[str, LimbState]) -> _Evidence | None:
        arms = [self._weigh_arm(arm, states[arm]) for arm in self._arms if arm in states]
        if "Nm" in arms:
            return "Nm"
        return "neither" if "neither" in arms else None

    def _weigh_arm(self, arm: str, state: LimbState) -> _Evidence | None:
        shoulder = JOINTS[arm][:2]
        sent = math.hypot(*(state.load[joint] for joint in shoulder))
        if not (state.on and math.isfinite(sent + sum(state.present.values()))):
            return None
        weight = self._weight(arm, state.present)
        if weight >= _RAISED:
            return "Nm" if sent >= weight / 4 else "neither"
        # Gearbox friction can hold a hanging arm, so here only a close match says anything.
        matches = weight >= _HANGING and weight / 2 <= sent <= weight * 2
        return "Nm" if matches else None

    def _weight(self, arm: str, pose: Mapping[str, float]) -> float:
        """The N·m of gravity at a shoulder. An arm at rest may go unproven for hours, at 100 Hz."""
        if arm in self._weighed:
            then, weight = self._weighed[arm]
            if all(abs(at - then[joint]) < _SAME_POSE for joint, at in pose.items()):
                return weight
        torques = [self._kinematics.holding_torque(joint, pose) for joint in JOINTS[arm][:2]]
        self._weighed[arm] = pose, math.hypot(*torques)
        return self._weighed[arm][1]


def _peak(states: Mapping[str, LimbState], axes: int) -> float:
    """The largest load among the powered Orbitas that have so many axes."""
    powered = [states[limb] for limb in ORBITAS if limb in states and states[limb].any_on]
    joints = _JOINTS_BY_AXES[axes]
    loads = (
        abs(load) for state in powered for joint, load in state.load.items() if joint in joints
    )
    return max(filter(math.isfinite, loads), default=0.0)


def _by_size(peak: float, most_newton_metres: float) -> _Evidence | None:
    if peak > _MOST_MILLIAMPS:
        return "neither"
    return "mA" if peak > most_newton_metres else None
