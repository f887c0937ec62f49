"""The tick. One engine serves thousands of simulated worlds and one real robot."""

from collections.abc import Callable, Iterable, Sequence
from types import TracebackType
from typing import Protocol, Self

import numpy as np

from maxim.backends.physical import Physical
from maxim.backends.protocol import (
    Backend,
    Binding,
    Ending,
    Endings,
    Measurement,
    Reading,
    Simulator,
)
from maxim.body.assessment import Assessment
from maxim.body.assessor import Assessor
from maxim.body.bands import EDGE_TOLERANCE, Thresholds
from maxim.body.model import BodyModel, Signal
from maxim.body.state import BodyState
from maxim.draws import Draws
from maxim.errors import DeviceError, MaximError
from maxim.loop.exposure import EVERYTHING, Exposure
from maxim.loop.gate import Gate
from maxim.loop.latch import StopLatch
from maxim.loop.motions import RUN_ENDED, Motions
from maxim.loop.pain import Nociception, Suspects
from maxim.loop.records import (
    Agent,
    Calls,
    Ended,
    Happening,
    Lesson,
    Observer,
    Percepts,
    Step,
    no_advice,
)
from maxim.loop.sensor_faults import SensorFaults
from maxim.outcomes import DONE
from maxim.tools.refusals import STOPPED
from maxim.tools.table import ToolTable


class Script(Observer, Protocol):
    def apply(self, engine: "Engine") -> Sequence[Happening]:
        """Carry out the events that are due at the engine's tick."""


def _is_fresh(measurement: Measurement, now: float) -> bool:
    # A stamp far in the future is from another clock, and would otherwise never grow old.
    return abs(now - measurement.taken_at) <= measurement.max_age + EDGE_TOLERANCE


class Engine:
    """Use it as a context manager: leaving, for any reason, halts and closes the backend."""

    def __init__(
        self,
        model: BodyModel,
        backend: Backend,
        draws: Draws,
        *,
        dt: float = 0.1,
        thresholds: Thresholds | None = None,
        script: Script | None = None,
        exposure: Exposure = EVERYTHING,
        clock: Callable[[], float] | None = None,
    ) -> None:
        """With no `clock`, time is the tick times `dt`."""
        if not exposure.filter and not isinstance(backend, Simulator):
            raise MaximError(
                "the filter can be turned off in simulation only, and this backend has no reset()."
            )
        self.model = model
        self.backend = backend
        self.draws = draws
        self.dt = dt
        self.exposure = exposure
        self.invulnerable = False  # every change to a modelled vital is undone before it is felt
        self.tick = 0
        self.now = 0.0  # when this tick began
        self.latch = StopLatch(backend.halt)
        self.reading = Reading()  # the backend's latest
        self._faults: dict[str, str] = {}  # a copy, since a backend may reuse its own mapping
        self._clock = clock
        self._trips_seen = 0
        self._stopped_at_perceiving = False
        self.table = ToolTable(model)
        self.state = BodyState(model, draws.worlds, thresholds)
        self.sensor_faults = SensorFaults(draws)
        self.observers: list[Observer] = [script] if script else []
        # Events from outside the script. The next tick carries them out, after the script's own.
        self.unscripted: list[Callable[[Engine], Happening]] = []
        self.advice: Callable[[int], str] = no_advice
        self._script = script
        self._motions = Motions(model, draws.worlds)
        self._gate = Gate(self.table, self._motions, exposure.phrases)
        self._with_effects = np.array([bool(a.effects) for a in model.affordances], dtype=np.bool_)
        self._faulty_senses: Assessor | None = None
        self._ended: list[Ended] = []
        self._settled: Ended | None = None
        measured = backend.bind(Binding(model, self.state, draws, dt))
        self._measured = [model.signal(path) for path in measured]
        self.state.mark_measured(self._measured)
        carried = backend.carried() if isinstance(backend, Physical) else {}
        self._pain = Nociception(model, draws.worlds, carried)
        if not self._measured:
            self._pain.notice(self.state.assess())

    def begin_with(self, values: Iterable[tuple[Signal, float]]) -> None:
        """Before the first tick. The body was so already, so the change is not felt."""
        for signal, value in values:
            self.state.set(signal, value)
        if not self._measured:
            self._pain.notice(self.state.assess())
            self._pain.end_tick()

    def __enter__(self) -> Self:
        try:
            self.backend.connect()
        except BaseException:
            self.backend.close()
            raise
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: object, trace: TracebackType | None
    ) -> None:
        try:
            self.backend.halt()
        finally:
            self.backend.close()

    def step(self, agent: Agent, *, last: bool = False) -> Step:
        step = self.act(agent.decide(self.perceive()), last=last)
        if self.exposure.feedback:
            agent.learn(Lesson(step.tick, step.ended, step.pain))
        return step

    def perceive(self) -> Percepts:
        """The first half of a tick, up to what the agent is shown."""
        self._ended = []
        self.now = self._clock() if self._clock else self.tick * self.dt
        if self.tick:
            self._pain.drift(self.state, self.dt)
        self._happenings = self._script.apply(self) if self._script else ()
        while self.unscripted:
            self._happenings = [*self._happenings, self.unscripted.pop(0)(self)]
        self._take_in(self.backend.read(self.now))
        self._sensed = sensed = self._through_sensors()
        self._actual = self.state.assess()
        offered = self.exposure.offered(sensed)
        # By count, so that a stop which is cleared within one tick still ends every motion.
        trips = self.latch.trips
        self._stopped_at_perceiving = trips != self._trips_seen or bool(self.latch.reason)
        self._trips_seen = trips
        if self._stopped_at_perceiving:
            message = "The body was stopped."
            self.cancel([Ending(c, "cancelled", STOPPED, message) for c in self._motions.running()])
            offered = np.zeros_like(offered)
        self.cancel(self._motions.to_stop(offered, sensed, self.now))
        self._percepts = Percepts(
            self.tick,
            self.now,
            self.table,
            offered,
            self.exposure.felt(sensed),
            self._motions.busy(),
            sensed.readings,
            self._settled,
            self.advice,
        )
        return self._percepts

    @property
    def stopped(self) -> bool:
        """Whether the latch has been set at any moment of this tick."""
        return self._stopped_at_perceiving or self._trips_seen != self.latch.trips

    def act(self, calls: Calls | None, *, last: bool = False, overtaken: bool = False) -> Step:
        """The second half. None is no call. After the `last` tick, all motion is cancelled.

        An `overtaken` call was made before a stop, and is refused even if that has been cleared.
        """
        stopped = overtaken or self.stopped
        ruled = calls or Calls(np.full(self.draws.worlds, self.table.wait, dtype=np.intp))
        commands, settled = self._gate.rule(ruled, self._percepts, self._sensed, stopped)
        self._settled = settled if calls else None
        if self._settled:
            self._ended.append(self._settled)
        if commands:
            self._pain.begin(commands.worlds, commands.affordances)
        endings = self.backend.write(self.now, commands)
        ended, under_way = self._motions.start(commands, endings, self.tick, self.now)
        self._conclude(ended)
        if last:
            self.cancel([Ending(c, "cancelled", RUN_ENDED) for c in self._motions.running()])
        step = Step(
            self._percepts,
            self._sensed,
            self._actual,
            self._happenings,
            ruled,
            commands.args_of,
            under_way,
            self._ended,
            self._pain.end_tick(),
        )
        self.tick += 1
        for observer in self.observers:
            observer.observe(step)
        return step

    def _take_in(self, reading: Reading) -> None:
        # Also while stopped, when it is news: the stop itself may be what failed.
        if reading.emergency and reading.emergency not in self.latch.causes:
            self.latch.trip(reading.emergency)
        if reading.faults != self._faults:
            self._faults = dict(reading.faults)
            self.state.set_faulted(map(self.model.part, self._faults))
        self.reading = reading
        if self.tick or not self._measured:
            self._pain.notice(self._assess())  # events and drift are no call's doing
        if self._measured:
            for signal in self._measured:
                measurement = reading.measurements.get(signal.path)
                fresh = measurement and _is_fresh(measurement, self.now)
                self.state.values[signal.row] = (
                    measurement.value if measurement and fresh else np.nan
                )
            self.state.changed()
            # An event can show in a measurement at once, and that is no call's doing either.
            struck = {world for each in self._happenings for world in each.worlds.tolist()}
            running = [call for call in self._motions.under_way() if call[0] not in struck]
            self._pain.notice(self.state.assess(), Suspects.of(running))
        if reading.endings:
            self._conclude(self._motions.end(reading.endings))

    def _through_sensors(self) -> Assessment:
        """From the first sensor fault on, what is sensed has a history of its own."""
        if not self.sensor_faults.ever_started:
            return self.state.assess()
        if self._faulty_senses is None:
            self._faulty_senses = self.state.fork_assessor()
        self._faulty_senses.faulted = self.state.faulted
        readings = self.sensor_faults.distort(self.state.values, self.tick)
        return self._faulty_senses.assess(readings, self.state.caps)

    def cancel(self, stopping: Sequence[Ending]) -> None:
        """End these motions. From outside, only between `perceive` and `act`."""
        if stopping:
            for ending in stopping:
                try:
                    self.backend.cancel(ending.command.world, ending.command.affordance)
                except DeviceError as error:
                    self.latch.trip(f"{ending.command.affordance.tool} was not cancelled: {error}")
            self._conclude(self._motions.end(Endings.of(stopping)))

    def _conclude(self, ended: Ended | None) -> None:
        """Feel what motions did, then apply the `self_effect` of calls that succeeded."""
        if self._pain.is_news(after := self._assess()):
            self._pain.notice(after, Suspects.of(self._motions.under_way(), ended))
        if ended is not None:
            self._apply_effects(ended)
            self._ended.append(self._pain.billed(ended))

    def _apply_effects(self, ended: Ended) -> None:
        effective = self._with_effects[ended.tools] & (ended.outcomes == DONE)
        if np.count_nonzero(effective):
            tools, worlds = ended.tools[effective], ended.worlds[effective]
            for tool in np.unique(tools).tolist():
                for signal, change in self.model.affordances[tool].effects:
                    self.state.add(signal, change, worlds[tools == tool])
            self._pain.notice(self._assess(), Suspects(worlds, tools, by_effect=True))

    def _assess(self) -> Assessment:
        if self.invulnerable:
            for part in self.model.parts:
                self.state.repair(part)
        return self.state.assess()
