"""Noticing torque that goes unasked, which is all that the vendor's server shows of a fault."""

import threading
from collections.abc import Collection, Mapping

from maxim.backends.reachy.limbs import LimbState


class TorqueWatch:
    """It watches from activation to the next stop, across connections. Any thread may call it.

    During a stop the robot is the operator's, who may turn it off by other means.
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
