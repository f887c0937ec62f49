"""What tools have left switched on, and which of it must go because its tool has gone."""

import logging
import math
import threading
import time
from collections.abc import Collection

from maxim.backends.protocol import Binding
from maxim.body.model import Affordance

_WARN_SECONDS = 3.0

log = logging.getLogger(__name__)


class BoardOutputs:
    """A written value outlasts its call, so losing a tool undoes it, as it cancels a motion.

    What a recovery tool has set stays: a fan is needed most while its part is hot or unknown.
    The loop calls `review`, and the board's thread the rest.
    """

    def __init__(self, label: str, binding: Binding, with_safe_value: Collection[int]) -> None:
        self._label, self._binding, self._with_safe_value = label, binding, with_safe_value
        self._lock = threading.Lock()
        self._in_force: set[int] = set()
        self._owed: dict[int, float] = {}  # by affordance: when to tell the operator

    def review(self) -> bool:
        """Once a tick. Returns whether a safe value has become due."""
        if not (self._in_force or self._owed):
            return False
        allowed, now = self._binding.state.assess().allowed, time.monotonic()
        with self._lock:
            lost = {index for index in self._in_force if not allowed[index, 0]}
            self._in_force -= lost
            late = [index for index, warn_at in self._owed.items() if warn_at < now]
            self._owed |= dict.fromkeys(lost, now + _WARN_SECONDS) | dict.fromkeys(late, math.inf)
        for index in late:
            log.warning(
                "%s has not taken the safe value of %s, whose part was disabled. It may be on.",
                self._label,
                self._binding.model.affordances[index].tool,
            )
        return bool(lost)

    def owed(self) -> list[int]:
        with self._lock:
            return list(self._owed)

    def writing(self, affordance: Affordance) -> None:
        """Before the write, since one that fails may still have happened."""
        if affordance.index in self._with_safe_value and not affordance.recovery:
            with self._lock:
                self._in_force.add(affordance.index)
                self._owed.pop(affordance.index, None)

    def settle(self, *indices: int) -> None:
        """Nothing that these affordances wrote is left."""
        with self._lock:
            self._in_force.difference_update(indices)
            self._owed = {i: at for i, at in self._owed.items() if i not in indices}
