"""What one step says of a one-world body, in the terms that an operator is shown."""

from typing import Any, NamedTuple

from maxim.backends.protocol import Reading
from maxim.body.bands import DISABLED, STRAINED
from maxim.body.model import Part, Signal
from maxim.loop.records import Step

_DECIMALS = 9


class VitalStatus(NamedTuple):
    """One vital or sensor. Its value is None while it is unknown."""

    value: float | None
    age: float | None  # seconds; None if it is modelled, or was never received
    why: str  # it is unknown


class BodyStatus(NamedTuple):
    """A body in one tick."""

    step: Step
    measured: frozenset[str]  # paths

    @property
    def reading(self) -> Reading:
        return self.step.reading

    @property
    def running(self) -> tuple[str, ...]:
        """The tools whose motions are under way."""
        return tuple(call.command.affordance.tool for call in self.step.running)

    def vital(self, signal: Signal) -> VitalStatus:
        path, value = signal.path, self.step.sensed.reading(signal, 0)
        taken = self.step.received.get(path)
        age = None if taken is None else max(self.step.percepts.time - taken, 0.0)
        return VitalStatus(value, age, "" if value is not None else self._why(signal, age))

    def _why(self, signal: Signal, age: float | None) -> str:
        measurement = self.reading.measurements.get(signal.path)
        if self.step.actual.reading(signal, 0) is not None:
            return "a dropout event hides it"
        cause = self.reading.causes.get(signal.path)
        if cause:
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
        fault = self.reading.faults.get(part.path)
        if fault:
            return f"latched fault: {fault}"
        error = sensed.error_of(part.index, 0)
        if error:
            return f"its integrity function raised {error}"
        if sensed.is_unobservable(part.index, 0):
            unknown = (v.name for v in part.vitals if sensed.reading(v, 0) is None)
            return f"unknown: {', '.join(unknown)}"
        return ""

    def summary(self) -> dict[str, Any]:
        """What `maxim sense --json` prints."""
        sensed, model = self.step.sensed, self.step.sensed.model
        status = {a.tool: int(sensed.status[a.index, 0]) for a in model.affordances}
        signals = model.signals_of(model.nodes[0])
        troubles = {part.path: self.trouble(part) for part in model.parts}
        return {
            "body": model.name,
            "vitals": {signal.path: self._vital_summary(signal) for signal in signals},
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
            "reasons": {path: why for path, why in troubles.items() if why},
            "faults": dict(self.reading.faults),
            "counts": {label: dict(counted) for label, counted in self.reading.counts.items()},
        }

    def _vital_summary(self, signal: Signal) -> dict[str, Any]:
        value, age, why = self.vital(signal)
        return {
            "value": value,
            "stale": value is None,
            "age": None if age is None else round(age, 4),
            "why": why or None,
            "measured": signal.path in self.measured,
        }
