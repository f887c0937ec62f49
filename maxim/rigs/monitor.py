"""A rig's latest state, kept for whoever shows it. The loop only stores references here."""

from collections import deque
from typing import Any, NamedTuple

from maxim.backends.protocol import Reading
from maxim.body.bands import DISABLED, STRAINED
from maxim.body.model import Part, Signal
from maxim.loop.records import Happening, Step
from maxim.rigs.session import Session
from maxim.tools.result import ToolResult

_CALLS_KEPT = 1000
_DECIMALS = 9


class Vital(NamedTuple):
    value: float | None
    age: float | None  # seconds; None if it is modelled, or was never received
    why: str  # it is unknown


class Snapshot(NamedTuple):
    """One tick, which nothing changes afterwards."""

    step: Step
    reading: Reading
    measured: frozenset[str]
    received: dict[str, float]  # by path: when its last reading was taken
    running: tuple[str, ...]  # tools

    def vital(self, signal: Signal) -> Vital:
        path, value = signal.path, self.step.sensed.reading(signal, 0)
        taken = self.received.get(path)
        age = None if taken is None else max(self.step.percepts.time - taken, 0.0)
        return Vital(value, age, "" if value is not None else self._why(signal, age))

    def _why(self, signal: Signal, age: float | None) -> str:
        measurement = self.reading.measurements.get(signal.path)
        if self.step.actual.reading(signal, 0) is not None:
            return "a dropout event hides it"
        if cause := self.reading.causes.get(signal.path):
            return cause
        if signal.path not in self.measured:
            return "it was set to an invalid value"
        if age is None:
            return "never received"
        if measurement is None or age > measurement.max_age:
            return "too old"
        if measurement.taken_at - self.step.percepts.time > measurement.max_age:
            return "stamped in the future"
        return f"{float(measurement.value):g} is not a valid reading"

    def trouble(self, part: Part) -> str:
        """What disables a part whatever its integrity, if anything does."""
        sensed = self.step.sensed
        if fault := self.reading.faults.get(part.path):
            return f"latched fault: {fault}"
        if error := sensed.error_of(part.index, 0):
            return f"its integrity function raised {error}"
        if sensed.is_unobservable(part.index, 0):
            unknown = (v.name for v in part.vitals if sensed.reading(v, 0) is None)
            return f"unknown: {', '.join(unknown)}"
        return ""

    def summary(self) -> dict[str, Any]:
        """What `maxim sense --json` prints."""
        sensed, model = self.step.sensed, self.step.sensed.model
        status = {a.tool: int(sensed.status[a.index, 0]) for a in model.affordances}
        return {
            "body": model.name,
            "vitals": {
                signal.path: {
                    "value": vital.value,
                    "stale": vital.value is None,
                    "age": None if vital.age is None else round(vital.age, 4),
                    "why": vital.why or None,
                    "measured": signal.path in self.measured,
                }
                for signal in model.signals_of(model.nodes[0])
                for vital in [self.vital(signal)]
            },
            "integrity": {
                part.path: round(float(sensed.integrity[part.index, 0]), _DECIMALS)
                for part in model.parts
            },
            "disabled": sorted(tool for tool in status if status[tool] == DISABLED),
            "degraded": {
                a.tool: round(float(sensed.tool_integrity[a.index, 0]), _DECIMALS)
                for a in model.affordances
                if DISABLED < status[a.tool] <= STRAINED
            },
            "reasons": {part.path: why for part in model.parts if (why := self.trouble(part))},
            "faults": dict(self.reading.faults),
            "counts": {label: dict(counted) for label, counted in self.reading.counts.items()},
        }


class Monitor:
    """An observer. Other threads read `latest`, and take from `ended` and `events`."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._received: dict[str, float] = {}
        self._running: dict[int, str] = {}  # by the tick of the call
        self.latest: Snapshot | None = None
        self.ended: deque[tuple[float, ToolResult]] = deque(maxlen=_CALLS_KEPT)
        self.events: deque[tuple[float, Happening]] = deque(maxlen=_CALLS_KEPT)

    def observe(self, step: Step) -> None:
        session, table = self._session, step.percepts.table
        reading = session.engine.reading
        taken = {path: each.taken_at for path, each in reading.measurements.items()}
        self._received = self._received | taken
        self.events += ((session.pacer.elapsed(), each) for each in step.happenings)
        if len(step.under_way):
            self._running[step.tick] = table.names[step.calls.tools[0]]
        for ended in step.ended:
            for position, tool in enumerate(ended.tools.tolist()):
                self._running.pop(int(ended.made_at[position]), None)
                result = ended.result(position)
                if tool != table.wait or not result.ok:
                    self.ended.append((session.pacer.elapsed(), result))
        running = tuple(self._running.values())
        self.latest = Snapshot(step, reading, session.backend.measured, self._received, running)
