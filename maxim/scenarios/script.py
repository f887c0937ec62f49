"""Carrying out a scenario's events, in each world at its own time."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from maxim.arrays import Floats, Indices
from maxim.draws import Draws
from maxim.loop.engine import Engine
from maxim.loop.records import AppliedEvent, Step
from maxim.scenarios.event_schema import Damage, Repair
from maxim.scenarios.events import CompiledEvent
from maxim.scenarios.fields import Condition
from maxim.scenarios.timing import Timed
from maxim.tools.table import ToolTable

_NEVER = 2**62


class _Pending:
    """One event's progress in every world. `start` is a tick in place of its own `at`."""

    def __init__(
        self,
        event: CompiledEvent,
        position: int,
        table: ToolTable,
        draws: Draws,
        start: int | None = None,
    ) -> None:
        self.event = event
        self.position = position
        self._purpose = f"event {position}"
        self._draws = draws
        spec = event.spec
        self.condition = spec.when and Condition(spec.when, table, draws.worlds)
        self._armed = np.ones(draws.worlds, dtype=np.bool_)
        self._start = np.full(draws.worlds, _NEVER)
        self._number: Floats = np.zeros(draws.worlds)
        self._first, self._last = _NEVER, -1  # the ticks between which any world is due
        self._applied_at = -1
        if spec.at and start is not None:
            self._schedule(np.arange(draws.worlds), start, 0)
        elif spec.at:
            choices = spec.at.max - spec.at.min + 1
            offsets = (draws.uniform(0, f"{self._purpose} at") * choices).astype(np.int64)
            self._schedule(np.arange(draws.worlds), spec.at.min + offsets, 0)

    @property
    def is_ramp(self) -> bool:
        return isinstance(self.event.spec, Damage) and self.event.ticks > 1

    def is_over(self, tick: int) -> bool:
        return not self.condition and tick > self._last

    def _schedule(self, worlds: Indices, start: Any, tick: int) -> None:
        self._start[worlds] = start
        self._first = min(self._first, int(np.min(start)))
        self._last = max(self._last, int(np.max(start)) + self.event.ticks - 1)
        if self.event.number:
            span = self.event.number[1]
            luck = self._draws.uniform(tick, self._purpose, worlds)
            self._number[worlds] = span.min + luck * (span.max - span.min)

    def watch(self, step: Step) -> None:
        if not self.condition:
            return
        spec, met = self.event.spec, self.condition.met(step)
        idle = (self._start == _NEVER) | (step.tick - self._start >= self.event.ticks - 1)
        worlds = (met & self._armed & idle).nonzero()[0]
        if len(worlds):
            self._schedule(worlds, min(step.tick + 1 + spec.after, _NEVER - 1), step.tick)
            self._armed[worlds] = False
        if spec.repeat:
            self._armed |= ~met

    def apply(self, engine: Engine) -> AppliedEvent | None:
        if not self._first <= engine.tick <= self._last or engine.tick == self._applied_at:
            return None
        self._applied_at = engine.tick
        age = engine.tick - self._start
        worlds = ((age >= 0) & (age < self.event.ticks)).nonzero()[0]
        if not len(worlds):
            return None
        self.event.action(engine, worlds, self._number[worlds])
        starting = (age == 0).nonzero()[0]
        return AppliedEvent(starting, self._describer()) if len(starting) else None

    def cut_short(self, worlds: Indices, begun_by: int) -> None:
        """End a ramp in those of the worlds where it began by that tick."""
        self._start[worlds[self._start[worlds] <= begun_by]] = -_NEVER

    def _describer(self) -> Callable[[int], dict[str, Any]]:
        event, numbers = self.event, self._number.copy()

        def details(world: int) -> dict[str, Any]:
            shown = event.spec.model_dump(
                by_alias=True, exclude_defaults=True, exclude=set(Timed.model_fields)
            )
            if event.number:
                shown[event.number[0]] = float(numbers[world])
            test = event.spec.when
            if test:
                shown["when"] = f"{test.field} {test.op} {test.value:g}"
            return shown

        return details


class EventScript:
    """One run's events. Those due in the same tick act in the order of the file, then as added."""

    def __init__(self, events: Sequence[CompiledEvent], table: ToolTable, draws: Draws) -> None:
        self._table, self._draws = table, draws
        self._scripted = [
            _Pending(event, position, table, draws) for position, event in enumerate(events)
        ]
        self._added: list[_Pending] = []
        self._positions = itertools.count(len(events))
        self._idle = dict.fromkeys(range(len(events)))
        self._watching = [pending for pending in self._scripted if pending.condition]
        self._ramps = [pending for pending in self._scripted if pending.is_ramp]

    def add(self, event: CompiledEvent, tick: int) -> None:
        """Have one more event start in that tick or, if it has a `when`, once that is met."""
        pending = _Pending(event, next(self._positions), self._table, self._draws, tick)
        self._added.append(pending)
        if pending.condition:
            self._watching.append(pending)

    def apply_now(self, event: CompiledEvent, engine: Engine) -> None:
        """Between ticks: start an event at once, as part of the next tick."""
        self.add(event, engine.tick)
        applied = self._added[-1].apply(engine)
        if applied:
            self._take_in(self._added[-1], applied, engine.tick)

    def apply(self, engine: Engine) -> Sequence[AppliedEvent]:
        due = self._scripted
        if self._added:
            self._added = [each for each in self._added if not each.is_over(engine.tick)]
            due = [*due, *self._added]
        applied_events = []
        for pending in due:
            applied = pending.apply(engine)
            if applied:
                self._take_in(pending, applied, engine.tick)
                applied_events.append(applied)
        return applied_events

    def _take_in(self, pending: _Pending, applied: AppliedEvent, tick: int) -> None:
        self._idle.pop(pending.position, None)
        if isinstance(pending.event.spec, Repair):
            self._end_ramps(pending, applied.worlds, tick)

    def _end_ramps(self, repair: _Pending, worlds: Indices, tick: int) -> None:
        for ramp in (*self._ramps, *(each for each in self._added if each.is_ramp)):
            if ramp.event.rows <= repair.event.rows:
                ramp.cut_short(worlds, tick if ramp.position < repair.position else tick - 1)

    def never_fired(self) -> list[int]:
        """The positions of the file's events that have not happened in any world."""
        return list(self._idle)

    def observe(self, step: Step) -> None:
        for pending in self._watching:
            pending.watch(step)
