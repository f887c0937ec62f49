"""Which request a reply answers.

A reply does not name its registers, so a late one looks like the answer to the next request of its
size. A transaction number does not help: a gateway may give the newest one to whatever its wire
brings. But a device answers in order. So a request stays pending until a reply fits it or a later
one, and a reply is used only if every pending request that it fits asked for the same thing.

That holds for any lateness. It leaves one request pending for each reply that was lost, until a
reply of another size comes, or a `SilenceTest` shows that the device has nothing left to send.
"""

import math
import time
from collections import deque
from dataclasses import dataclass, field
from typing import NamedTuple

from maxim.backends.boards.modbus.exchange import ModbusRequest

_MOST_PENDING = 256  # far more than any device or gateway queues
_MOST_PASSED_OVER = 32
_LONGEST_GAP = 4  # timeouts. A longer gap between replies is our own idling


@dataclass(eq=False)
class SentRequest:
    """A request as it went out."""

    unit: int
    request: ModbusRequest
    transaction: int = 0
    at: float = field(default_factory=time.monotonic)

    def repeats(self, other: "SentRequest") -> bool:
        return self.unit == other.unit and self.request == other.request

    def resembles(self, unit: int, request: ModbusRequest) -> bool:
        """Whether the reply to this could pass for that of another, different request."""
        differs = self.unit != unit or self.request != request
        return differs and self.request.reply_head == request.reply_head


class Attribution(NamedTuple):
    """The oldest request that a reply may answer."""

    oldest: SentRequest
    certain: bool  # it means the same, whichever pending request it answers


class SilenceTest:
    """Tells a device that has lost requests from one that is still working through them.

    One that is behind keeps replying, asked or not. So a device passes by answering every request
    in time, and by staying silent in between for a timeout longer than it has yet taken to reply.
    """

    def __init__(self) -> None:
        self.heard_at = -math.inf
        self._spells_needed = 2
        self.restart(answering=False)

    def restart(self, *, answering: bool) -> None:
        self.answering = answering  # the last thing that it did was to reply
        self.probed = False
        self._spells = 0
        self._longest_gap = 0.0
        self._counted = False  # the present silence is among the spells

    def heard(self, *, late: bool) -> None:
        now = time.monotonic()
        if late:
            self._spells_needed = 3
        if late or not self.answering:
            self.restart(answering=True)
        else:
            self._longest_gap = max(self._longest_gap, now - self.heard_at)
        self.heard_at = now
        self._counted = False

    def spell_ends(self, timeout: float) -> float:
        """When the present silence will have lasted long enough to count."""
        return self.heard_at + min(self._longest_gap, _LONGEST_GAP * timeout) + timeout

    def passes(self, timeout: float) -> bool:
        """Call it as a request ends the silence."""
        long_enough = time.monotonic() >= self.spell_ends(timeout)
        if self.answering and long_enough and not self._counted:
            self._spells += 1
            self._counted = True
        return self._spells >= self._spells_needed


class PendingRequests:
    """The requests that one device may still answer, oldest first."""

    def __init__(self) -> None:
        self.sent: deque[SentRequest] = deque(maxlen=_MOST_PENDING)
        self.test = SilenceTest()
        self._passed_over: deque[tuple[SentRequest, float]] = deque(maxlen=_MOST_PASSED_OVER)

    def add(self, sent: SentRequest, timeout: float) -> None:
        if self.sent and self.test.passes(timeout):
            self._pass_over(len(self.sent))
        if not self.sent:
            self.test.restart(answering=self.test.answering)
        self.sent.append(sent)

    def settle(self, unit: int | None, pdu: bytes) -> Attribution | None:
        """Put a reply down to the oldest request that it fits, and give up those before that.

        Args:
            unit: Who sent it, or None if the reply does not say.
        """
        fitting = [
            sent
            for sent in self.sent
            if unit in (None, sent.unit) and not sent.request.mismatch(pdu)
        ]
        if not fitting:
            return None
        oldest = fitting[0]
        self._pass_over(self.sent.index(oldest))
        self.sent.popleft()
        undone = any(sent.request.overwrites(oldest.request) for sent in self.sent)
        return Attribution(oldest, all(map(oldest.repeats, fitting)) and not undone)

    def lookalikes(self, request: ModbusRequest) -> int:
        """How many pending replies would look like that of `request`, its own older ones too."""
        return sum(sent.request.reply_head == request.reply_head for sent in self.sent)

    def has_rival(self, unit: int, request: ModbusRequest) -> bool:
        """Whether a pending reply would make that of `request` ambiguous."""
        return any(sent.resembles(unit, request) for sent in self.sent)

    def gave_up_rival_at(self, unit: int, request: ModbusRequest) -> float:
        """When it last gave up a reply that would mislead, if it came out of order after all."""
        times = (at for sent, at in self._passed_over if sent.resembles(unit, request))
        return max(times, default=-math.inf)

    def _pass_over(self, count: int) -> None:
        for _ in range(count):
            self._passed_over.append((self.sent.popleft(), time.monotonic()))
