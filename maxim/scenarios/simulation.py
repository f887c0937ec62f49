"""One run of a scenario."""

import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, nullcontext

from maxim.agents.background import Background
from maxim.agents.custom import CustomAgent
from maxim.agents.llm.agent import LlmAgent
from maxim.backends.catalog import make_backend
from maxim.backends.physical import Physical
from maxim.backends.protocol import Simulator
from maxim.backends.replay.backend import ReplayBackend
from maxim.draws import Draws
from maxim.errors import MaximError
from maxim.loop.engine import Engine
from maxim.loop.exposure import EVERYTHING, Exposure
from maxim.loop.guarding.simulated import SimulatedGuards
from maxim.loop.pacing import Pacer, short_pauses
from maxim.loop.records import Agent, Lesson, Observer
from maxim.remembering.run import RunMemory
from maxim.scenarios.judging import Judge
from maxim.scenarios.physical_events import PhysicalEvent
from maxim.scenarios.replaying import Replaying
from maxim.scenarios.result import RunResult
from maxim.scenarios.scenario import Scenario
from maxim.scenarios.script import EventScript

_TWIN = "reachy"  # this backend takes no host, so it can reach no robot

log = logging.getLogger(__name__)


class Simulation:
    """Making one checks that the body fits the backend; nothing runs until `run`."""

    def __init__(
        self,
        scenario: Scenario,
        draws: Draws,
        backend: str | None = None,
        exposure: Exposure = EVERYTHING,
    ) -> None:
        spec = scenario.spec
        self.scenario = scenario
        self.draws = draws
        self.backend_name = backend or spec.backend
        self.guards = SimulatedGuards(scenario.guard_settings)
        self.memory: RunMemory | None = None
        options = spec.backend_options if self.backend_name == spec.backend else {}
        self._script = EventScript(scenario.events, scenario.table, draws)
        carrier = make_backend(self.backend_name, options)
        # An installed backend that is no simulator may be a robot.
        self.hardware = not (isinstance(carrier, Simulator) or self.backend_name == _TWIN)
        # What is not a simulator moves by the wall clock, so the run must keep to it.
        self._pacer = None if isinstance(carrier, Simulator) else Pacer(spec.dt)
        replay = None
        if isinstance(carrier, ReplayBackend):
            replay = Replaying(carrier, scenario, self._script)
        self.engine = Engine(
            scenario.model,
            carrier,
            draws,
            dt=spec.dt,
            thresholds=replay.thresholds if replay else spec.thresholds,
            script=replay or self._script,
            exposure=exposure,
            clock=self._pacer.now if self._pacer else None,
        )
        if replay:
            replay.check_length()
        self._stage()

    def _stage(self) -> None:
        """Give a physical backend its scene, and refuse events that the backend cannot have."""
        backend, spec, document = self.engine.backend, self.scenario.spec, self.scenario.document
        if isinstance(backend, Physical):
            backend.furnish(spec.scene, document)
        for position, event in enumerate(spec.events):
            if isinstance(event, PhysicalEvent):
                with document.at("events", position):
                    if not isinstance(backend, Physical):
                        raise MaximError(
                            f"this event needs physics, which the {self.backend_name} backend "
                            'lacks. Use "backend: bullet", or a damage event.'
                        )
                    backend.check(event.incident(0.0))

    def remember(self, path: str | os.PathLike[str], replaced: Sequence[str] = ()) -> None:
        """Before `run`: start from this memory store, and add to it."""
        self.memory = RunMemory(path, self.engine, hardware=self.hardware, replaced=replaced)

    def check_requests(self) -> int:
        """The most that a language model may be asked. Past the file's limit, it refuses."""
        if (llm := self.scenario.llm) is None:
            return 0
        ticks, worlds = self.scenario.spec.ticks, self.draws.worlds
        if self._pacer:  # most ticks pass while it thinks, so the limit is only kept as it runs
            return min(ticks * worlds, llm.spec.max_requests)
        llm.allow(ticks * worlds, f"{ticks:,} ticks" + f" × {worlds:,} worlds" * (worlds > 1))
        return ticks * worlds

    def run(self, observers: Iterable[Observer] = (), agent: Agent | None = None) -> RunResult:
        scenario, engine = self.scenario, self.engine
        if engine.tick:
            raise MaximError("a simulation runs once. Prepare another to run it again.")
        own_model = scenario.llm if agent is None else None
        if own_model:
            own_model.start()
        agent = agent or scenario.make_agent(self.draws)
        judge = Judge(scenario, self.draws, self.backend_name)
        asks = isinstance(agent, LlmAgent)
        self.guards.start(engine, heard=asks or isinstance(agent, CustomAgent), chosen_waits=asks)
        engine.observers += [judge, *observers]
        pauses = short_pauses() if self._pacer else nullcontext()
        with self.memory.keeping(agent) if self.memory else nullcontext(), pauses, engine:
            engine.backend.activate()
            if asks or (self.hardware and isinstance(agent, CustomAgent)):
                self._consult(agent)
            else:
                for last in self._ticks():
                    engine.step(agent, last=last)
        for position in self._script.never_fired():
            cause = "the condition was not met in time, so this event never happened."
            log.warning("%s", scenario.document.describe(("events", position, "when"), cause))
        result = judge.result(self.guards.finish(), self.memory.use if self.memory else None)
        return scenario.with_model_use(result) if own_model else result

    def _ticks(self) -> Iterator[bool]:
        """For each tick, when it is due: whether it is the last."""
        for left in reversed(range(self.scenario.spec.ticks)):
            if self._pacer:
                self._pacer.wait()
            yield not left

    def _consult(self, agent: Agent) -> None:
        """It is not asked while the body is stopped, and real time does not wait for it."""
        engine = self.engine
        with closing(Background(agent)) if self._pacer else nullcontext() as worker:
            mind = worker or agent
            for last in self._ticks():
                percepts = engine.perceive()
                if worker and engine.stopped:
                    worker.forget_plan()
                step = engine.act(None if engine.stopped else mind.decide(percepts), last=last)
                if engine.exposure.feedback:
                    mind.learn(Lesson(step.tick, step.ended, step.pain))
