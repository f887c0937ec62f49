"""One request, its reply, and the ways in which a reply can fail, whatever carries them."""

import struct
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

BIT_TABLES = ("coil", "discrete")
MOST_REGISTERS, MOST_BITS = 125, 2000  # in one read
EXCEPTION = 0x80  # added to the function code of a refusal
GATEWAY_CODES = (10, 11)  # exceptions that say nothing of what the device did

_READS = {"coil": 1, "discrete": 2, "holding": 3, "input": 4}
_SIBLINGS = {"coil": "discrete", "discrete": "coil", "holding": "input", "input": "holding"}
_EXCEPTIONS = {
    1: "it has no such function. Check the table",
    2: "it has no such address. Check the table and the register, which counts from 0",
    3: "it does not accept that value or count",
    4: "it reports a failure of its own",
    6: "it is busy. If it needs quiet between requests, set pause",
    10: "the gateway has no path to it. Check device_id",
    11: "it does not answer the gateway. Check device_id, pause and the gateway's baud rate",
}


@dataclass(frozen=True)
class ModbusRequest:
    """A read of `count` addresses, or a write of `words` to them."""

    table: str
    start: int
    count: int
    words: tuple[int, ...] = ()
    force_16: bool = False  # write even one register with function 16

    def __str__(self) -> str:
        last = f" to {self.end - 1}" if self.count > 1 else ""
        return f"{self.table} {self.start}{last}"

    @property
    def end(self) -> int:
        return self.start + self.count

    @cached_property
    def function(self) -> int:
        if not self.words:
            return _READS[self.table]
        if self.table == "coil":
            return 5
        return 16 if self.count > 1 or self.force_16 else 6

    @cached_property
    def reply_head(self) -> bytes:
        """All that a right reply is known to begin with."""
        if not self.words:
            size = (self.count + 7) // 8 if self.table in BIT_TABLES else 2 * self.count
            return bytes([self.function, size])
        echoed = {5: 0xFF00 * self.words[0], 6: self.words[0], 16: self.count}[self.function]
        return struct.pack(">BHH", self.function, self.start, echoed)

    @property
    def reply_size(self) -> int:
        return 5 if self.words else 2 + self.reply_head[1]

    def mismatch(self, pdu: bytes) -> str:
        """Why `pdu` cannot be the reply to this request, or "" if it can."""
        if pdu[0] & ~EXCEPTION != self.function:
            return "wrong function code"
        if pdu[0] & EXCEPTION:
            return "" if len(pdu) == 2 else "wrong length"
        if pdu.startswith(self.reply_head) and len(pdu) == self.reply_size:
            return ""
        return "wrong confirmation" if self.words else "wrong length"

    def overwrites(self, other: "ModbusRequest") -> bool:
        """Whether both are writes, and one would undo the other."""
        overlap = self.table == other.table and self.start < other.end and other.start < self.end
        same = (self.start, self.words) == (other.start, other.words)
        return bool(self.words and other.words) and overlap and not same

    def probes(self) -> list["ModbusRequest"]:
        """Reads of no new address, whose replies are unlike this request's. The likeliest first."""
        if self.words:
            return [ModbusRequest(self.table, self.start, self.count)]
        sibling = replace(self, table=_SIBLINGS[self.table])  # a refusal serves as well as a value
        step = 8 if self.table in BIT_TABLES else 2  # some meters take only even counts
        if self.count > step:
            return [replace(self, count=self.count - step), sibling]
        return [sibling]


class ModbusReply(NamedTuple):
    """The registers or bits that a device sent."""

    words: list[int]
    asked_at: float  # on the monotonic clock: the device read them no earlier than this


class BadReply(Exception):
    """The link works, but this request got no usable answer."""

    def __init__(self, what: str, advice: str = "") -> None:
        super().__init__(f"{what}. {advice}" if advice else what)
        self.what = what


class NoReply(BadReply):
    """Not one frame came in time."""


class AmbiguousReply(BadReply):
    """A reply came, but it may be the late one of another request. Asking again settles it."""

    def __init__(self) -> None:
        advice = "Replies are late or lost. Raise timeout, or set pause if it needs quiet"
        super().__init__("ambiguous reply", advice)


class HungUp(BadReply):
    """A device that has been answering closed the connection. The next request opens another."""

    def __init__(self) -> None:
        super().__init__("link lost", "The other end closed the connection")


class Refusal(BadReply):
    """The device itself answered, with a Modbus exception."""

    def __init__(self, request: ModbusRequest, code: int) -> None:
        super().__init__(f"exception {code}", explain_exception(request, code))
        self.code = code


def explain_exception(request: ModbusRequest, code: int) -> str:
    """What an exception code means for this request, and what to change."""
    meaning = _EXCEPTIONS.get(code, "see the device's manual")
    if request.function == 6 and code in (1, 2, 3, 4):
        meaning += ". If it writes only with function 16, add function: 16 to the action"
    return f"Asked for {request}: {meaning}"
