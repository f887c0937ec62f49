"""Both guards for one agent in one world, and the finished calls that feed them."""

import logging
from collections import deque
from collections.abc import Callable, Collection, Iterator
from typing import Any

from maxim.body.model import BodyModel
from maxim.guards.constants import MAX_LEVEL, OFF, SETTINGS_FILE
from maxim.guards.guard import Guards
from maxim.guards.records import Call, GuardStatus, GuardVerdict
from maxim.guards.settings import Settings, load_settings, settings_problems
from maxim.home import guard_folder
from maxim.loop.records import Step
from maxim.loop.running_calls import RUN_ENDED
from maxim.runtime.guards.summary import GuardSummary
from maxim.tools.result import ToolResult

log = logging.getLogger(__name__)


class GuardMonitor:
    """Scores one agent's calls and advises it. One thread feeds it; another may take its events."""

    def __init__(
        self, model: BodyModel, guards: Guards, clock: Callable[[], float], *, heard: bool
    ) -> None:
        """`heard` says whether there is an agent that reads the advice."""
        self._model, self._guards, self._heard = model, guards, heard
        self.settings = guards.settings
        # A run is one session, so its count of reads needs no file, nor a folder to write in.
        self._reads = Guards.in_process(self.settings, clock)
        self.advice: tuple[str, ...] = ()  # on the last call
        self.status = GuardStatus(self.settings.mode)
        self.events: deque[dict[str, Any]] | None = None  # for the run's log, if it has one
        self._logged: dict[str, object] = {}
        self.checklists = self.advised = self.peak_level = 0
        self.peak_score = 0.0

    def record(self, result: ToolResult, channel: str) -> tuple[str, ...]:
        """Take in a finished call, and return the advice on it."""
        call = _guard_call(result, self._model, self.settings)
        if call is None:
            return ()
        reads = self._reads.record(call, channel=channel, score=False)
        panic = self._guards.record(call, channel=channel, paralysis=False)
        self.advice = reads.advice + panic.advice
        for event in reads.events:
            self.checklists += 1
            self._guards.note("paralysis", **{k: event[k] for k in ("channel", "reads", "calls")})
            self._tell("PARALYSIS", reads=event["reads"], calls=event["calls"])
        scores = (event["after"] for event in panic.events if event["event"] == "score")
        self.peak_score = max([self.peak_score, *scores])
        self.peak_level = max(self.peak_level, panic.level)
        if self.events is not None:  # without a log, freshness is wanted only at the end
            self.look(panic)
        if self.advice and self._heard:
            self.advised += 1
            self._tell("ADVICE", text="\n\n".join(self.advice))
        return self.advice

    def look(self, verdict: GuardVerdict | None = None) -> None:
        """Take stock, after a call or because time alone changes freshness and the score."""
        self.status = status = self._guards.status()
        self.peak_level = max(self.peak_level, status.level)
        self.peak_score = max(self.peak_score, status.score)
        if self._is_news("FRESHNESS", (status.freshness, status.depth)):
            self._tell(
                "FRESHNESS",
                freshness=status.freshness,
                depth=status.depth,
                load=status.load,
                density=round(status.density, 3),
                age=round(status.age, 3),
            )
        if status.mode != OFF and self._is_news("PANIC", (round(status.score), status.level)):
            events = verdict.events if verdict else ()
            triggers = [each for event in events for each in event.get("triggers", ())]
            self._tell(
                "PANIC",
                score=round(status.score, 2),
                level=status.level,
                triggers=[each for each in triggers if each["name"] != "decay"],
            )

    def take_events(self) -> list[dict[str, Any]]:
        """The events for the log since it was last asked."""
        events = self.events or deque()
        return [events.popleft() for _ in range(len(events))]

    def _is_news(self, event: str, value: object) -> bool:
        before, self._logged[event] = self._logged.get(event), value
        return value != before

    def _tell(self, event: str, **fields: Any) -> None:
        if self.events is not None:
            self.events.append({"event": event, **fields})


def summarise(monitors: Collection[GuardMonitor]) -> GuardSummary | None:
    if not monitors:
        return None
    first, ends = next(iter(monitors)), [each.status.freshness for each in monitors]
    peaks = [each.peak_level for each in monitors]
    scored = first.status.mode != OFF
    return GuardSummary(
        mode=first.status.mode,
        worlds=len(monitors),
        freshness={name: ends.count(name) for name in ("fresh", "degraded", "stale")},
        paralysis=sum(each.checklists for each in monitors) if first.settings.paralysis else None,
        advised=sum(each.advised for each in monitors),
        peak_level=max(peaks) if scored else None,
        peak_score=round(max(each.peak_score for each in monitors), 2) if scored else None,
        worlds_by_level=[*map(peaks.count, range(MAX_LEVEL + 1))] if scored else None,
    )


def _guard_call(result: ToolResult, model: BodyModel, settings: Settings) -> Call | None:
    """None for a call that the end of the run cut short, which says nothing of the agent."""
    if result.reason == RUN_ENDED:
        return None
    affordance = model.by_tool.get(result.tool)
    module = model.parts[affordance.part].path if affordance else None
    kind = settings.kind_of(result.tool, affordance is not None)
    # Only a checklist quotes arguments, and only those that the gate has checked.
    args = result.args if kind == "read" and result.outcome != "refused" else {}
    summary = " ".join(f"{name}={value}" for name, value in args.items())
    return Call(result.tool, kind, module, result.ok, summary)


def finished_calls(
    step: Step, worlds: Collection[int], *, chosen_waits: bool
) -> Iterator[tuple[int, ToolResult]]:
    """The world and the result of each call that has just ended.

    An agent that is asked at every tick waits whenever it has nothing to do, which is no call.
    With `chosen_waits`, a `wait` that was asked for by name is one.
    """
    wait = step.percepts.table.wait
    for ended in step.ended:
        # A few worlds of a large batch must not cost a pass over all of it in Python.
        positions: Collection[int] = range(len(ended.worlds))
        if len(positions) > len(worlds):
            positions = [i for world in worlds for i in (ended.worlds == world).nonzero()[0]]
        for position in positions:
            world = int(ended.worlds[position])
            chosen = chosen_waits and world in step.calls.requests
            idle = ended.tools[position] == wait and not chosen
            if world in worlds and not idle:
                yield world, ended.result(position)


def workspace_settings() -> Settings:
    """A hook must keep quiet about a bad setting, but a run has an operator to warn."""
    for problem in settings_problems(guard_folder() / SETTINGS_FILE):
        log.warning("%s The guards use the default.", problem)
    return load_settings()
