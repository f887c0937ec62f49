"""The engine on the real-time clock, under the stop latch: the loop of every live run."""

import os
import threading
from collections import deque
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from functools import partial
from typing import Literal

import numpy as np

from maxim.agents.custom import CustomAgent
from maxim.agents.llm.agent import LlmAgent
from maxim.body.model import Affordance
from maxim.errors import MaximError
from maxim.loop.engine import Engine
from maxim.loop.guarding.live import LiveGuards
from maxim.loop.latch import Watchdog, stopping_on_signals
from maxim.loop.pacing import Pacer, short_pauses
from maxim.loop.records import Agent, Calls, Lesson, Observer, Percepts, Request, Step
from maxim.remembering.run import RunMemory
from maxim.rigs.mind import Mind
from maxim.rigs.orders import Order, carry_out
from maxim.rigs.reflexes import Reflexes
from maxim.rigs.resuming import Resumer
from maxim.rigs.tickets import Ticket, Tickets
from maxim.scenarios.events import CompiledEvent
from maxim.scenarios.judging import Judge
from maxim.scenarios.result import RunResult
from maxim.scenarios.scenario import Scenario

BY_OPERATOR = "the operator stopped it"


class RealTime:
    """All methods but `run` are for any thread, and return at once.

    After `run`, however it ended, `notes` holds what the operator must be told.
    """

    backend_name: str
    hardware = True  # whether what moves may be real

    def __init__(
        self,
        scenario: Scenario,
        engine: Engine,
        pacer: Pacer,
        *,
        activated: bool,
        watchdog: float | None,
        reflexes: Sequence[Affordance] = (),
        ticks: int | None = None,
    ) -> None:
        self.scenario = scenario
        self.engine = engine
        self.draws = engine.draws
        self.pacer = pacer
        self.activated = activated
        self.ticks = ticks  # None for a run of no set length
        self.tickets = Tickets(engine)
        self.guards = LiveGuards(scenario.guard_settings)
        self.memory: RunMemory | None = None
        self.has_client = False  # a model outside the loop, whose calls come by `submit`
        self.phase: Literal["connecting", "activating", "running", "parking", "over"] = "connecting"
        self.notes: list[str] = []
        self.signal = ""  # the name of the signal that ended the run, if one did
        self.unattended = False  # nobody is left to clear a stop, so one ends the run
        self._watchdog = watchdog if activated else None
        self._reflexes = reflexes if activated else ()
        self._orders: deque[Order] = deque()
        self._resumer = Resumer(engine.latch, engine.backend.activate if activated else None)
        self._finishing = threading.Event()

    @property
    def backlog(self) -> int:
        """The orders that the loop has yet to take."""
        return len(self._orders)

    def remember(self, path: str | os.PathLike[str], replaced: Sequence[str] = ()) -> None:
        """Before `run`: start from this memory store, and add to it."""
        self.memory = RunMemory(path, self.engine, hardware=self._is_the_robot, replaced=replaced)

    def request(self, tool: str, args: object = None, *, patient: bool = False) -> None:
        """An operator's call. It is gated like any other, and goes before the agent's.

        A `patient` one, and every order after it, waits until nothing is moving.
        """
        self._orders.append(Order(Request(tool, args), self.engine.latch.trips, patient))

    def submit(self, request: Request, trips: int) -> Ticket:
        """A call whose result is wanted. It is refused if the latch's count has left `trips`."""
        ticket = self.tickets.issue(request)
        if not ticket.done():
            self._orders.append(Order(request, trips, ticket=ticket))
        return ticket

    def lay_over(self, event: CompiledEvent) -> None:
        """Damage or repair, as a scenario's event would."""
        happen = partial(carry_out, event)
        self._orders.append(Order(lambda: self.engine.unscripted.append(happen), 0))

    def stop(self, reason: str = BY_OPERATOR) -> None:
        self.engine.latch.trip(reason)

    def clear(self) -> None:
        """An operator clears the stops so far. No motion resumes."""
        self._orders.append(Order("clear", self.engine.latch.trips))

    def finish(self, *, patient: bool = False) -> None:
        """End the run in order: park and power off, unless it has been stopped."""
        if patient:
            self._orders.append(Order("finish", self.engine.latch.trips, patient))
        else:
            self._finishing.set()

    def interrupt(self, signal: str) -> None:
        """What a signal does: stop, and end the run."""
        if self.phase != "over":
            self.signal = self.signal or signal
            self.stop(signal)
            self.finish()

    def run(
        self,
        observers: Iterable[Observer] = (),
        agent: Agent | None = None,
        seconds: float | None = None,
    ) -> RunResult:
        engine, scenario, memory = self.engine, self.scenario, self.memory
        if self.phase != "connecting":
            raise MaximError("a session runs once. Make another to run the rig again.")
        judge = Judge(scenario, self.draws, self.backend_name)
        with stopping_on_signals(self.interrupt):
            own = self._own_agent() if agent is None else None
            self._start_guards(own or agent)
            engine.observers += [judge, *observers, self.tickets]
            # Outermost, so that the robot is halted and closed before the disk is waited for.
            with self._remembering(own or agent):
                try:
                    with short_pauses(), engine:
                        self._check_devices()
                        self._operate(own or agent, seconds)
                finally:
                    self.phase = "over"
                    self.tickets.close()
                    self._note_stop()
                    guarded = self.guards.finish()
        result = judge.result(guarded, memory.use if memory else None)
        return scenario.with_model_use(result) if own else result

    def _remembering(self, agent: Agent | None) -> AbstractContextManager[None]:
        if self.memory is None:
            return nullcontext()
        return self.memory.keeping(agent, moving=self.activated, clean=lambda: not self.signal)

    def _start_guards(self, agent: Agent | None) -> None:
        if agent or self.has_client:
            heard = self.has_client or isinstance(agent, LlmAgent | CustomAgent)
            self.guards.start(self.engine, heard=heard, chosen_waits=isinstance(agent, LlmAgent))

    @property
    def _is_the_robot(self) -> bool:
        """Whether what befalls the body is remembered as the real robot's."""
        return self.hardware

    def _check_devices(self) -> None:
        """Straight after connecting."""

    def _own_agent(self) -> Agent | None:
        return None

    def _await_readings(self) -> None:
        """After connecting, and before anything is powered."""

    def _park(self, last: Step) -> None:
        """After the last tick."""

    def _note_stop(self) -> None:
        latch = self.engine.latch
        self.notes += (f"Stopped: {cause.rstrip('.')}." for cause in latch.causes)
        if latch.reason and latch.trouble:
            self.notes.append(latch.trouble)

    def _operate(self, agent: Agent | None, seconds: float | None) -> None:
        try:
            self._await_readings()
            if self.activated and not self._finishing.is_set():
                self.phase = "activating"
                self.engine.latch.clear(self.engine.backend.activate, trips=0)
            self.phase = "running"
            last = self._loop(agent, seconds)
            self.tickets.close()
            if self._resumer.busy:
                self.stop("the run ended while a stop was being cleared")
            self._park(last)
        except BaseException as error:
            kind = "" if isinstance(error, MaximError) else f"{type(error).__name__}: "
            self.stop(f"an error: {kind}{error}")
            raise
        finally:
            self._resumer.wait()

    def _loop(self, agent: Agent | None, seconds: float | None) -> Step:
        engine, pacer = self.engine, self.pacer
        reflexes = Reflexes(self._reflexes, engine.state)
        watchdog = Watchdog(engine.latch, self._watchdog) if self._watchdog else None
        watching = watchdog.watching() if watchdog else nullcontext()
        with closing(Mind(agent, dry_run=not self.activated)) as mind, watching:
            while True:
                pacer.wait()
                if watchdog:
                    watchdog.feed()
                over = self._is_over(seconds)
                last = over or engine.tick + 1 == self.ticks
                percepts = engine.perceive()
                calls, overtaken = (None, False) if over else self._decide(percepts, reflexes, mind)
                step = engine.act(calls, last=last, overtaken=overtaken)
                mind.learn(Lesson(step.tick, step.ended, step.pain))
                if last:
                    return step

    def _is_over(self, seconds: float | None) -> bool:
        waiting = bool(self._orders) or self._resumer.busy
        abandoned = self.unattended and not waiting and bool(self.engine.latch.reason)
        timed_out = seconds is not None and self.pacer.elapsed() >= seconds
        return self._finishing.is_set() or abandoned or timed_out

    def _decide(
        self, percepts: Percepts, reflexes: Reflexes, mind: Mind
    ) -> tuple[Calls | None, bool]:
        """This tick's call, and whether a stop has overtaken it."""
        request, overtaken = reflexes.due(percepts), False
        # This tick's percepts still show a withdrawn motion's parts as busy, so orders wait.
        if not self.tickets.cancel_withdrawn() and request is None:
            request, overtaken = self._take_order(percepts)
        # An agent that always has something moving would keep a patient order waiting for good.
        yields = bool(self._orders) and self._orders[0].patient
        if self.engine.stopped:
            mind.forget_plans()
        elif calls := mind.decide(percepts, its_turn=request is None and not yields):
            self.guards.own(percepts.tick)
            return calls, False
        if request is None:
            return None, False
        tool = percepts.table.index.get(request.tool, percepts.table.unknown)
        return Calls(np.array([tool], dtype=np.intp), {0: request}), overtaken

    def _take_order(self, percepts: Percepts) -> tuple[Request | None, bool]:
        """One a tick, so that each meets the effects of those before it."""
        latch = self.engine.latch
        # A tick in which a stop is cleared would still refuse the call that follows.
        clearing = self._resumer.busy or (self.engine.stopped and not latch.reason)
        if not self._orders or clearing or (self._orders[0].patient and percepts.busy is not None):
            return None, False
        what, trips, _, ticket = self._orders.popleft()
        if isinstance(what, Request):
            if ticket and not self.tickets.begin(ticket):
                return None, False
            return what, trips != latch.trips
        if callable(what):
            what()
        elif what == "finish":
            self.finish()
        elif latch.reason:
            self._resumer.start(trips)
        return None, False
