"""One unit's reads and writes, and the steps that keep its replies tied to their requests."""

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING

from maxim.backends.boards.modbus.exchange import (
    AmbiguousReply,
    BadReply,
    HungUp,
    ModbusReply,
    ModbusRequest,
)
from maxim.backends.boards.modbus.unit import ModbusUnit

if TYPE_CHECKING:  # it needs the boards extra
    from maxim.backends.boards.modbus.link import ModbusLink

_SAFE_TRIES = 3  # at once, while the device is there but its confirmation is in doubt


class UnitClient:
    """Talks to one unit, on the bus's thread, which sets `link`. Any thread may read `counts`."""

    link: "ModbusLink"

    def __init__(self, unit: ModbusUnit) -> None:
        self.unit = unit
        self.counts: Mapping[str, int] = {"good": 0}

    def ask(self, request: ModbusRequest) -> ModbusReply:
        """One exchange, counted. The link must be ready for it. Raises a BadReply."""
        counts = self.unit.counts
        try:
            reply = self.link.exchange(self.unit, request)
            counts["good"] += 1
            return reply
        except BadReply as failure:
            counts[f"dropped: {failure.what}"] += 1
            raise
        except Exception:
            counts["dropped: link lost"] += 1
            raise
        finally:
            self.counts = {"good": 0, **counts}

    def lookalikes(self, request: ModbusRequest) -> int:
        """How many pending replies would look like that of `request`."""
        return self.link.pending(self.unit.id).lookalikes(request)

    def needs_probe(self, request: ModbusRequest) -> bool:
        """Whether to get back in step first. It is tried once after each lapse."""
        pending = self.link.pending(self.unit.id)
        test = pending.test
        return test.answering and not test.probed and pending.lookalikes(request) > 0

    def probe(self, request: ModbusRequest) -> None:
        """Any answer to it shows that no earlier reply is still to come."""
        probe = min(request.probes(), key=self.lookalikes)
        earlier = self.lookalikes(probe)
        met_a_hang_up = False
        try:
            self.link.exchange(self.unit, probe, probing=True)
        except HungUp:
            met_a_hang_up = self.link.stream.replies > 0  # or else it was the cause
        except BadReply:
            pass
        settled_an_earlier_one = 0 < self.lookalikes(probe) <= earlier
        worth_another = met_a_hang_up or settled_an_earlier_one
        self.link.pending(self.unit.id).test.probed = not worth_another

    def rest_until(self, requests: Iterable[ModbusRequest]) -> float:
        """When the silence that stands in for an ignored probe ends, or 0 if none is needed."""
        pending = self.link.pending(self.unit.id)
        if pending.test.probed and any(map(pending.lookalikes, requests)):
            return pending.test.spell_ends(self.unit.timeout)
        return 0.0

    def call(
        self, request: ModbusRequest, check: Callable[[], None], sending: Callable[[], None]
    ) -> None:
        """Write at most once, so first clear whatever could lose it or its confirmation.

        Args:
            check: Called while it waits, and last just before the write. It raises to give up.
            sending: Called as the write goes out.
        """
        link, unit = self.link, self.unit
        link.wait(unit, check)
        in_doubt = self.lookalikes(request) > 0
        if in_doubt or link.framing.may_echo or link.stream.may_be_closing:
            self.probe(request)
        rival = link.pending(unit.id).has_rival(unit.id, request)
        link.wait(unit, check, until=self.rest_until([request]) if rival else 0)
        sending()
        try:
            self.ask(request)
        except BadReply:
            if not link.pending(unit.id).test.answering:
                link.stream.abort()
            raise

    def make_safe(self, request: ModbusRequest, check: Callable[[], None]) -> None:
        """Write what is harmless to repeat. It goes out even to a device that cannot be heard."""
        if self.link.framing.may_echo:
            self.link.wait(self.unit, check)
            self.probe(request)
        for tries_left in reversed(range(_SAFE_TRIES)):
            self.link.wait(self.unit, check)
            try:
                self.ask(request)
                return
            except (AmbiguousReply, HungUp):
                if not tries_left:
                    raise
