"""All that is known of the robot now. Two threads feed it; any may read it without waiting."""

import logging
import math
import time
from collections.abc import Mapping
from typing import Any, NamedTuple

from maxim.backends.protocol import Measurement
from maxim.backends.reachy.anatomy import Anatomy
from maxim.backends.reachy.gauges import Gauge
from maxim.backends.reachy.latches import Latches
from maxim.backends.reachy.limbs import HOT, LATCHING, UNKNOWN, LimbState
from maxim.backends.reachy.messages import complaints, limb_states, nanoseconds
from maxim.body.physics import JointFaults

# How much slower than ours the robot's clock may run before its messages count as delayed.
_CLOCK_SLIP = 0.1

log = logging.getLogger(__name__)


class _Seen(NamedTuple):
    state: LimbState
    at: float  # here and below, on the monotonic clock


class _Audit(NamedTuple):
    said: Mapping[str, frozenset[str]]
    at: float
    stamp: int


class Senses:
    def __init__(self, anatomy: Anatomy, label: str, max_age: float) -> None:
        self.latches: Latches | None = None
        self.max_age = max_age
        self.last_known: Mapping[str, _Seen] = {}  # by limb; it outlasts the connection
        self._label = label
        self._gauges = [Gauge(vital, limbs, anatomy.limits) for vital, limbs in anatomy.vitals]
        self._told_of_heat = False
        self._audit = _Audit({}, -math.inf, 0)
        self.forget("it is not connected")

    def forget(self, why: str) -> None:
        """The connection is gone, so nothing is known."""
        self.outage = why
        self.heard_at = -math.inf
        self._seen: Mapping[str, _Seen] = {}
        self._values: Mapping[str, tuple[float | str, float]] = {}
        self._stamp: int | None = None
        self._offset = math.inf  # our clock less the robot's, for a message with no delay

    def take_state(self, message: Any) -> None:
        """The first message of a connection only shows where the clock stands."""
        now, stamp, before = time.monotonic(), nanoseconds(message), self._stamp
        if before is not None and stamp <= before:
            return
        slip = 0.0 if before is None else _CLOCK_SLIP * (stamp - before) / 1e9
        self._stamp, self._offset = stamp, min(self._offset + slip, now - stamp / 1e9)
        if before is None:
            return
        at, seen = min(stamp / 1e9 + self._offset, now), {}
        for limb, state in limb_states(message).items():
            old = self.last_known.get(limb)
            repeated = old and state.stamp and state.stamp == old.state.stamp
            seen[limb] = old if old and repeated else _Seen(state, at)
        self._values = self._sample(seen)
        self._seen, self.last_known = seen, {**self.last_known, **seen}
        self.heard_at, self.outage = at, ""

    def _sample(self, seen: Mapping[str, _Seen]) -> dict[str, tuple[float | str, float]]:
        values: dict[str, tuple[float | str, float]] = {}
        audit = self._audit
        for gauge in self._gauges:
            if missing := [limb for limb in gauge.limbs if limb not in seen]:
                values[gauge.vital.path] = f"the robot has no {missing[0]}, or has disabled it", 0
                continue
            at = min(seen[limb].at for limb in gauge.limbs)
            said = frozenset(w for limb in gauge.limbs for w in audit.said.get(limb, [UNKNOWN]))
            value = gauge.sample([seen[limb].state for limb in gauge.limbs], said, at)
            audited = isinstance(gauge.vital.source, JointFaults)
            values[gauge.vital.path] = value, min(at, audit.at) if audited else at
            if gauge.modelled and not self._told_of_heat:
                self._told_of_heat = True
                log.warning(
                    "%s sends a constant 40 °C for its motors, so heat is modelled from load.",
                    self._label,
                )
        return values

    def take_audit(self, message: Any, asked_at: float) -> dict[str, str]:
        """Returns the faults in it that must latch, by limb."""
        said, stamp = complaints(message), nanoseconds(message)
        repeated = stamp and stamp == self._audit.stamp
        self._audit = _Audit(said, self._audit.at if repeated else asked_at, stamp)
        return {limb: word for limb, words in said.items() for word in LATCHING if word in words}

    def measure(self, now: float) -> tuple[dict[str, Measurement], dict[str, str]]:
        """Measurements on the clock of `now`, and why the others are unknown."""
        measurements, causes = {}, {}
        values, monotonic = self._values, time.monotonic()
        for gauge in self._gauges:
            path = gauge.vital.path
            value, at = values.get(path, (self.outage or "it has sent nothing yet", 0))
            if isinstance(value, str):
                causes[path] = f"{self._label}: {value}"
            elif monotonic - at > self.max_age:
                causes[path] = f"{self._label}: nothing new for over {self.max_age:g} s"
            else:
                measurements[path] = Measurement(value, now - (monotonic - at), self.max_age)
                if not gauge.vital.low <= value <= gauge.vital.high:
                    causes[path] = f"{self._label}: {value:g} is outside the vital's range"
        return measurements, causes

    def estimates(self) -> dict[str, float]:
        return {g.vital.path: value for g in self._gauges if (value := g.estimate) is not None}

    def resume(self, path: str, value: float, age: float) -> bool:
        return any(g.resume(value, age) for g in self._gauges if g.vital.path == path)

    def state(self, limb: str) -> LimbState | None:
        """None unless it is fresh and says where the limb is."""
        seen = self._seen.get(limb)
        fresh = seen and time.monotonic() - seen.at <= self.max_age
        return seen.state if seen and fresh and math.isfinite(seen.state.lag) else None

    def is_lost(self, limb: str) -> bool:
        """Whether the last audit casts doubt on where the limb says it is."""
        return bool(self._audit.said.get(limb, frozenset([UNKNOWN])) - {HOT, *LATCHING})

    def fault(self, limb: str) -> str:
        """Why the limb must not move at all. One that is merely hot may still be lowered."""
        if self.latches and (latched := self.latches.faults.get(limb)):
            return latched.partition(". ")[0]
        audit = self._audit
        if time.monotonic() - audit.at > self.max_age:
            return "no fresh audit"
        return ", ".join(sorted(audit.said[limb] - {HOT}))
