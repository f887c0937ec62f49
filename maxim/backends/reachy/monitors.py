"""Monitors of the state stream, for the two faults that the vendor's server does not report."""

import threading
from collections.abc import Collection, Mapping

from maxim.backends.reachy.limbs import LimbState

_NOISE_MILLIAMPS = 1.0
_STILL = 1e-4  # radians
_REVERSALS = 20
_REPEATS_ALLOWED = 2  # the stream may outrun the motors' own loop


class RepeatCheck:
    """Finds one limb's repeats. The server stamps its cache anew, whether or not it is fed.

    A live motor's current is never the same twice. So once a limb's has been seen to flicker at a
    standstill, a message with the very same numbers is a repeat. Simulators have no such noise,
    and their stamps are believed.
    """

    def __init__(self) -> None:
        self._step = 0.0
        self._reversals = self._repeats = 0

    def is_repeat(self, old: LimbState, new: LimbState) -> bool:
        if new.stamp and new.stamp == old.stamp:
            return True
        if not (old.on and new.on and new.load):
            return False
        same = new.load == old.load and new.present == old.present
        if self._reversals >= _REVERSALS:
            return same
        self._repeats = self._repeats + 1 if same else 0
        moved = any(abs(at - old.present[joint]) > _STILL for joint, at in new.present.items())
        if moved or self._repeats > _REPEATS_ALLOWED:
            self._reversals = 0
        joint = next(iter(new.load))
        step = new.load[joint] - old.load[joint]
        if abs(step) >= _NOISE_MILLIAMPS:
            self._reversals += step * self._step < 0
            self._step = step
        return False


class TorqueWatch:
    """Finds torque that goes unasked, which is all that the vendor's server shows of a fault.

    It watches from activation to the next stop, across connections. During a stop the robot is
    the operator's, who may turn it off by other means. Any thread may call it.
    """

    def __init__(self, limbs: Collection[str]) -> None:
        self._limbs = frozenset(limbs)
        self._lock = threading.Lock()
        self._watched: set[str] = set()
        self._powered: set[str] = set()

    def start(self, powered: Collection[str]) -> None:
        """`powered` were seen on just now. Any other limb counts once it is seen on."""
        with self._lock:
            self._watched = set(self._limbs)
            self._powered |= self._watched.intersection(powered)

    def excuse(self, limbs: Collection[str]) -> None:
        """Before they are turned off, or with every limb at a stop."""
        with self._lock:
            self._watched.difference_update(limbs)
            self._powered.difference_update(limbs)

    def lost(self, states: Mapping[str, LimbState]) -> list[str]:
        """The limbs in which a motor has lost its torque since they were last seen."""
        with self._lock:
            seen = self._watched.intersection(states)
            on = {limb for limb in seen if states[limb].on}
            lost = (seen - on) & self._powered
            self._powered = (self._powered | on) - lost
        return sorted(lost)
