"""Vitals that a model works out, carried from the end of one run to the start of the next."""

import time
from collections.abc import Iterator

import numpy as np

from maxim.backends.estimating import Estimating
from maxim.backends.replay.backend import ReplayBackend
from maxim.body.bands import EDGE_TOLERANCE
from maxim.body.model import Signal
from maxim.body.state import BodyState
from maxim.loop.engine import Engine
from maxim.memory.items import PROCEDURAL, WORN, MemoryItem
from maxim.runtime.memory.index import Facts, MemoryIndex, Topic


class Worn(Facts):
    value: float | None  # None once it is as new
    unit: str = ""


WEAR = Topic("wear", PROCEDURAL, WORN, Worn)
_MEASURED = "it is measured now"


def _is_worn(vital: Signal, value: float) -> bool:
    """Also short of the point at which health begins to fall."""
    assert vital.curve
    now, new = vital.curve.rise(np.array([value, vital.initial]))
    return bool(now < new - EDGE_TOLERANCE)


class WearMemory:
    """Making one puts the remembered wear on the body."""

    def __init__(self, shelf: MemoryIndex, engine: Engine) -> None:
        self._shelf, self._state = shelf, engine.state
        backend = engine.backend
        self._estimating = backend if isinstance(backend, Estimating) else None
        self._vitals = {v.path: v for part in engine.model.parts for v in part.vitals if v.curve}
        self.recalled: dict[str, float] = {}
        self.unless_measured: dict[str, float] = {}  # a device has yet to say if it measures these
        self._replaying = isinstance(backend, ReplayBackend)
        self._carry(engine)
        self._written: dict[str, float | None] = {**self.recalled, **self.unless_measured}

    def _carry(self, engine: Engine) -> None:
        shelf, modelled = self._shelf, []
        for item, worn in shelf.read(WEAR, self._vitals, shelf.other_realm):
            if worn.value is not None:
                shelf.unfit[f"the wear of {item.subject}"] = f"from a {shelf.other_realm}"
        for item, worn in shelf.read(WEAR, self._vitals):
            if worn.value is None:
                continue
            vital = self._vitals[item.subject]
            value = min(max(worn.value, vital.low), vital.high)
            age = max(time.time() - item.time, 0.0)
            if cause := self._objection(vital, value, worn.unit):
                shelf.unfit[vital.path] = cause
            elif not self._state.is_measured(vital):
                modelled.append((vital, value))
                self.recalled[vital.path] = value
            elif self._estimating and self._estimating.resume(vital.path, value, age):
                self.unless_measured[vital.path] = value
            else:
                shelf.unfit[vital.path] = _MEASURED
        for vital, value in self._raising_integrity(modelled):
            modelled.remove((vital, value))
            del self.recalled[vital.path]
            shelf.unfit[vital.path] = "it would raise its part's integrity"
        engine.begin_with(modelled)

    def _objection(self, vital: Signal, value: float, unit: str) -> str:
        if self._replaying:
            return "a replay has its own wear"
        if unit != vital.unit:
            return "its unit has changed"
        if not (vital.known(np.array(value)) and _is_worn(vital, value)):
            return "its value is no wear on this body"
        return ""

    def _raising_integrity(self, values: list[tuple[Signal, float]]) -> list[tuple[Signal, float]]:
        """A part's own integrity function need not fall with its vitals."""
        if not values:
            return []
        trial = BodyState(self._shelf.model)
        before = trial.assess().integrity
        for vital, value in values:
            trial.set(vital, value)
        raised = trial.assess().integrity > before + EDGE_TOLERANCE
        return [(vital, value) for vital, value in values if raised[vital.part, 0]]

    def settle(self) -> None:
        """After the run, when it is known which of `unless_measured` were used."""
        estimates = self._estimating.estimates() if self._estimating else {}
        for path, value in self.unless_measured.items():
            vital = self._vitals[path]
            if path in estimates:
                self.recalled[path] = value
            else:
                read = vital.known(self._state.values[vital.row, 0])
                self._shelf.unfit[path] = _MEASURED if read else "it had no reading"
        self.unless_measured = {}

    def changes(self, *, last: bool) -> Iterator[MemoryItem]:
        if self._replaying:
            return
        estimates = self._estimating.estimates() if self._estimating else {}
        for path, vital in self._vitals.items():
            modelled = not self._state.is_measured(vital)
            now = float(self._state.values[vital.row, 0]) if modelled else estimates.get(path)
            if now is None or not vital.known(np.array(now)):
                continue
            value = now if now != vital.initial and _is_worn(vital, now) else None
            # An estimate fades from the time of its item, so that must be the end of the run.
            renew = last and not modelled and value is not None
            if renew or value != self._written.get(path):
                self._written[path] = value
                state = "is as new" if value is None else f"is at {value:.4g} {vital.unit}".rstrip()
                worn = Worn(value=value, unit=vital.unit)
                yield self._shelf.item(WEAR, path, f"{path} {state}.", worn, of=vital.unit)
