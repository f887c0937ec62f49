"""What carries a link's bytes: a serial port, or a TCP connection that may need renewing."""

import select
import socket
import struct
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Protocol

from maxim.backends.boards.modbus.exchange import HungUp
from maxim.errors import DeviceError

if TYPE_CHECKING:
    from serial import Serial

_READ_SECONDS = 0.01
_MOST_BYTES = 4096  # at a time, so that a flood cannot hold the thread
_CONNECT_SECONDS = 1.0
_HANG_UP_SECONDS = 0.1  # for a device with one socket to free it
_HABIT = 2  # connections in a row that end after one reply
# Lost replies can look like the habit, so it is tested again after so many connections that the
# device was not seen to close, and then ever more rarely.
_RETEST_IF_SILENT, _RETEST_IF_CLOSED = 2, 64
# Closing discards what is unsent, so that no write arrives after the safe value that followed it.
_NO_LINGER = struct.pack("HH" if sys.platform == "win32" else "ii", 1, 0)


class ByteStream(Protocol):
    """Any error but a HungUp means that the link is lost."""

    opened_at: float  # on the monotonic clock
    replies: int  # since then

    @property
    def hangs_up(self) -> bool:
        """Whether each request needs a connection of its own."""

    @property
    def may_be_closing(self) -> bool:
        """Whether a request sent now might be lost to a hang-up that is on its way."""

    def open(self) -> None:
        """Open it unless it is open. Raises a DeviceError."""

    def send(self, data: bytes) -> None: ...

    def receive(self, seconds: float) -> bytes:
        """What has come. It waits no longer than `seconds` for a first byte, and maybe less."""

    def end_exchange(self) -> None:
        """The device has replied."""

    def abort(self) -> None:
        """Make sure that nothing sent so far is delivered late. `open` comes next."""

    def close(self) -> None: ...


class SerialStream:
    """A serial port."""

    hangs_up = may_be_closing = False

    def __init__(self, open_port: Callable[[float], "Serial"]) -> None:
        """`open_port` takes the seconds that a read may wait."""
        self._open_port = open_port
        self._port: Serial | None = None
        self.opened_at = 0.0
        self.replies = 0

    def open(self) -> None:
        if self._port is None:
            self._port = self._open_port(_READ_SECONDS)
            self.opened_at = time.monotonic()
            self.replies = 0

    def send(self, data: bytes) -> None:
        assert self._port
        self._port.write(data)

    def receive(self, seconds: float) -> bytes:
        assert self._port
        data = self._port.read(1) if seconds > 0 else b""
        while len(data) < _MOST_BYTES and self._port.in_waiting:
            data += self._port.read(self._port.in_waiting)
        return bytes(data)

    def end_exchange(self) -> None:
        self.replies += 1

    def abort(self) -> None:
        pass  # a wire keeps nothing back

    def close(self) -> None:
        port, self._port = self._port, None
        if port:
            with suppress(Exception):  # an unplugged port raises one of several kinds
                port.close()


class SocketStream:
    """A TCP connection. It learns whether the device takes only one request on each."""

    def __init__(self, host: str, port: int, keys: str = "host and tcp_port") -> None:
        """`keys` is where the rig gives the address, for messages."""
        self._address, self._keys = (host, port), keys
        self._socket: socket.socket | None = None
        self.opened_at = 0.0
        self.replies = 0
        self._last_one_worked = False  # the connection before this one had a reply
        self._short_lived = 0  # connections in a row that ended after one reply
        self._left_open = 0  # connections in a row that we closed first
        self._retest_after = _RETEST_IF_SILENT

    @property
    def hangs_up(self) -> bool:
        return self._short_lived >= _HABIT

    @property
    def may_be_closing(self) -> bool:
        return self._socket is not None and self.replies == 1

    def open(self) -> None:
        if self._socket:
            return
        try:
            self._socket = socket.create_connection(self._address, _CONNECT_SECONDS)
        except (OSError, UnicodeError) as error:
            raise DeviceError(
                f"cannot connect: {getattr(error, 'strerror', None) or error}. Check {self._keys}, "
                "and that no other client holds the device's only connection."
            ) from error
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._last_one_worked = self.replies > 0
        self.opened_at = time.monotonic()
        self.replies = 0

    def send(self, data: bytes) -> None:
        assert self._socket
        try:
            self._socket.sendall(data)
        except ConnectionError:
            raise self._closed_by_peer() from None

    def receive(self, seconds: float) -> bytes:
        if not self._is_readable(seconds):
            return b""
        assert self._socket
        with suppress(ConnectionError):
            data = self._socket.recv(_MOST_BYTES)
            if data:
                return data
        raise self._closed_by_peer()

    def end_exchange(self) -> None:
        self.replies += 1
        if self.replies > 1:
            self._short_lived = 0
            self._retest_after = _RETEST_IF_SILENT
        if not self.hangs_up:
            return
        self._left_open = 0 if self._is_readable(_HANG_UP_SECONDS) else self._left_open + 1
        if self._left_open >= self._retest_after:
            self._retest_after *= 4
            self._short_lived = _HABIT - 1
            self._left_open = 0
        self.close()

    def abort(self) -> None:
        if self._socket is None:
            return
        if self.replies == 1:
            self._short_lived += 1
        with suppress(OSError):
            self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _NO_LINGER)
        self.close()

    def close(self) -> None:
        if self._socket:
            self._socket.close()
        self._socket = None

    def _is_readable(self, seconds: float) -> bool:
        return bool(self._socket and select.select([self._socket], [], [], max(seconds, 0))[0])

    def _closed_by_peer(self) -> Exception:
        self.abort()
        self._retest_after = max(self._retest_after, _RETEST_IF_CLOSED)
        if self.replies or self._last_one_worked:  # some hang up on a request that they ignore
            return HungUp()
        return ConnectionError(
            "the other end closed the connection before any reply. If it needs time after "
            "connecting, set connect_delay, and check that no other client holds it"
        )
