"""One port or gateway, and the thread that serves every device on it in turn."""

import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple, Protocol
from weakref import WeakValueDictionary

from maxim.backends.boards.modbus.unit import ModbusUnit
from maxim.backends.protocol import Binding
from maxim.errors import DeviceError, MaximError

if TYPE_CHECKING:  # it needs the boards extra
    from maxim.backends.boards.modbus.link import ModbusLink

_REOPEN_SECONDS = 0.25
_IDLE_SECONDS = 0.1
_JOIN_SECONDS = 7.0  # the longest exchange
_LONGEST_CONNECT = 10.0  # seconds of connect_delay that hold up the start of a run


class BusAddress(NamedTuple):
    """How to reach a bus."""

    name: str  # the same for every spelling of one port
    settings: str  # what its devices must agree on
    make_link: Callable[[float], "ModbusLink"]  # from its connect_delay


class BusMember(Protocol):
    """A device as its bus sees it. The methods are called on the bus's thread."""

    unit: ModbusUnit
    connect_delay: float

    @property
    def due(self) -> float:
        """When it next wants to be polled, on the monotonic clock."""

    @property
    def safe_value_count(self) -> int:
        """How many writes a halt asks of it."""

    def act(self) -> None:
        """Write whatever is waiting."""

    def poll(self) -> None:
        """Make one exchange, for which the link is ready."""

    def link_opened(self, link: "ModbusLink") -> None: ...

    def link_lost(self, cause: str) -> None: ...


class Bus:
    """The devices of one rig that share a link, which is open while any of them is connected."""

    _shared: "WeakValueDictionary[tuple[int, str], Bus]" = WeakValueDictionary()

    def __init__(self, binding: Binding, address: BusAddress) -> None:
        self._binding = binding  # kept, so that its id stays its own
        self._address = address
        self._bound: list[BusMember] = []
        self._members: tuple[BusMember, ...] = ()  # those that are connected
        self._link: ModbusLink | None = None
        self._thread: threading.Thread | None = None
        self._woken = threading.Event()

    @classmethod
    def of(cls, binding: Binding, address: BusAddress, member: BusMember) -> "Bus":
        """The devices of one rig are given one binding, and so find each other."""
        bus = cls._shared.setdefault((id(binding), address.name), cls(binding, address))
        if bus._address.settings != address.settings:
            raise MaximError(
                f"an earlier device uses this port at {bus._address.settings}, and this one at "
                f"{address.settings}. Set both devices alike, and give baud, parity and stop_bits."
            )
        bus._bound.append(member)
        return bus

    @property
    def connect_delay(self) -> float:
        return max(member.connect_delay for member in self._bound)

    @property
    def spacing(self) -> float:
        """The most seconds that a request may have to wait after the last reply."""
        reconnects = self._link is not None and self._link.stream.hangs_up
        pause = max(member.unit.pause for member in self._bound)
        return max(pause, self.connect_delay if reconnects else 0)

    @property
    def halt_delay(self) -> float:
        """The seconds that waiting may add to a halt, whose safe values all share the link."""
        requests = sum(member.safe_value_count for member in self._bound) + 1
        return requests * self.spacing + self.connect_delay

    def join(self, member: BusMember) -> None:
        """It waits for `connect_delay`, so that a run opens with a link. Raises a DeviceError."""
        first = not self._members
        if first:
            self._link = self._address.make_link(self.connect_delay)
            self._link.open()
        link = self._link
        assert link
        member.link_opened(link)
        self._members += (member,)
        if first:
            name = f"maxim modbus {self._address.name}"
            self._thread = threading.Thread(target=self._run, args=[link], name=name, daemon=True)
            self._thread.start()
        self.wake()
        if first:
            time.sleep(min(self.connect_delay, _LONGEST_CONNECT))

    def leave(self, member: BusMember) -> None:
        self._members = tuple(each for each in self._members if each is not member)
        self.wake()
        if self._thread and not self._members:
            self._thread.join(_JOIN_SECONDS)

    def wake(self) -> None:
        self._woken.set()

    def _run(self, link: "ModbusLink") -> None:
        lost = False
        while self._members:
            try:
                if lost:
                    link.open()
                    lost = False
                    for member in self._members:
                        member.link_opened(link)
                self._serve(link)
            except Exception as error:  # an unplugged port raises one of several kinds
                link.close()
                lost = True
                told = isinstance(error, DeviceError)
                for member in self._members:
                    member.link_lost(str(error) if told else f"the link was lost: {error}")
                self._woken.clear()
                self._woken.wait(_REOPEN_SECONDS if self._members else 0)
        link.close()

    def _serve(self, link: "ModbusLink") -> None:
        """Writes first, then one read, so that a halt waits for one read at most."""
        self._woken.clear()
        members = self._members
        for member in members:
            member.act()
        if not members or self._woken.is_set():
            return
        first = min(members, key=lambda member: member.due)
        start_at = first.due
        # A connection that is slow to start is renewed ahead of need.
        if link.connect_delay or start_at <= time.monotonic():
            start_at = max(start_at, link.ready_at(first.unit))
            if start_at <= time.monotonic():
                first.poll()
                return
        self._woken.wait(min(start_at - time.monotonic(), _IDLE_SECONDS))
