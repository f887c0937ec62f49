"""Judging a run against a scenario's expectations, tick by tick, keeping no history."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from maxim.arrays import Mask
from maxim.body.assessment import compare
from maxim.body.bands import Status
from maxim.files.document import Document, Where
from maxim.loop.counter import CallCounter, tools_named
from maxim.loop.records import Step
from maxim.scenarios.fields import FieldReader
from maxim.scenarios.schema import STANDINGS, ExpectSpec
from maxim.tools.table import ToolTable

_MEMBERS = {
    "disabled": (Status.DISABLED, Status.WITHHELD),
    "degraded": (Status.WEAKENED, Status.STRAINED),
    "healthy": (Status.HEALTHY,),
    "strained": (Status.STRAINED,),
    "weakened": (Status.WEAKENED,),
    "offered": (Status.WEAKENED, Status.STRAINED, Status.HEALTHY, Status.BARELY),
}
_SEEN = {Status.BARELY: "on offer as a recovery tool", Status.WITHHELD: "withheld"}

# For one tick: the worlds in which a claim holds, and what any one world showed.
_Look = tuple[Mask, Callable[[int], str]]


@dataclass(frozen=True)
class Verdict:
    """One expectation, judged over every world. The last four describe its first failure."""

    expected: str
    passed: bool
    place: str  # file and line
    seen: str = ""
    tick: int | None = None
    world: int | None = None
    failed_worlds: int = 0


class Expectation(Protocol):
    """Watches every step of one run, and then gives its verdict."""

    def observe(self, step: Step) -> None: ...

    def verdict(self, first_world: int, ticks: int) -> Verdict: ...


def make_expectation(
    spec: ExpectSpec, table: ToolTable, ticks: int, worlds: int, document: Document, where: Where
) -> Expectation:
    """A fresh judge for one run. Names are resolved here, with errors that point into the file."""
    first = spec.at if spec.at is not None else spec.start or 0
    last = next((tick for tick in (spec.at, spec.to) if tick is not None), ticks - 1)
    window, place = range(first, last + 1), document.place(where)
    if spec.calls:
        with document.at(*where, "calls"):
            return _CallCount(spec, tools_named(table, spec.calls), window, worlds, place)
    if spec.field:
        with document.at(*where, "field"):
            claim, look = _field_claim(spec, spec.field, table)
    else:
        claim, look = _standing_claim(spec, table, document, where)
    return _Throughout(claim, look, spec.sometime, window, worlds, place)


def _cut_short(expected: str, place: str, world: int, ticks: int) -> Verdict:
    return Verdict(expected, False, place, "the run ended too early to tell", ticks - 1, world, 1)


def _during(window: range, joint: str = "from") -> str:
    if len(window) == 1:
        return f"at tick {window[0]}"
    return f"{joint} tick {window[0]} to {window[-1]}"


def _bounds(low: float | None, high: float | None) -> str:
    if low is None or high is None:
        return f"at least {low:g}" if high is None else f"at most {high:g}"
    return f"exactly {low:g}" if low == high else f"between {low:g} and {high:g}"


def _standing_claim(
    spec: ExpectSpec, table: ToolTable, document: Document, where: Where
) -> tuple[str, Callable[[Step], _Look]]:
    tools, accepted, claims = [], [], []
    for standing in STANDINGS:
        names = getattr(spec, standing)
        for position, name in enumerate(names):
            with document.at(*where, standing, position):
                tools.append(table.find(name))
            accepted.append([status in _MEMBERS[standing] for status in Status])
        if names:
            claims.append(f"{', '.join(names)} {standing}")
    rows, accepts = np.array(tools), np.array(accepted)
    is_affordance = rows < table.affordances

    def look(step: Step) -> _Look:
        status = np.full((len(rows), step.sensed.status.shape[1]), int(Status.HEALTHY))
        status[is_affordance] = step.sensed.status[rows[is_affordance]]
        holds = np.take_along_axis(accepts, status, axis=1)

        def seen(world: int) -> str:
            wrong = int(np.argmin(holds[:, world]))
            found, tool = Status(status[wrong, world]), rows[wrong]
            text = f"{table.names[tool]} was {_SEEN.get(found, found.name.lower())}"
            if is_affordance[wrong]:
                text += f" (integrity {step.sensed.tool_integrity[tool, world]:.4g})"
            return text

        return np.asarray(holds.all(axis=0)), seen

    return "; ".join(claims), look


def _field_claim(
    spec: ExpectSpec, path: str, table: ToolTable
) -> tuple[str, Callable[[Step], _Look]]:
    field = FieldReader(path, table.model)

    def look(step: Step) -> _Look:
        values = field.read(step.sensed, step.state)
        holds = compare(values, ">=", -np.inf if spec.min is None else spec.min)
        holds &= compare(values, "<=", np.inf if spec.max is None else spec.max)

        def seen(world: int) -> str:
            return f"{path} was {'unknown' if np.isnan(values[world]) else f'{values[world]:.6g}'}"

        return holds, seen

    return f"{path} {_bounds(spec.min, spec.max)}", look


class _Throughout:
    """A claim that must hold at every tick of a window or, with `sometime`, at one."""

    def __init__(
        self,
        claim: str,
        look: Callable[[Step], _Look],
        sometime: bool,
        window: range,
        worlds: int,
        place: str,
    ) -> None:
        self._expected = f"{claim} {_during(window, 'sometime from' if sometime else 'from')}"
        self._look = look
        self._sometime = sometime
        self._window = window
        self._place = place
        self._good = np.full(worlds, not sometime)
        self._failure: tuple[str, int, int] | None = None

    def observe(self, step: Step) -> None:
        if step.tick not in self._window:
            return
        holds, seen = self._look(step)
        if self._sometime:
            self._good |= holds
        else:
            self._good &= holds
        decided = not self._sometime or step.tick == self._window[-1]
        if decided and self._failure is None and not self._good.all():
            world = int(np.argmin(self._good))
            text = f"never so; in the end {seen(world)}" if self._sometime else seen(world)
            self._failure = (text, step.tick, world)

    def verdict(self, first_world: int, ticks: int) -> Verdict:
        if self._failure is None:
            if ticks <= self._window[-1] and not (self._sometime and self._good.all()):
                return _cut_short(self._expected, self._place, first_world, ticks)
            return Verdict(self._expected, True, self._place)
        seen, tick, world = self._failure
        failed = int(np.count_nonzero(~self._good))
        return Verdict(self._expected, False, self._place, seen, tick, first_world + world, failed)


class _CallCount:
    """With no bound given, at least one such call is expected."""

    def __init__(
        self, spec: ExpectSpec, tools: Mask, window: range, worlds: int, place: str
    ) -> None:
        self._low, self._high = spec.min, spec.max
        if spec.count is not None:
            self._low = self._high = spec.count
        elif self._low is None and self._high is None:
            self._low = 1
        ending = "".join(
            (f" {spec.outcome}" if spec.outcome else "", f" ({spec.reason})" if spec.reason else "")
        )
        self._expected = (
            f"calls of {', '.join(spec.calls)}{ending}: "
            f"{_bounds(self._low, self._high)} {_during(window)}"
        )
        self._window = window
        self._place = place
        self._calls = CallCounter.matching(tools, worlds, window, spec.outcome, spec.reason)
        self._too_many_at = np.full(worlds, -1)

    def observe(self, step: Step) -> None:
        if step.tick >= self._window.start:
            self._calls.add(step.ended)
            if self._high is not None:
                newly = (self._calls.total > self._high) & (self._too_many_at < 0)
                self._too_many_at[newly] = step.tick

    def verdict(self, first_world: int, ticks: int) -> Verdict:
        counts = self._calls.total
        failed = ((self._too_many_at >= 0) | (counts < (self._low or 0))).nonzero()[0]
        if not len(failed):
            if ticks <= self._window[-1] and self._high is not None:
                return _cut_short(self._expected, self._place, first_world, ticks)
            return Verdict(self._expected, True, self._place)
        world = int(failed[0])
        tick = int(self._too_many_at[world]) if self._too_many_at[world] >= 0 else self._window[-1]
        seen = f"{counts[world]} such {'call' if counts[world] == 1 else 'calls'} in all"
        return Verdict(
            self._expected, False, self._place, seen, tick, first_world + world, len(failed)
        )
