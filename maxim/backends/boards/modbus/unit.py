"""One device on a link, and what its replies have shown of it."""

import logging
import math
from collections import Counter, deque
from dataclasses import dataclass, field

from maxim.backends.boards.modbus.exchange import ModbusRequest

_FIRST_PAUSE, _LONGEST_PAUSE = 0.125, 1.0  # seconds, where the rig gives too little
_CLEARLY_SOONER = 0.9

log = logging.getLogger(__name__)


@dataclass(eq=False)
class ModbusUnit:
    """A unit's id, timing and counts. Only the link's thread changes them.

    A device that needs more quiet than its rig gives would lose every request that follows a
    reply, and so never get back in step. Its pause grows until it answers.
    """

    id: int
    timeout: float
    pause: float = 0.0
    label: str = ""
    counts: Counter[str] = field(default_factory=Counter)
    has_answered: bool = False
    latencies: deque[float] = field(default_factory=lambda: deque(maxlen=8))  # of its last answers
    _least_quiet: float = math.inf  # before any request that it answered
    _hasty: int = 0  # requests lost after less quiet than that
    _slowed_for: ModbusRequest | None = None  # the loss that last made the pause grow

    def answered(self, request: ModbusRequest, quiet: float) -> None:
        """It answered a request that followed `quiet` seconds without a reply on the link."""
        if request == self._slowed_for:
            self._slowed_for = None
            log.warning(
                "%s ignored requests that came soon after a reply, so it now gets %.2g s of "
                "quiet. Set pause to spare it the lost requests.",
                self.label,
                self.pause,
            )
        if self.has_answered:
            self._least_quiet = min(self._least_quiet, quiet)
        self.has_answered = True

    def asked_too_soon(self, request: ModbusRequest, quiet: float) -> bool:
        """Note a lost request, and say whether too little quiet before it may be why."""
        least = self._least_quiet
        if quiet >= min(_CLEARLY_SOONER * least, _LONGEST_PAUSE):
            return False
        self._hasty += 1
        if self._hasty > 1 and math.isfinite(least):
            longer = max(2 * quiet, _FIRST_PAUSE, self.pause)
            self.pause = min(longer, least, _LONGEST_PAUSE)
            self._slowed_for = request
        return True
