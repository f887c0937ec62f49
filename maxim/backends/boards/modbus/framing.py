"""Requests to bytes and bytes to frames, for RTU and for TCP.

pymodbus encodes the messages. Its clients are not used: they take a reply of the wrong function,
count or request for right, and do not say why they dropped one.
"""

import struct
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, Protocol

from pymodbus.framer import FramerRTU, FramerSocket
from pymodbus.pdu import DecodePDU, ModbusPDU

from maxim.backends.boards.modbus.exchange import BIT_TABLES, EXCEPTION, BadReply, ModbusRequest
from maxim.backends.boards.modbus.pending import SentRequest

_DECODER = DecodePDU(is_server=False)
_BITS_A_BYTE = 11
_LONGEST_RTU_FRAME = 260
_MBAP = struct.Struct(">HHHB")  # transaction, protocol, length, unit


class ReplyFrame(NamedTuple):
    """A reply as it came, not yet tied to a request."""

    unit: int
    pdu: bytes
    transaction: int = 0  # RTU has none
    sound: bool = True  # its CRC is right


class ModbusFraming(Protocol):
    """One link's framing, with the bytes that are not yet a whole frame."""

    is_tcp: bool
    frame_gap: float  # seconds of quiet before any request
    buffer: bytearray
    stray: int  # bytes since `discard` that belonged to no frame
    may_echo: bool  # a write's confirmation cannot yet be told from its echo

    def restart(self) -> None:
        """The port has been opened, and may lead to another adapter."""

    def encode(self, unit: int, request: ModbusRequest) -> tuple[bytes, int]:
        """The bytes to send, and their transaction number."""

    def wire_seconds(self, request: ModbusRequest) -> float:
        """How long the request and its reply take on the wire."""

    def frames(
        self, pending: Callable[[int], Iterable[SentRequest]], last: bool
    ) -> Iterator[ReplyFrame]:
        """Take each whole frame from the buffer.

        Args:
            pending: The requests that a unit may still answer.
            last: No more bytes will be waited for.

        Raises:
            BadReply: The stream is not of this framing.
        """

    def discard(self) -> None:
        """Empty the buffer."""

    def first_advice(self, noise: bool) -> str:
        """What to check if a device has never answered."""


class RtuFraming:
    """Modbus RTU, where noise and echoes share the wire with replies."""

    is_tcp = False

    def __init__(self, baud: int) -> None:
        self._baud = baud
        self._byte_seconds = _BITS_A_BYTE / baud
        self.frame_gap = max(3.5 * self._byte_seconds, 0.00175)  # as the standard asks
        self._framer = FramerRTU(_DECODER)
        self.buffer = bytearray()
        self.stray = 0
        self._echo = b""  # what may yet come back of the last request
        self.restart()

    def restart(self) -> None:
        self.may_echo = True
        self._echoes = False

    def encode(self, unit: int, request: ModbusRequest) -> tuple[bytes, int]:
        data = self._framer.buildFrame(_message(request, unit))
        if not request.words:
            self.may_echo = False  # a read's echo is unlike its reply, so it will show
        self._echo = data if self._echoes or not request.words else b""
        return data, 0

    def wire_seconds(self, request: ModbusRequest) -> float:
        sent = 9 + 2 * request.count if request.function == 16 else 8
        return (sent + request.reply_size + 3) * self._byte_seconds

    def frames(
        self, pending: Callable[[int], Iterable[SentRequest]], last: bool
    ) -> Iterator[ReplyFrame]:
        buffer = self.buffer
        if self._echo and self._echo in buffer:
            buffer[:] = buffer.replace(self._echo, b"", 1)
            self._echo, self._echoes = b"", True
        echo_is_coming = self._echo and self._echo.startswith(buffer.lstrip(b"\x00\xff"))
        if echo_is_coming and not last:
            return
        start = 0
        while start + 5 <= len(buffer):
            unit = buffer[start]
            size = _rtu_size(buffer[start + 1], buffer[start + 2])
            frame = bytes(buffer[start : start + size])
            heads = {sent.request.reply_head for sent in pending(unit)}
            expected = any(head.startswith(frame[1 : 1 + len(head)]) for head in heads)
            whole = len(frame) == size
            if expected and not whole:
                return  # its data is not searched for frames
            sound = whole and FramerRTU.check_CRC(frame[:-2], int.from_bytes(frame[-2:]))
            if not (sound or expected):
                start += 1
                continue
            self.stray += start
            del buffer[: start + size]
            start = 0
            yield ReplyFrame(unit, frame[1:-2], sound=sound)
        self.stray += max(len(buffer) - _LONGEST_RTU_FRAME, 0)
        del buffer[:-_LONGEST_RTU_FRAME]

    def discard(self) -> None:
        self.buffer.clear()
        self.stray = 0
        self._echo = b""

    def first_advice(self, noise: bool) -> str:
        advice = f"Probably the wrong baud rate ({self._baud}) or parity"
        return advice if noise else f"{advice}, the wrong device_id, or A and B are swapped"


class TcpFraming:
    """Modbus TCP."""

    is_tcp = True
    may_echo = False
    frame_gap = 0.0
    stray = 0

    def __init__(self) -> None:
        self._framer = FramerSocket(_DECODER)
        self._transaction = 0
        self.buffer = bytearray()

    def restart(self) -> None:
        pass

    def encode(self, unit: int, request: ModbusRequest) -> tuple[bytes, int]:
        number = self._transaction = self._framer.next_transaction_id(self._transaction)
        return self._framer.buildFrame(_message(request, unit, number)), number

    def wire_seconds(self, request: ModbusRequest) -> float:
        return 0.0

    def frames(
        self, pending: Callable[[int], Iterable[SentRequest]], last: bool
    ) -> Iterator[ReplyFrame]:
        while len(self.buffer) >= _MBAP.size:
            transaction, protocol, length, unit = _MBAP.unpack_from(self.buffer)
            if protocol or not 3 <= length <= 254:
                advice = "For a gateway that passes RTU through, write port: socket://HOST:PORT"
                raise BadReply("not Modbus TCP", advice)
            size = _MBAP.size + length - 1
            if len(self.buffer) < size:
                return
            pdu = bytes(self.buffer[_MBAP.size : size])
            del self.buffer[:size]
            yield ReplyFrame(unit, pdu, transaction)

    def discard(self) -> None:
        self.buffer.clear()

    def first_advice(self, noise: bool) -> str:
        return "Check device_id, or raise timeout"


def words_of(request: ModbusRequest, pdu: bytes) -> list[int]:
    """The registers or bits in a reply that matches `request`."""
    if request.function in (3, 4):  # after the function and the count of bytes
        return list(struct.unpack_from(f">{request.count}H", pdu, 2))
    decoded = _DECODER.decode(pdu)
    assert decoded
    words = decoded.bits if request.table in BIT_TABLES else decoded.registers
    return [int(word) for word in words[: request.count]]


def _message(request: ModbusRequest, unit: int, transaction: int = 0) -> ModbusPDU:
    kind, _ = _DECODER.pdu_table[request.function]
    bits = [bool(word) for word in request.words]
    return kind(unit, transaction, request.start, request.count, bits, list(request.words))


def _rtu_size(function: int, length: int) -> int:
    if function & EXCEPTION:
        return 5
    return 5 + length if function <= 4 else 8
