"""Choosing whose call a tick carries: an automatic recovery's, a request's, or the agent's."""

import math
from collections import deque
from collections.abc import Sequence

from maxim.body.assessment import Assessment
from maxim.body.bands import HEALTHY
from maxim.body.model import Affordance
from maxim.loop.records import CallBatch, PerceptBatch, Perception, ToolCall
from maxim.runtime.agent_driver import AgentDriver
from maxim.runtime.requests import RequestQueue
from maxim.runtime.safety import unfit_parts

DRY_RUN_SECONDS = 1.0


class AutoRecover:
    """Runs each recovery tool once when its part, having worked, becomes disabled.

    Not when readings come back, a stop is cleared or a run starts with the part already disabled:
    nobody expects a robot to move then. Nor when the part is jammed, since what holds it may be
    a person.
    """

    def __init__(self, affordances: Sequence[Affordance]) -> None:
        self._affordances = affordances
        self._armed: set[int] = set()

    def due(self, percepts: PerceptBatch, actual: Assessment) -> CallBatch | None:
        chosen = None
        for affordance in self._affordances:
            index = affordance.index
            if not percepts.offered[index, 0]:
                self._armed.discard(index)
            elif not percepts.free()[index, 0]:
                continue  # or its own motion, by easing the part for a moment, would arm it again
            elif percepts.felt[index, 0] == HEALTHY:
                self._armed.add(index)
            elif index in self._armed and chosen is None:
                self._armed.discard(index)
                if actual.model.parts[affordance.part].path not in unfit_parts(actual):
                    call = ToolCall(affordance.tool)
                    chosen = CallBatch.single(call, percepts.table, "auto_recover")
        return chosen


class Arbiter:
    """The source of a run's calls. A tick carries one, from the first of three that has any.

    Args:
        driver: The agent's, if there is one.
        interactive: The agent shares the body with an operator, for a run of any length. It is
            not asked while the body is stopped, and its idle ticks are not calls.
        dry_run: Every motion is refused at once, so an agent gets one call a second.
    """

    def __init__(
        self,
        recovery: AutoRecover,
        requests: RequestQueue,
        driver: AgentDriver | None,
        *,
        interactive: bool,
        dry_run: bool,
    ) -> None:
        self._recovery = recovery
        self._requests = requests
        self._driver = driver
        self._interactive = interactive
        self._scripted = driver is not None and driver.agent.follows_script
        self._pause = DRY_RUN_SECONDS if dry_run and not self._scripted else 0.0
        self._last_call = -math.inf
        self._ready: deque[CallBatch] = deque()

    def decide(self, perception: Perception, *, stopped: bool, clearing: bool) -> CallBatch | None:
        """This tick's calls, if anyone has any.

        Args:
            clearing: A stop is being cleared, and would still refuse a call. Requests wait.
        """
        percepts = perception.percepts
        first = self._recovery.due(percepts, perception.actual)
        if first is None and not clearing:
            first = self._requests.take(percepts)
        driver = self._driver
        if driver is None:
            return first
        if stopped and (self._interactive or driver.is_costly):
            self._ready.clear()
            driver.discard()
            return first
        if not self._interactive:
            return first or driver.decide(percepts)
        # An agent that always has something moving would keep a patient request waiting for good.
        its_turn = first is None and not self._requests.awaits_rest
        if its_turn or self._scripted:  # a script would never make this tick's call again
            self._ask(driver, percepts)
        return self._ready.popleft() if its_turn and self._ready else first

    def _ask(self, driver: AgentDriver, percepts: PerceptBatch) -> None:
        if percepts.time - self._last_call < self._pause:
            return
        calls = driver.decide(percepts)
        if calls is None:
            return
        # At fifty ticks a second, an instant agent's waiting is not worth a record.
        deliberate = driver.is_costly and bool(calls.requests)
        if deliberate or calls.tools[0] != percepts.table.wait:
            self._ready.append(calls)
            self._last_call = percepts.time
