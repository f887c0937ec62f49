"""Carrying out a scenario's events, in each world at its own time."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from maxim.arrays import Floats, Indices
from maxim.draws import Draws
from maxim.loop.engine import Engine
from maxim.loop.records import Happening, Step
from maxim.scenarios.condition import Condition
from maxim.scenarios.event_schema import Damage, Repair
from maxim.scenarios.events import CompiledEvent
from maxim.scenarios.timing import Timed
from maxim.tools.table import ToolTable

_NEVER = 2**62


class _Pending:
    """One event's progress in every world."""

    def __init__(self, event: CompiledEvent, purpose: str, table: ToolTable, draws: Draws) -> None:
        self.event = event
        self._purpose = purpose
        self._draws = draws
        spec = event.spec
        self.condition = spec.when and Condition(spec.when, table, draws.worlds)
        self._armed = np.ones(draws.worlds, dtype=np.bool_)
        self._start = np.full(draws.worlds, _NEVER)
        self._number: Floats = np.zeros(draws.worlds)
        self._first, self._last = _NEVER, -1  # the ticks between which any world is due
        if spec.at:
            choices = spec.at.max - spec.at.min + 1
            offsets = (draws.uniform(0, f"{purpose} at") * choices).astype(np.int64)
            self._schedule(np.arange(draws.worlds), spec.at.min + offsets, 0)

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
        if len(worlds := (met & self._armed & idle).nonzero()[0]):
            self._schedule(worlds, min(step.tick + 1 + spec.after, _NEVER - 1), step.tick)
            self._armed[worlds] = False
        if spec.repeat:
            self._armed |= ~met

    def apply(self, engine: Engine) -> Happening | None:
        if not self._first <= engine.tick <= self._last:
            return None
        age = engine.tick - self._start
        if not len(worlds := ((age >= 0) & (age < self.event.ticks)).nonzero()[0]):
            return None
        self.event.action(engine, worlds, self._number[worlds])
        starting = (age == 0).nonzero()[0]
        return Happening(starting, self._describer()) if len(starting) else None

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
            if test := event.spec.when:
                shown["when"] = f"{test.field} {test.op} {test.value:g}"
            return shown

        return details


class EventScript:
    """One run's events. Those due in the same tick act in the order of the file."""

    def __init__(self, events: Sequence[CompiledEvent], table: ToolTable, draws: Draws) -> None:
        self._pending = [
            _Pending(event, f"event {position}", table, draws)
            for position, event in enumerate(events)
        ]
        self._idle = dict.fromkeys(range(len(events)))
        self._watching = [pending for pending in self._pending if pending.condition]
        self._ramps = [
            (position, pending)
            for position, pending in enumerate(self._pending)
            if isinstance(pending.event.spec, Damage) and pending.event.ticks > 1
        ]

    def apply(self, engine: Engine) -> Sequence[Happening]:
        happenings = []
        for position, pending in enumerate(self._pending):
            if happening := pending.apply(engine):
                happenings.append(happening)
                self._idle.pop(position, None)
                if isinstance(pending.event.spec, Repair):
                    self._end_ramps(position, happening.worlds, engine.tick)
        return happenings

    def never_fired(self) -> list[int]:
        """The positions of the events that have not happened in any world."""
        return list(self._idle)

    def _end_ramps(self, repair: int, worlds: Indices, tick: int) -> None:
        repaired = self._pending[repair].event.rows
        for position, pending in self._ramps:
            if pending.event.rows <= repaired:
                pending.cut_short(worlds, tick if position < repair else tick - 1)

    def observe(self, step: Step) -> None:
        for pending in self._watching:
            pending.watch(step)
