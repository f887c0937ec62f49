"""Both guards for one agent in one world."""

from collections import deque
from collections.abc import Callable, Collection
from typing import Any

from maxim.body.model import BodyModel
from maxim.guards.constants import MAX_LEVEL, OFF
from maxim.guards.guard import Guards
from maxim.guards.records import GuardStatus, GuardVerdict
from maxim.loop.guarding.calls import guard_call
from maxim.loop.guarding.summary import GuardSummary
from maxim.tools.result import ToolResult


class Minder:
    """One thread feeds it. Another may take its `news`."""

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
        self.news: deque[dict[str, Any]] | None = None  # for the run's log, if it has one
        self._logged: dict[str, object] = {}
        self.checklists = self.advised = self.peak_level = 0
        self.peak_score = 0.0

    def record(self, result: ToolResult, channel: str) -> tuple[str, ...]:
        if (call := guard_call(result, self._model, self.settings)) is None:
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
        if self.news is not None:  # without a log, freshness is wanted only at the end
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

    def take_news(self) -> list[dict[str, Any]]:
        news = self.news or deque()
        return [news.popleft() for _ in range(len(news))]

    def _is_news(self, event: str, standing: object) -> bool:
        before, self._logged[event] = self._logged.get(event), standing
        return standing != before

    def _tell(self, event: str, **fields: Any) -> None:
        if self.news is not None:
            self.news.append({"event": event, **fields})


def summarise(minders: Collection[Minder]) -> GuardSummary | None:
    if not minders:
        return None
    first, ends = next(iter(minders)), [each.status.freshness for each in minders]
    peaks = [each.peak_level for each in minders]
    scored = first.status.mode != OFF
    return GuardSummary(
        mode=first.status.mode,
        worlds=len(minders),
        freshness={name: ends.count(name) for name in ("fresh", "degraded", "stale")},
        paralysis=sum(each.checklists for each in minders) if first.settings.paralysis else None,
        advised=sum(each.advised for each in minders),
        peak_level=max(peaks) if scored else None,
        peak_score=round(max(each.peak_score for each in minders), 2) if scored else None,
        worlds_by_level=[*map(peaks.count, range(MAX_LEVEL + 1))] if scored else None,
    )
