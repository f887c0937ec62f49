"""The guards of a run in real time. Their files and locks are on a thread of their own."""

import logging
import queue
import threading
import time
from collections import deque
from collections.abc import Iterable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, TypeAlias

from maxim.guards.guard import Guards
from maxim.guards.settings import Settings
from maxim.loop.engine import Engine
from maxim.loop.guarding.calls import finished_calls
from maxim.loop.guarding.minder import Minder, summarise
from maxim.loop.guarding.summary import GuardSummary
from maxim.loop.guarding.workspace import workspace_settings
from maxim.loop.records import Step
from maxim.tools.result import ToolResult

Advice: TypeAlias = Future[tuple[str, ...]]
PATIENCE_SECONDS = 0.5  # after this long, whoever waits for advice goes on without it
_MOST_WAITING = 256
_LOOK_SECONDS = 2.0

log = logging.getLogger(__name__)


class LiveGuards:
    """The loop only ever puts a finished call in a queue."""

    def __init__(self, settings: Settings | None) -> None:
        """With no `settings`, the workspace's are used, and a new mode takes effect at once."""
        self._settings = settings
        self._logged = self._chosen_waits = self._over = False
        self._minder: Minder | None = None
        self._worker: threading.Thread | None = None
        self._calls: queue.SimpleQueue[tuple[ToolResult, str, Advice] | None] = queue.SimpleQueue()
        self._own_ticks: set[int] = set()
        self._latest: Advice | None = None

    def follow(self, worlds: Iterable[int], *, logged: bool = False) -> None:
        self._logged |= logged and 0 in worlds

    def start(self, engine: Engine, *, heard: bool, chosen_waits: bool) -> None:
        """Before the first tick. An agent that cannot hear stays out of the workspace's state."""
        settings = self._settings or workspace_settings()
        if heard:  # it follows later changes to the workspace's
            guards = Guards.in_folder(settings=self._settings)
        else:
            guards = Guards.in_process(settings, time.monotonic)
        self._chosen_waits = chosen_waits
        self._minder = minder = Minder(engine.model, guards, time.monotonic, heard=heard)
        minder.news = deque() if self._logged else None
        engine.advice = self._advice
        engine.observers.append(self)
        self._worker = threading.Thread(
            target=self._work, args=[minder, guards], name="maxim guards", daemon=True
        )
        self._worker.start()

    def own(self, tick: int) -> None:
        """This tick's call is the agent's, and not an operator's or a reflex."""
        self._own_ticks.add(tick)

    def observe(self, step: Step) -> None:
        if not self._own_ticks:
            return
        for _, made_at, result in finished_calls(step, [0], chosen_waits=self._chosen_waits):
            if made_at in self._own_ticks:
                self._latest = self.record(result, "agent")
        self._own_ticks.difference_update(*(ended.made_at.tolist() for ended in step.ended))

    def record(self, result: ToolResult, channel: str) -> Advice:
        """For any thread, and it returns at once."""
        advice: Advice = Future()
        advice.set_running_or_notify_cancel()  # a call counts even if nobody waits for its advice
        if self._worker is None or self._over or self._calls.qsize() >= _MOST_WAITING:
            advice.set_result(())
        else:
            self._calls.put((result, channel, advice))
        return advice

    def news(self, world: int) -> list[dict[str, Any]]:
        return self._minder.take_news() if self._minder else []

    def finish(self) -> GuardSummary | None:
        if self._worker and not self._over:
            self._over = True
            self._calls.put(None)
            self._worker.join(2 * PATIENCE_SECONDS)
        return summarise([self._minder] if self._minder else [])

    def _advice(self, world: int) -> str:
        """An agent that can hear thinks on a worker, so it is not the loop that waits."""
        return awaited(self._latest) if self._latest else ""

    def _work(self, minder: Minder, guards: Guards) -> None:
        warned = False
        while True:
            minder.look()
            with suppress(queue.Empty):
                if (waiting := self._calls.get(timeout=_LOOK_SECONDS)) is None:
                    return
                result, channel, advice = waiting
                advice.set_result(minder.record(result, channel))
            if guards.problem and not warned:
                warned = True
                log.warning(
                    "the panic guard missed a call, and the run goes on: %s", guards.problem
                )


def awaited(advice: Advice) -> str:
    """As one text, which is empty if the guards are late."""
    try:
        return "\n\n".join(advice.result(PATIENCE_SECONDS))
    except TimeoutError:
        return ""
