"""The robot's `present_load`: which unit it is in, and what share of a motor's limit it is."""

import math
from collections.abc import Mapping
from typing import Literal

from maxim.backends.reachy.anatomy import Anatomy, Limits
from maxim.backends.reachy.limbs import ACTUATORS, ARMS, JOINTS, ORBITAS, LimbState
from maxim.backends.reachy.spec import LoadUnit

# The firmware's limits for one motor of a shoulder or elbow, and of a wrist or neck, and the
# default configuration's for an antenna.
_MILLIAMPS_2D, _MILLIAMPS_3D, _MILLIAMPS_ANTENNA = 6000.0, 2500.0, 400.0
_RATIO_2D = 1.9
_LEVER_3D = math.tan(math.radians(54.0))

_MOST_NEWTON_METRES = 100.0  # six times what a shoulder gives, and about what it draws at rest
_MOST_MILLIAMPS = 3 * (2 * _RATIO_2D * _MILLIAMPS_2D)
_HANGING, _RAISED = 0.3, 3.0  # N·m of gravity at a shoulder
_CONVINCING, _PATIENCE = 5, 25  # messages in a row

_Evidence = Literal["mA", "Nm", "neither"]


def load_shares(state: LimbState, unit: LoadUnit, limits: Mapping[str, Limits]) -> dict[str, float]:
    """How hard each motor works, where 1 is its limit. A motor has the name of one of its joints.

    In mA that is its current over its current limit; in N·m, its joint's torque over its effort.
    """
    if not state.any_on:
        return dict.fromkeys(state.load, 0.0)
    if unit == "Nm":
        return {joint: abs(load) / limits[joint].effort for joint, load in state.load.items()}
    shares: dict[str, float] = {}
    for joints in ACTUATORS.values():
        if joints[0] in state.load:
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


class UnitCheck:
    """Works out the unit from the readings, and holds it against the one that the rig declares.

    The two differ a thousandfold. A reading that no joint could give in N·m is in mA; one that
    matches the weight of the arm is in N·m. A robot that is off gives no evidence, and no load.
    """

    def __init__(self, anatomy: Anatomy, declared: LoadUnit | None) -> None:
        self._kinematics = anatomy.kinematics
        self._arms = [arm for arm in ARMS if self._kinematics.has(JOINTS[arm])]
        self._declared = declared
        self.expect("mA")

    def expect(self, likely: LoadUnit) -> None:
        """Start afresh, for a new connection. `likely` holds until there is evidence."""
        self._likely = likely
        self._proven: LoadUnit | None = None
        self._evidence: _Evidence | None = None
        self._streak = self._misfits = 0

    @property
    def unit(self) -> LoadUnit:
        return self._declared or self._proven or self._likely

    @property
    def is_pending(self) -> bool:
        """Whether the last readings did not fit the unit. They are then not to be used."""
        return self._misfits > 0

    @property
    def doubt(self) -> str:
        """Why no load can be believed, or "" if it can."""
        if self._proven and self._proven != self.unit:
            return (
                f'the rig says "load_unit: {self.unit}", but the robot sends its load in '
                f"{self._proven}. Correct load_unit, or leave it out"
            )
        if self._misfits >= _PATIENCE:
            return (
                "no load_unit fits its load, which is beyond any motor's current, or next to "
                "nothing in a raised arm"
            )
        return ""

    def take(self, states: Mapping[str, LimbState]) -> None:
        evidence = self._weigh(states)
        self._streak = self._streak + 1 if evidence == self._evidence else 1
        self._evidence = evidence
        if evidence in ("mA", "Nm") and self._streak >= _CONVINCING:
            self._proven = evidence
        fits = evidence in (None, self.unit)
        self._misfits = 0 if fits else self._misfits + 1

    def _weigh(self, states: Mapping[str, LimbState]) -> _Evidence | None:
        powered = [states[limb] for limb in ORBITAS if limb in states and states[limb].any_on]
        loads = [abs(load) for state in powered for load in state.load.values()]
        peak = max(filter(math.isfinite, loads), default=0.0)
        if peak > _MOST_MILLIAMPS:
            return "neither"
        if peak > _MOST_NEWTON_METRES:
            return "mA"
        if self._proven:
            return None  # a small load is then no news: the arm may be resting on something
        arms = [self._weigh_arm(arm, states[arm]) for arm in self._arms if arm in states]
        if "Nm" in arms:
            return "Nm"
        return "neither" if "neither" in arms else None

    def _weigh_arm(self, arm: str, state: LimbState) -> _Evidence | None:
        shoulder = JOINTS[arm][:2]
        sent = math.hypot(*(state.load[joint] for joint in shoulder))
        if not (state.on and math.isfinite(sent + sum(state.present.values()))):
            return None
        weight = math.hypot(*(self._kinematics.holding_torque(j, state.present) for j in shoulder))
        if weight >= _RAISED:
            return "Nm" if sent >= weight / 4 else "neither"
        # Gearbox friction can hold a hanging arm, so here only a close match says anything.
        matches = weight >= _HANGING and weight / 2 <= sent <= weight * 2
        return "Nm" if matches else None
