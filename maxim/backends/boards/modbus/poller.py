"""A device's rounds of reads: what to ask next, and what a failure costs."""

import math
import time
from collections import Counter, deque
from collections.abc import Iterable, Mapping, Sequence

from maxim.backends.boards.channels import Channels
from maxim.backends.boards.modbus.blocks import ReadBlock
from maxim.backends.boards.modbus.client import UnitClient
from maxim.backends.boards.modbus.exchange import (
    AmbiguousReply,
    BadReply,
    ModbusReply,
    ModbusRequest,
    NoReply,
    Refusal,
)
from maxim.backends.boards.modbus.registers import NoValue

_FIRST_BACK_OFF, _LONGEST_BACK_OFF = 0.05, 2.0  # seconds
_MOST_REPEATS = 3  # of a read whose reply was ambiguous. Each settles one lost request
_LONGEST_SKIP = 32  # timeouts for which a block that the device ignores is left out
_NOT_THIS_READ = (2, 3)  # the exceptions for a wrong address or count
_CHANGING = "its scale_register changed while it was read"


class Poller:
    """Reads a device's blocks into its channels, one exchange a call, on the bus's thread.

    Attributes:
        due: When it next wants the link, on the monotonic clock.
        troubles: By channel, why its last read failed. The whole mapping is replaced, so that
            another thread may read it.
    """

    def __init__(
        self, client: UnitClient, blocks: Sequence[ReadBlock], channels: Channels, interval: float
    ) -> None:
        self._client, self._channels, self._interval = client, channels, interval
        self._blocks = list(blocks)
        self.due = 0.0 if blocks else math.inf
        self.troubles: Mapping[str, str] = {}
        self._round: deque[ReadBlock] = deque()  # what is left of it
        self._round_began = 0.0
        self._round_was_held_up = False
        self._replies: list[ModbusReply] = []  # to the reads of the round's first block
        self._repeats = 0
        self._back_off = 0.0
        self._proven: set[ReadBlock] = set()  # read at least once
        self._ignored: Counter[ReadBlock] = Counter()  # times in a row, by a device that answers
        self._skip_until: dict[ReadBlock, float] = {}
        self._read_at, self._missed = time.monotonic(), False
        self._patience = max((each.max_age for each in channels.specs.values()), default=0)

    @property
    def back_off(self) -> float:
        """Seconds between tries while the device is silent, and otherwise 0."""
        return self._back_off

    def link_lost(self, cause: str) -> None:
        self._channels.lose(cause)
        self.troubles = {}
        self._replies = []

    def poll(self) -> None:
        if not self._round:
            self._begin_round()
        block = self._round[0]
        request = block.reads[len(self._replies)]
        if self._client.needs_probe(request):
            self._client.probe(request)
            self._round_was_held_up = True
        else:
            self._read(block, request)
        self.due = self._next_due()

    def _begin_round(self) -> None:
        now = self._round_began = time.monotonic()
        self._round_was_held_up = False
        wanted = [block for block in self._blocks if self._skip_until.get(block, 0) <= now]
        self._round += wanted or self._blocks

    def _next_due(self) -> float:
        now, pause = time.monotonic(), self._client.unit.pause
        if self._back_off:
            return now + self._back_off
        # Mid-round it goes ahead of devices that became due since, but not through its pauses.
        due = now + pause if pause else self._round_began
        if self._round:
            return due
        if self._round_was_held_up:  # its values are old already, and would not outlast a rest
            return max(due, now + min(self._interval, self._client.unit.timeout))
        reads = (read for block in self._blocks for read in block.reads)
        return max(due, self._round_began + self._interval, self._client.rest_until(reads))

    def _read(self, block: ReadBlock, request: ModbusRequest) -> None:
        try:
            reply = self._client.ask(request)
            if reply.asked_at < time.monotonic() - self._patience - self._client.unit.timeout:
                raise AmbiguousReply  # it may date from before a long silence
        except AmbiguousReply as failure:
            self._ambiguous(block, request, failure)
        except Refusal as refusal:
            self._refused(block, request, refusal)
        except BadReply as failure:
            self._unanswered(block, request, failure)
        else:
            self._answered(block, reply)

    def _answered(self, block: ReadBlock, reply: ModbusReply) -> None:
        if self._missed and time.monotonic() - self._read_at > self._patience:
            self._channels.restart()  # it may have lost its power, which leaves the link open
        self._read_at, self._missed = time.monotonic(), False
        self._back_off, self._repeats = 0.0, 0
        self._replies.append(reply)
        if len(self._replies) < len(block.reads):
            return
        asked_at = self._replies[block.reads.index(block.request)].asked_at
        numbers = block.decode([each.words for each in self._replies])
        for key, number in numbers.items():
            if isinstance(number, NoValue):
                self._channels.reject(key, number.cause, asked_at)
            else:
                self._channels.put(key, number, asked_at)
        self._set_trouble(block.channels, _CHANGING)
        self._set_trouble(numbers, "")
        self._proven.add(block)
        del self._ignored[block]
        self._end_block()

    def _ambiguous(self, block: ReadBlock, request: ModbusRequest, failure: BadReply) -> None:
        self._back_off = 0.0
        self._set_trouble(block.channels, str(failure))
        self._repeats += 1
        if self._client.needs_probe(request):
            return
        if max(self._repeats, self._client.lookalikes(request)) > _MOST_REPEATS:
            self._round_was_held_up = False  # only a rest will help now
            self._end_block()

    def _refused(self, block: ReadBlock, request: ModbusRequest, refusal: Refusal) -> None:
        self._back_off = 0.0
        del self._ignored[block]
        self._end_block()
        wrong_read = refusal.code in _NOT_THIS_READ
        if wrong_read and self._fall_back(block, for_good=True):
            return
        advice = _advice(block, request) if wrong_read or refusal.code == 4 else ""
        self._channels.lose(f"{refusal}{advice}", *block.channels)
        self._set_trouble(block.channels, "")

    def _unanswered(self, block: ReadBlock, request: ModbusRequest, failure: BadReply) -> None:
        was_answering = not self._back_off
        self._missed = True
        self._back_off = min(2 * self._back_off or _FIRST_BACK_OFF, _LONGEST_BACK_OFF)
        if was_answering:
            self._ignored[block] += 1
        times = self._ignored[block]
        never_answered = isinstance(failure, NoReply) and block not in self._proven
        advice = _advice(block, request) if never_answered else ""
        if times < 2:
            self._set_trouble(self._channels.specs.keys() - self._left_out(), str(failure))
        self._set_trouble(block.channels, f"{failure}{advice}")
        if was_answering and times == 1:
            return  # asked again at once, its late reply is as good as a new one
        self._end_block()
        ignored = times > 1
        if not self._fall_back(block, for_good=ignored) and ignored:
            # Or each try would put the device out of step, and the others would never be read.
            timeouts = min(2 ** min(times - 1, 8), _LONGEST_SKIP)
            self._skip_until[block] = time.monotonic() + timeouts * self._client.unit.timeout

    def _fall_back(self, block: ReadBlock, *, for_good: bool) -> bool:
        """Read a block's channels without the unlisted addresses, unless those have been read."""
        if not block.fallback or block in self._proven:
            return False
        self._round.extendleft(reversed(block.fallback))
        if for_good:
            position = self._blocks.index(block)
            self._blocks[position : position + 1] = block.fallback
            del self._ignored[block]
        return True

    def _left_out(self) -> set[str]:
        """The channels of ignored blocks, which keep their own cause."""
        return {
            key for block, times in self._ignored.items() if times > 1 for key in block.channels
        }

    def _end_block(self) -> None:
        self._round.popleft()
        self._replies, self._repeats = [], 0

    def _set_trouble(self, keys: Iterable[str], cause: str) -> None:
        self.troubles = {**self.troubles, **dict.fromkeys(keys, cause)}


def _advice(block: ReadBlock, request: ModbusRequest) -> str:
    """The keys that decide this read, for a device that will not answer it."""
    if request != block.request:
        return f". {request} is a scale_register"
    longest = max(place.count for place in block.channels.values())
    if request.count > longest:
        return f". If {request.count} addresses are too many for one read, set max_block"
    return ""
