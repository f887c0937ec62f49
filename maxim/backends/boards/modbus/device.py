"""One Modbus device of a rig. The loop only copies; the bus's thread does the talking."""

import math
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress

from maxim.backends.boards.channels import Channels
from maxim.backends.boards.modbus.actions import Actions
from maxim.backends.boards.modbus.blocks import plan_blocks
from maxim.backends.boards.modbus.bus import Bus
from maxim.backends.boards.modbus.exchange import BadReply, Link, Refusal, Request, Unit
from maxim.backends.boards.modbus.setup import Setup
from maxim.backends.boards.outbox import NotSent, Outbox
from maxim.backends.boards.outputs import Outputs
from maxim.backends.device import Device
from maxim.backends.protocol import Binding, Command, Commands, Endings, Reading
from maxim.body.model import Affordance
from maxim.errors import DeviceError

_FIRST_BACK_OFF, _LONGEST_BACK_OFF = 0.05, 2.0  # seconds
_SAFE_RETRY_SECONDS = 0.25
_SAFE_GRACE_SECONDS = 1.0  # and two timeouts, before the operator is told


class _StillUnsafe(Exception):
    """Some safe value has not been confirmed."""


class ModbusDevice(Device):
    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        spec = setup.spec
        self.label = spec.label
        self._unit = Unit(spec.device_id, spec.timeout)
        self._blocks = plan_blocks(setup.channels, spec.max_gap, setup.profile.channels.values())
        self._bus: Bus | None = None
        self._outbox = Outbox(self._wake)
        self._connected = False
        self.due = 0.0 if self._blocks else math.inf
        self._next_block = 0
        self._round_began = 0.0
        self._back_off = 0.0
        self._read_at, self._missed = time.monotonic(), False
        self._patience = max((each.max_age for each in setup.channels.values()), default=0)
        self._troubles: dict[str, str] = {}  # by path: why its last read failed
        self._counts: Mapping[str, int] = {"good": 0}
        self._unsafe: list[Request] = []
        self._why_unsafe = self._emergency = ""
        self._retry_safe_at = self._retry_undo_at = self._safe_by = 0.0

    def bind(self, binding: Binding) -> Collection[str]:
        setup, model = self._setup, binding.model
        document, where = setup.document, setup.where
        self._channels = Channels(setup.channels, model, document, (*where, "channels"))
        self._actions = Actions(setup.spec.actions, model, document, (*where, "actions"))
        self._outputs = Outputs(self.label, binding, self._actions.safe_value_of)
        setup.check_units(model)
        with document.at(*where):
            self._bus = Bus.of(binding, setup.line())
        return self._channels.paths

    def drives(self) -> Collection[int]:
        return self._actions.by_affordance.keys()

    def optional(self) -> Collection[str]:
        return [channel.vital for channel in self._setup.channels.values() if channel.optional]

    def connect(self) -> None:
        assert self._bus
        try:
            self._bus.join(self)
        except DeviceError as error:
            raise DeviceError(f"{self.label}: {error}") from error
        self._connected = True

    def activate(self) -> None:
        self._outbox.activate()

    def read(self, now: float) -> Reading:
        measurements, causes = self._channels.read(now)
        # One lost reply does not unsettle a part: the last good value stands until it is too old.
        for path, trouble in self._troubles.items():
            last = measurements.get(path)
            if last is None or now - last.taken_at > last.max_age:
                causes[path] = trouble
        return Reading(
            measurements,
            self._outbox.endings(),
            causes=causes,
            emergency=self._alarm(),
            counts={self.label: self._counts},
        )

    def write(self, now: float, commands: Commands) -> Endings | None:
        if self._outputs.review():
            self._wake()
        return self._outbox.post(commands)

    def cancel(self, world: int, affordance: Affordance) -> None:
        self._outbox.cancel(affordance)

    def halt(self) -> None:
        if self._outbox.safe.is_set():
            self._safe_by = time.monotonic() + _SAFE_GRACE_SECONDS + 2 * self._unit.timeout
            self._emergency = ""
        self._outbox.halt()

    def park(self, unfit: Collection[str]) -> Sequence[str]:
        return ()  # the halt that follows writes the safe values

    def holding(self) -> Sequence[str]:
        return ()  # an output that may still be on is an emergency, which names it

    def clear_faults(self) -> Sequence[str]:
        return ()

    def close(self) -> None:
        if self._bus and self._connected:
            self.halt()
            if self._actions.safe_values:
                self._outbox.safe.wait(max(self._safe_by - time.monotonic(), 0))
            self._connected = False
            self._bus.leave(self)

    def _wake(self) -> None:
        if self._bus:
            self._bus.wake()

    def _alarm(self) -> str:
        owed = not self._outbox.safe.is_set() and self._actions.safe_values
        if not owed or (self._connected and time.monotonic() < self._safe_by):
            return ""
        places = ", ".join(map(str, self._unsafe or self._actions.safe_values))
        # Worded once, since each new wording would be a new stop.
        self._emergency = self._emergency or (
            f"{self.label} did not confirm the safe value of {places}, so it may still be on. "
            f"Turn it off by hand ({self._why_unsafe.rstrip('.') or 'the bus is busy'})"
        )
        return self._emergency

    # The rest runs on the bus's thread.

    def link_opened(self) -> None:
        self._channels.restart()
        self._why_unsafe = ""

    def link_lost(self, cause: str) -> None:
        self._channels.lose(cause)
        self._troubles, self._why_unsafe = {}, cause

    def poll(self, link: Link) -> None:
        """Read one block. Its values are dated from just before they were asked for."""
        block, asked_at = self._blocks[self._next_block], [time.monotonic()]
        if self._next_block == 0:
            self._round_began = asked_at[0]
        self._next_block = (self._next_block + 1) % len(self._blocks)
        paths = [self._setup.channels[key].vital for key in block.channels]
        try:
            words = self._ask(link, block.request, lambda: asked_at.append(time.monotonic()))
        except Refusal as refusal:
            self._channels.lose(str(refusal), *block.channels)
        except BadReply as failure:
            self._missed = True
            self._troubles = dict.fromkeys(self._channels.paths, str(failure))
            self._back_off = min(2 * self._back_off or _FIRST_BACK_OFF, _LONGEST_BACK_OFF)
            self.due = time.monotonic() + self._back_off
            return
        else:
            if self._missed and time.monotonic() - self._read_at > self._patience:
                self._channels.restart()  # it may have lost its power, which leaves the link open
            self._read_at, self._missed = time.monotonic(), False
            for key, raw in block.decode(words).items():
                self._channels.put(key, raw, asked_at[-1])
        self._troubles = {path: why for path, why in self._troubles.items() if path not in paths}
        self._back_off = 0.0
        # Mid-round it stays due from the round's start, ahead of devices that became due since.
        self.due = self._round_began + (0 if self._next_block else self._setup.spec.interval)

    def act(self, link: Link) -> None:
        with suppress(_StillUnsafe):
            self._outbox.flush(lambda call: self._send(link, call), lambda: self._make_safe(link))
            self._undo(link)

    def _send(self, link: Link, command: Command) -> None:
        try:
            request = self._actions.request(command.affordance, command.args)
        except (ValueError, OverflowError) as error:
            raise NotSent("out_of_range", f"Nothing was sent: {error}.") from None
        self._undo(link)  # what became due in this call's own tick goes ahead of it

        def last_check() -> None:
            self._outbox.check_wanted()
            self._outputs.writing(command.affordance)

        try:
            self._ask(link, request, last_check)
        except Refusal as refusal:
            raise NotSent("device_error", f"The device refused it: {refusal}.") from None
        except BadReply as failure:
            message = f"It was sent once and not confirmed ({failure.what}). It may have happened."
            raise NotSent("link", message) from None
        self._outputs.settle(*self._actions.replaced_by(command.affordance, request))

    def _undo(self, link: Link) -> None:
        """Unlike a halt's, these safe values hold up no call: it may be the one that cools."""
        for index in self._outputs.owed() if time.monotonic() >= self._retry_undo_at else ():
            try:
                self._ask(link, self._actions.safe_value_of[index], lambda: None)
                self._outputs.settle(index)
            except BadReply:
                self._retry_undo_at = time.monotonic() + max(_SAFE_RETRY_SECONDS, self._back_off)

    def _make_safe(self, link: Link) -> None:
        """Unlike an action, a safe value is written until the device confirms it."""
        if self._unsafe and time.monotonic() < self._retry_safe_at:
            raise _StillUnsafe
        self._unsafe = self._unsafe or self._actions.safe_values
        for request in self._unsafe:
            try:
                self._ask(link, request, lambda: None)
                self._unsafe = [other for other in self._unsafe if other != request]
            except BadReply as failure:
                self._why_unsafe = str(failure)
        if self._unsafe:
            self._retry_safe_at = time.monotonic() + max(_SAFE_RETRY_SECONDS, self._back_off)
            raise _StillUnsafe
        self._outputs.settle(*self._actions.safe_value_of)

    def _ask(self, link: Link, request: Request, last_check: Callable[[], None]) -> list[int]:
        counts = self._unit.counts
        try:
            words = link.ask(self._unit, request, last_check)
            counts["good"] += 1
            return words
        except BadReply as failure:
            counts[f"dropped: {failure.what}"] += 1
            raise
        except NotSent:
            raise
        except Exception:
            counts["dropped: link lost"] += 1
            raise
        finally:
            self._counts = {"good": 0, **counts}
