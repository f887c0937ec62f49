"""The guards of a simulation: in memory and in the run's own time, so a seed replays exactly."""

import math
from collections import deque
from collections.abc import Iterable
from typing import Any

from maxim.guards.constants import OFF
from maxim.guards.guard import Guards
from maxim.guards.settings import Settings
from maxim.loop.engine import Engine
from maxim.loop.guarding.calls import finished_calls
from maxim.loop.guarding.minder import Minder, summarise
from maxim.loop.guarding.summary import GuardSummary
from maxim.loop.guarding.workspace import workspace_settings
from maxim.loop.records import Step

_LOOK_SECONDS = 10.0


class SimulatedGuards:
    """They watch only worlds that were asked for, or whose agent can hear. The rest cost nothing.

    Worlds are given by their place in the batch.
    """

    def __init__(self, settings: Settings | None) -> None:
        """With no `settings`, the workspace's are read at the start."""
        self._settings = settings
        self._wanted: dict[int, bool] = {}  # whether it is logged
        self._minders: dict[int, Minder] = {}
        self._chosen_waits = False
        self._now = 0.0
        self._looked = -math.inf

    def follow(self, worlds: Iterable[int], *, logged: bool = False) -> None:
        self._wanted |= {world: logged or self._wanted.get(world, False) for world in worlds}

    def start(self, engine: Engine, *, heard: bool, chosen_waits: bool) -> None:
        if heard:
            self.follow(range(engine.draws.worlds))
        if not self._wanted:
            return
        settings = self._settings or workspace_settings()
        if not engine.exposure.feedback:
            # Panic rises with failures, so its advice would tell outcomes. Paralysis knows none.
            settings = settings._replace(mode=OFF)
        self._chosen_waits = chosen_waits
        for world, logged in self._wanted.items():
            guards = Guards.in_process(settings, self._clock)
            self._minders[world] = minder = Minder(engine.model, guards, self._clock, heard=heard)
            minder.news = deque() if logged else None
        engine.advice = self._advice
        engine.observers.append(self)

    def observe(self, step: Step) -> None:
        self._now = step.percepts.time
        if self._now - self._looked >= _LOOK_SECONDS:
            self._looked = self._now
            self._look(each for each in self._minders.values() if each.news is not None)
        calls = finished_calls(step, self._minders, chosen_waits=self._chosen_waits)
        for world, _, result in calls:
            self._minders[world].record(result, "agent")

    def news(self, world: int) -> list[dict[str, Any]]:
        return self._minders[world].take_news() if world in self._minders else []

    def finish(self) -> GuardSummary | None:
        self._look(self._minders.values())
        return summarise(self._minders.values())

    def _look(self, minders: Iterable[Minder]) -> None:
        for minder in minders:
            minder.look()

    def _clock(self) -> float:
        return self._now

    def _advice(self, world: int) -> str:
        return "\n\n".join(self._minders[world].advice) if world in self._minders else ""
