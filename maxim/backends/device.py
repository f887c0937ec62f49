"""What a backend adds to be one of a rig's devices."""

import ipaddress
import re
from collections.abc import Collection, Sequence
from typing import Protocol, runtime_checkable

from maxim.backends.protocol import Backend
from maxim.files.document import Document, Where
from maxim.files.spec import Names, Spec


class Device(Backend, Protocol):
    """Each has its own threads: `read`, `write`, `cancel` and `halt` never wait for the wire.

    `read` and `holding` are called once more after `close`, for what the operator must be told.
    """

    label: str  # for messages, such as "reachy at 127.0.0.1:50051"

    def drives(self) -> Collection[int]:
        """After `bind`: the affordances that it carries out, by index."""

    def optional(self) -> Collection[str]:
        """After `bind`: the measured paths whose loss does not by itself disable their part."""

    def park(self, unfit: Collection[str]) -> Sequence[str]:
        """On an orderly exit: go to rest and power off, within a deadline. It may block.

        The `unfit` parts are not moved. Returns what the operator must know, such as which parts
        are left holding.
        """

    def holding(self) -> Sequence[str]:
        """The parts that may be powered now, which is how `halt` and `close` leave them."""

    def clear_faults(self) -> Sequence[str]:
        """Forget the faults that it has latched, and say which. It needs no `bind` or `connect`."""


@runtime_checkable
class Twinnable(Protocol):
    """A device whose robot has a simulated twin, which answers in the same way."""

    @property
    def is_twin(self) -> bool:
        """After `connect`: whether it was the twin that answered."""


def check_host(host: str, port_key: str) -> str:
    """`port_key` is where the device takes its port."""
    if re.fullmatch(r"\w[\w.-]{0,252}", host, re.ASCII):
        return host
    try:
        return str(ipaddress.IPv6Address(host.strip("[]")))
    except ValueError:
        raise ValueError(
            f'{host!r} is not a host name or an address. A port goes under "{port_key}".'
        ) from None


class DeviceSpec(Spec):
    """One item of a rig file's `devices`."""

    hands_over: Names = ()  # paths that it would measure, left to another device

    @property
    def simulated(self) -> bool:
        """Whether it only stands in for a robot, so that what befalls it is not the robot's."""
        return False

    def make(self, document: Document, where: Where) -> Device:
        """The device, not yet bound. This touches no hardware."""
        raise NotImplementedError
