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

from maxim.agents.base import Agent
from maxim.guards.guard import Guards
from maxim.guards.settings import Settings
from maxim.loop.engine import Engine
from maxim.loop.records import Step
from maxim.runtime.guards.monitor import (
    GuardMonitor,
    GuardSummary,
    finished_calls,
    summarise,
    workspace_settings,
)
from maxim.tools.result import ToolResult

Advice: TypeAlias = Future[tuple[str, ...]]
ADVICE_TIMEOUT = 0.5  # seconds, after which whoever waits for advice goes on without it
_MAX_QUEUED = 256
_REFRESH_SECONDS = 2.0

log = logging.getLogger(__name__)


class LiveGuards:
    """Guards one interactive run. The loop only ever puts a finished call in a queue.

    A runner uses it as it does `SimulatedGuards`.

    Args:
        settings: With None, the workspace's are used, and a new mode takes effect at once.
    """

    def __init__(self, settings: Settings | None) -> None:
        self._settings = settings
        self._logged = self._named_waits = self._over = False
        self._monitor: GuardMonitor | None = None
        self._worker: threading.Thread | None = None
        self._calls: queue.SimpleQueue[tuple[ToolResult, str, Advice] | None] = queue.SimpleQueue()
        self._agent_calls: set[int] = set()  # the ids of those that have not ended
        self.summary: GuardSummary | None = None  # after `finish`
        self._latest: Advice | None = None

    def follow(self, worlds: Iterable[int], *, logged: bool = False) -> None:
        """Before `start`: if `logged`, put the events of the run's one world into the steps."""
        if logged and 0 in worlds:
            self._logged = True

    def start(self, engine: Engine, agent: Agent | None, has_client: bool) -> None:
        """Start the thread. An agent that cannot hear advice stays out of the workspace's state."""
        if not (agent or has_client):
            return
        heard = has_client or (agent is not None and agent.hears_advice)
        settings = self._settings or workspace_settings()
        if heard:  # it follows later changes to the workspace's
            guards = Guards.in_folder(settings=self._settings)
        else:
            guards = Guards.in_process(settings, time.monotonic)
        self._named_waits = agent is not None and agent.asks_model
        self._monitor = monitor = GuardMonitor(engine.model, guards, time.monotonic, heard=heard)
        monitor.events = deque() if self._logged else None
        self._worker = threading.Thread(
            target=self._work, args=[monitor, guards], name="maxim guards", daemon=True
        )
        self._worker.start()

    def annotate(self, step: Step) -> Step:
        """Take in the agent's finished calls, and return the step with any events so far."""
        if step.call_id is not None and step.calls.caller == "agent":
            self._agent_calls.add(step.call_id)
        if self._agent_calls:
            for _, result in finished_calls(step, [0], named_waits=self._named_waits):
                if result.id in self._agent_calls:
                    self._latest = self.record(result, "agent")
            self._agent_calls.difference_update(*(ended.ids.tolist() for ended in step.ended))
        events = self.take_events()
        return step._replace(guard_events=events) if events else step

    def record(self, result: ToolResult, channel: str) -> Advice:
        """Queue a finished call, from any thread, and return the future of its advice at once.

        Args:
            channel: Who made the call, for the guards' log: "agent", "mcp" or "chat".
        """
        advice: Advice = Future()
        advice.set_running_or_notify_cancel()  # a call counts even if nobody waits for its advice
        if self._worker is None or self._over or self._calls.qsize() >= _MAX_QUEUED:
            advice.set_result(())
        else:
            self._calls.put((result, channel, advice))
        return advice

    def take_events(self) -> dict[int, list[dict[str, Any]]]:
        """By world, the events for the log since it was last asked."""
        if self._monitor and self._monitor.events:
            return {0: self._monitor.take_events()}
        return {}

    def finish(self) -> None:
        """End the thread, waiting briefly for the calls in its queue, and set `summary`."""
        if self._worker and not self._over:
            self._over = True
            self._calls.put(None)
            self._worker.join(2 * ADVICE_TIMEOUT)
        self.summary = summarise([self._monitor] if self._monitor else [])

    def advice(self, world: int) -> str:
        """The advice on the agent's last call, which this may wait for.

        An agent that can hear thinks on a worker, so it is not the loop that waits.
        """
        return wait_for_advice(self._latest) if self._latest else ""

    def _work(self, monitor: GuardMonitor, guards: Guards) -> None:
        warned = False
        while True:
            monitor.refresh()
            with suppress(queue.Empty):
                waiting = self._calls.get(timeout=_REFRESH_SECONDS)
                if waiting is None:
                    return
                result, channel, advice = waiting
                advice.set_result(monitor.record(result, channel))
            if guards.problem and not warned:
                warned = True
                log.warning(
                    "the panic guard missed a call, and the run goes on: %s", guards.problem
                )


def wait_for_advice(advice: Advice) -> str:
    """The advice as one text, which is empty if it takes longer than `ADVICE_TIMEOUT`."""
    try:
        return "\n\n".join(advice.result(ADVICE_TIMEOUT))
    except TimeoutError:
        return ""
