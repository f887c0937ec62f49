"""What passes between the engine, agents and observers. The world axis is the last."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Protocol

import numpy as np

from maxim.arrays import Codes, Floats, Indices, Mask, Texts
from maxim.body.assessment import Assessment
from maxim.tools.offer import Offer
from maxim.tools.result import ToolResult
from maxim.tools.table import ToolTable


def no_advice(world: int) -> str:
    return ""


@dataclass(frozen=True, slots=True)
class Percepts:
    """All that agents are shown in one tick. It holds no integrity."""

    tick: int
    time: float
    table: ToolTable
    offered: Mask  # by affordance
    felt: Codes  # by affordance: the Status whose phrase is shown
    busy: Mask | None  # by affordance: a part that it needs is moving. None if none is
    readings: Floats  # by signal row; agents leave the rows that are healths alone
    settled: "Ended | None" = None  # the last tick's calls that needed no backend; see `answers`
    advice: Callable[[int], str] = no_advice  # by world: the guards', on its last finished call

    def answers(self) -> dict[int, Any]:
        """By world, what the last tick's sensing call reported."""
        if (settled := self.settled) is None:
            return {}
        asked = (settled.tools >= self.table.affordances) & (settled.tools != self.table.wait)
        return {
            int(settled.worlds[i]): settled.result(i).value for i in asked.nonzero()[0].tolist()
        }

    def offer(self, world: int) -> Offer:
        return self.table.offer(self.offered[:, world], self.felt[:, world])

    def free(self) -> Mask:
        """The affordances that could start now."""
        return self.offered if self.busy is None else self.offered & ~self.busy


class Request(NamedTuple):
    """A call as an agent spelt it. Neither the name nor the arguments are trusted."""

    tool: str
    args: object = None


@dataclass(frozen=True, slots=True)
class Calls:
    """One call a world, by table index.

    A world's arguments are in `requests`, and are then checked; or else come from `draw`, which
    makes valid ones on demand, so that a large batch builds no mappings that nobody reads.
    """

    tools: Indices
    requests: Mapping[int, Request] = field(default_factory=dict)
    draw: Callable[[int], Mapping[str, Any]] | None = None


@dataclass(frozen=True, slots=True)
class Ended:
    """Calls that ended, as arrays of one length. A world may appear more than once."""

    worlds: Indices
    tools: Indices
    outcomes: Codes
    reasons: Texts
    made_at: Indices  # the tick of each call
    describe: Callable[[int], ToolResult]  # by position; built on demand
    pain: Floats | None = None  # what each call caused, from its start to its end
    relief: Floats | None = None

    def with_feeling(self, pain: Floats, relief: Floats | None) -> "Ended":
        return Ended(
            self.worlds,
            self.tools,
            self.outcomes,
            self.reasons,
            self.made_at,
            self.describe,
            pain,
            relief,
        )

    def result(self, position: int) -> ToolResult:
        result = self.describe(position)
        pain, relief = (0.0 if a is None else float(a[position]) for a in (self.pain, self.relief))
        return replace(result, pain=pain, relief=relief) if pain or relief else result


@dataclass(frozen=True, slots=True)
class Pain:
    """All that is felt in one tick, whether or not a call caused it. None stands for zeros."""

    use: Floats  # from starting a call through a sore part
    damage: Floats | None  # by part
    ache_names: Sequence[str]  # failure modes, then drives
    aches: Floats  # by name
    relief: Floats | None  # by part

    @property
    def total(self) -> Floats:
        """From 0 to 1 for each world."""
        total = self.use + self.aches.sum(axis=0)
        if self.damage is not None:
            total += self.damage.sum(axis=0)
        return np.asarray(np.minimum(total, 1.0))


class Lesson(NamedTuple):
    """All that agents are told after a tick, if they are given feedback."""

    tick: int
    ended: Sequence[Ended]
    pain: Pain


class Happening(NamedTuple):
    """A scenario event that took effect."""

    worlds: Indices
    details: Callable[[int], Mapping[str, Any]]  # by world


@dataclass(frozen=True, slots=True)
class Step:
    """The record of one tick, handed to observers."""

    percepts: Percepts
    sensed: Assessment  # what the tools were derived from
    actual: Assessment  # the same object until the run's first sensor fault
    happenings: Sequence[Happening]
    calls: Calls
    args_of: Callable[[int], Mapping[str, Any]]  # by world, for the calls that the gate passed
    under_way: Indices  # the worlds whose new call outlasts this tick
    ended: Sequence[Ended]
    pain: Pain

    @property
    def tick(self) -> int:
        return self.percepts.tick

    def stopped_tools(self, world: int) -> Mask:
        """By affordance. Only the stop latch keeps back a tool that the body allows."""
        return self.sensed.allowed[:, world] & ~self.percepts.offered[:, world]


class Observer(Protocol):
    def observe(self, step: Step) -> None: ...


class Agent(Protocol):
    """An agent for a whole batch."""

    def decide(self, percepts: Percepts) -> Calls: ...

    def learn(self, lesson: Lesson) -> None: ...
