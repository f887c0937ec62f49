"""One request at a time on a wire or a connection: when it may go out, and what answers it."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from operator import attrgetter

from maxim.backends.boards.modbus.exchange import (
    EXCEPTION,
    GATEWAY_CODES,
    AmbiguousReply,
    BadReply,
    HungUp,
    ModbusReply,
    ModbusRequest,
    NoReply,
    Refusal,
    explain_exception,
)
from maxim.backends.boards.modbus.framing import ModbusFraming, ReplyFrame, words_of
from maxim.backends.boards.modbus.pending import Attribution, PendingRequests, SentRequest
from maxim.backends.boards.modbus.streams import ByteStream
from maxim.backends.boards.modbus.unit import ModbusUnit

_ANY_UNIT = (0, 255)  # what a TCP device that has no id of its own takes, or answers with
# A reply that was given up may yet come out of order, and the true one then follows it. That is
# awaited with care for a few timeouts, and after that only as long as costs a round little.
_CLOSE_DOUBT_TIMEOUTS, _DOUBT_SECONDS = 6, 30.0
_CLOSE_DOUBT_LATENCIES, _DOUBT_LATENCIES = 3.0, 1.25
_JITTER_SECONDS = 0.01
_FAILURES_BEFORE_DELAY = 3  # in a row, before a new connection is worth its connect_delay
_CHECK_SECONDS = 0.02


class ModbusLink:
    """A stream and its framing, shared by every unit on them.

    Any error but a BadReply means that the link is lost: close it, and open it again.
    """

    def __init__(
        self, stream: ByteStream, framing: ModbusFraming, connect_delay: float = 0
    ) -> None:
        self.stream, self.framing, self.connect_delay = stream, framing, connect_delay
        # They outlive the stream, as a reply that is on its way may.
        self._pending: defaultdict[int, PendingRequests] = defaultdict(PendingRequests)
        self._pooled: PendingRequests | None = None  # for all units, once replies name none
        self._heard_at = -math.inf
        self._asked: ModbusUnit | None = None
        self._failures = 0  # in a row, on this connection

    def open(self) -> None:
        self.stream.open()
        self.framing.restart()
        self._heard_at = time.monotonic()  # another program may just have had a reply

    def close(self) -> None:
        self.stream.close()
        self.framing.discard()

    def pending(self, unit: int) -> PendingRequests:
        return self._pooled or self._pending[unit]

    @property
    def usable_at(self) -> float:
        """When `connect_delay` is over."""
        return self.stream.opened_at + self.connect_delay

    def ready_at(self, unit: ModbusUnit) -> float:
        """When `unit` may be asked. It first takes in late replies, and reconnects if it must."""
        self._drain()
        self.stream.open()
        # A slow device needs its quiet after its own reply, and before its own request.
        pause = max(unit.pause, self._asked.pause if self._asked else 0, self.framing.frame_gap)
        return max(self._heard_at + pause, self.usable_at)

    def wait(self, unit: ModbusUnit, check: Callable[[], None], until: float = 0) -> None:
        """Block until `unit` may be asked, and at least `until`. `check` may raise to give up."""
        while True:
            left = max(self.ready_at(unit), until) - time.monotonic()
            check()
            if left <= 0:
                return
            time.sleep(min(left, _CHECK_SECONDS))

    def exchange(
        self, unit: ModbusUnit, request: ModbusRequest, *, probing: bool = False
    ) -> ModbusReply:
        """Send `request` once, now, and wait for its reply. `ready_at` or `wait` comes first.

        Args:
            probing: The device may ignore this request, and nothing is concluded from that.

        Raises:
            BadReply: No reply came that is surely this request's, or it was a refusal.
        """
        data, transaction = self.framing.encode(unit.id, request)
        sent = SentRequest(unit.id, request, transaction)
        quiet = sent.at - self._heard_at
        self._asked = unit
        self.pending(unit.id).add(sent, unit.timeout)
        answered = False
        try:
            self.stream.send(data)
            pdu, attribution = self._await_reply(unit, sent)
            answered = True
        except NoReply as silence:
            advice = "" if probing else self._advice(unit, request, quiet)
            raise NoReply(silence.what, advice) from None
        finally:
            if not (answered or probing):
                self.pending(unit.id).test.restart(answering=False)
        unit.answered(request, quiet)
        self._failures = 0
        self.stream.end_exchange()
        overtaken = not (probing or self.stream.hangs_up) and self._is_followed(unit, sent)
        if overtaken or not attribution.certain:
            raise AmbiguousReply
        if pdu[0] & EXCEPTION:
            raise Refusal(request, pdu[1])
        return ModbusReply(words_of(request, pdu), attribution.oldest.at)

    def _await_reply(self, unit: ModbusUnit, sent: SentRequest) -> tuple[bytes, Attribution]:
        """After anything but an answer it listens to the end, so that the line falls quiet."""
        request, framing = sent.request, self.framing
        faults: list[BadReply] = []
        try:
            for frame in self._listen(unit.timeout + framing.wire_seconds(request)):
                fault = self._fault(frame, sent)
                if not fault and _is_from_a_gateway(frame):
                    self.stream.end_exchange()
                    code = frame.pdu[1]
                    raise BadReply(f"exception {code}", explain_exception(request, code))
                attribution = self._settle(frame, late=bool(fault))
                if attribution and not fault:
                    if attribution.oldest is sent:
                        unit.latencies.append(self._heard_at - sent.at)
                    if framing.stray:
                        unit.counts["stray bytes"] += framing.stray
                    return frame.pdu, attribution
                answers_another = attribution is not None and frame.sound
                if answers_another or not fault:
                    fault = BadReply("late reply", "Raise timeout")
                faults.append(fault)
            self._give_up_connection()
            if faults:
                raise faults.pop(0)
            raise NoReply("unreadable reply" if self._heard_noise else "no reply")
        finally:
            for fault in faults:
                unit.counts[f"dropped: {fault.what}"] += 1

    def _is_followed(self, unit: ModbusUnit, sent: SentRequest) -> bool:
        """Whether a second reply shows that the first was one given up, out of order."""
        age = sent.at - self.pending(unit.id).gave_up_rival_at(unit.id, sent.request)
        if age > _DOUBT_SECONDS:
            return False
        is_recent = age < _CLOSE_DOUBT_TIMEOUTS * unit.timeout
        latencies = _CLOSE_DOUBT_LATENCIES if is_recent else _DOUBT_LATENCIES
        expected = latencies * max(unit.latencies, default=math.inf) + _JITTER_SECONDS
        longest = unit.timeout + self.framing.wire_seconds(sent.request)
        with suppress(BadReply):
            for frame in self._listen(sent.at + min(expected, longest) - time.monotonic()):
                self._settle(frame, late=True)
                if not sent.request.mismatch(frame.pdu):
                    return True
        return False

    def _listen(self, seconds: float) -> Iterator[ReplyFrame]:
        deadline = time.monotonic() + seconds
        while True:
            left = deadline - time.monotonic()  # once over, one more look: we may have been slow
            data = self.stream.receive(left)
            if data:
                self._heard_at = time.monotonic()
            self.framing.buffer += data
            yield from self.framing.frames(self._sent_to, last=left <= 0)
            if left <= 0:
                return

    def _drain(self) -> None:
        """Whatever came before a request is not its answer, but may settle an earlier one."""
        try:
            self.framing.buffer += self.stream.receive(0)
            for frame in self.framing.frames(self._sent_to, last=True):
                if self._settle(frame, late=True):
                    self._heard_at = time.monotonic()
        except HungUp:
            pass
        except ConnectionError:
            if time.monotonic() < self.usable_at:  # later, it has only closed an idle connection
                raise
        except BadReply:
            pass  # the bytes are left in the buffer
        if self.framing.is_tcp and self.framing.buffer:
            self.stream.abort()  # the start of the next frame cannot be found
        self.framing.discard()

    def _give_up_connection(self) -> None:
        """A TCP connection that has failed may be wedged, and a new one is usually cheap."""
        self._failures += 1
        enough = _FAILURES_BEFORE_DELAY if self.connect_delay else 1
        if self.framing.is_tcp and self._failures >= enough:
            self._failures = 0
            self.stream.abort()

    @property
    def _heard_noise(self) -> bool:
        return not self.framing.is_tcp and bool(self.framing.stray or self.framing.buffer)

    def _sent_to(self, unit: int) -> Iterable[SentRequest]:
        return self._pending[unit].sent if unit in self._pending else ()

    def _names_no_unit(self, frame: ReplyFrame) -> bool:
        if not (self.framing.is_tcp and self._asked) or frame.unit == self._asked.id:
            return False
        return frame.unit in _ANY_UNIT or self._asked.id in _ANY_UNIT

    def _fault(self, frame: ReplyFrame, sent: SentRequest) -> BadReply | None:
        if not frame.sound:
            return BadReply("bad CRC", "Check the wiring, the termination and the parity")
        if frame.transaction != sent.transaction:
            return BadReply("wrong transaction")
        if frame.unit != sent.unit and not self._names_no_unit(frame):
            return BadReply("wrong device id", f"Device {frame.unit} answered. Check device_id")
        wrong = sent.request.mismatch(frame.pdu)
        return BadReply(wrong) if wrong else None

    def _settle(self, frame: ReplyFrame, *, late: bool) -> Attribution | None:
        if _is_from_a_gateway(frame):
            return None  # it has given up, but the device may still reply
        if self._names_no_unit(frame):
            self._pool()
        pending = self.pending(frame.unit)
        if all(sent.transaction != frame.transaction for sent in pending.sent):
            return None
        attribution = pending.settle(None if self._pooled else frame.unit, frame.pdu)
        if attribution and frame.sound:
            pending.test.heard(late=late)
        return attribution

    def _pool(self) -> None:
        """A reply that names no unit may be any unit's, so their requests form one queue."""
        if self._pooled is None:
            self._pooled = PendingRequests()
            every = (sent for pending in self._pending.values() for sent in pending.sent)
            self._pooled.sent += sorted(every, key=attrgetter("at"))

    def _advice(self, unit: ModbusUnit, request: ModbusRequest, quiet: float) -> str:
        """What to check after a silence. It names each key that could explain this one."""
        advice = "Check the wiring and power, or raise timeout"
        if not unit.has_answered:
            advice = self.framing.first_advice(self._heard_noise)
        follows_a_reply = unit.has_answered or self.stream.replies
        if follows_a_reply and unit.asked_too_soon(request, quiet):
            advice += ". If it needs quiet after a reply, set pause"
        if not self.stream.replies:
            advice += ". If it needs time after connecting, set connect_delay"
        if request.function == 6:
            advice += ". If it writes only with function 16, add function: 16 to the action"
        return advice


def _is_from_a_gateway(frame: ReplyFrame) -> bool:
    return bool(frame.pdu[0] & EXCEPTION) and frame.pdu[1] in GATEWAY_CODES
