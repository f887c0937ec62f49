"""Which reads cover a device's channels."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from maxim.backends.boards.modbus.exchange import (
    BIT_TABLES,
    MOST_BITS,
    MOST_REGISTERS,
    ModbusRequest,
)
from maxim.backends.boards.modbus.registers import NoValue, ReadLocation


@dataclass(frozen=True, eq=False)
class ReadBlock:
    """Channels whose values come in one read.

    A scale register outside that read is read before and after it, and must not have changed.
    """

    request: ModbusRequest
    channels: dict[str, ReadLocation]
    # In its place, if it spans unlisted addresses to reach a scale register and that fails.
    fallback: tuple["ReadBlock", ...] = ()

    @cached_property
    def reads(self) -> tuple[ModbusRequest, ...]:
        request = self.request
        outside = [ModbusRequest(request.table, at, 1) for at in _left_out(request, self.channels)]
        # Twice in a row, which shows one that changes fast enough to change back meanwhile.
        return (*outside, *outside, request, *outside)

    def decode(self, replies: Sequence[list[int]]) -> dict[str, float | NoValue]:
        """Each channel's number, or why there is none, from the words of each of `reads`.

        A channel whose scale register changed between its reads is left out.
        """
        words: dict[int, int] = {}
        changed = set()
        for request, reply in zip(self.reads, replies, strict=True):
            for address, word in enumerate(reply, request.start):
                if words.setdefault(address, word) != word:
                    changed.add(address)
        return {
            key: place.read(words)
            for key, place in self.channels.items()
            if place.scale_register not in changed
        }


def plan_blocks(
    channels: Mapping[str, ReadLocation],
    max_gap: int = 0,
    mapped: Iterable[ReadLocation] = (),
    max_block: int | None = None,
) -> list[ReadBlock]:
    """Group channels into few reads. No value is split between two.

    Args:
        max_gap: How many unlisted addresses a read may bridge at a time. One that the device lacks
            fails the read whole.
        mapped: What the profile says the device has.
        max_block: The most addresses in one read.
    """
    listed = {
        (str(place.table), address)
        for place in (*mapped, *channels.values())
        for address in place.addresses
    }
    return _Planner(listed, max_gap, max_block).plan(channels, reaching=True)


def _left_out(request: ModbusRequest, channels: Mapping[str, ReadLocation]) -> set[int]:
    """The scale registers of these channels that the read does not cover."""
    exponents = (place.scale_register for place in channels.values())
    return {at for at in exponents if at is not None and not request.start <= at < request.end}


@dataclass(frozen=True)
class _Planner:
    listed: set[tuple[str, int]]
    max_gap: int
    max_block: int | None

    def plan(self, channels: Mapping[str, ReadLocation], reaching: bool) -> list[ReadBlock]:
        """With `reaching`, a read spans whatever lies between a value and its scale register."""
        spans = {key: self._span(place, reaching) for key, place in channels.items()}
        groups: list[tuple[ModbusRequest, dict[str, ReadLocation]]] = []
        for key in sorted(spans, key=lambda key: (spans[key].table, spans[key].start)):
            joined = self._joined(groups[-1][0], spans[key]) if groups else None
            members = (groups[-1][1] if groups else {}) | {key: channels[key]}
            if joined and len(_left_out(joined, members)) <= 1:  # so its reads stay close together
                groups[-1] = (joined, members)
            else:
                groups.append((spans[key], {key: channels[key]}))
        blocks = []
        for request, members in groups:
            sure = all(spans[key] == self._span(members[key], reaching=False) for key in members)
            fallback = () if sure else tuple(self.plan(members, reaching=False))
            blocks.append(ReadBlock(request, members, fallback))
        return blocks

    def _span(self, place: ReadLocation, reaching: bool) -> ModbusRequest:
        """The read of one channel, with its scale register if that can come along."""
        table, first, last = str(place.table), min(place.addresses), max(place.addresses)
        whole = ModbusRequest(table, first, last + 1 - first)
        if self._fits(whole) and (reaching or self._bridges(table, first, last)):
            return whole
        return ModbusRequest(table, place.start, place.count)

    def _joined(self, block: ModbusRequest, span: ModbusRequest) -> ModbusRequest | None:
        joined = ModbusRequest(block.table, block.start, max(block.end, span.end) - block.start)
        if block.table != span.table or not self._fits(joined):
            return None
        return joined if self._bridges(block.table, block.end, span.start) else None

    def _fits(self, request: ModbusRequest) -> bool:
        most = MOST_BITS if request.table in BIT_TABLES else MOST_REGISTERS
        return request.count <= (self.max_block or most)

    def _bridges(self, table: str, start: int, end: int) -> bool:
        unlisted = sum((table, address) not in self.listed for address in range(start, end))
        return unlisted <= self.max_gap
