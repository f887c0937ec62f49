"""What a scenario takes from a recording besides readings: the rig's clock, margin and stops."""

import math
from collections.abc import Sequence

from maxim.backends.replay.backend import ReplayBackend
from maxim.draws import Draws
from maxim.loop.engine import Engine
from maxim.loop.records import AppliedEvent
from maxim.scenarios.scenario import Scenario
from maxim.scenarios.script import EventScript


class ReplayScript(EventScript):
    """A scenario's events, after tripping and clearing the stop latch as it was on the rig."""

    def __init__(self, backend: ReplayBackend, scenario: Scenario, draws: Draws) -> None:
        super().__init__(scenario.events, scenario.table, draws)
        self._backend, self._scenario = backend, scenario
        spec, document = scenario.spec, scenario.document
        header = backend.locate(document.folder).header
        if not math.isclose(spec.dt, header.dt, rel_tol=1e-3):
            cause = f'the rig ran at {1 / header.dt:g} ticks a second. Write "dt: {header.dt:g}".'
            raise document.error(("dt",), cause)
        chosen = spec.thresholds or header.thresholds or scenario.model.thresholds
        self.thresholds = chosen.with_noise_margin()

    def check_length(self) -> None:
        """After `bind`. Past its end all is unknown, and `disabled` would hold for no reason."""
        ticks = self._backend.ticks
        if self._scenario.spec.ticks > ticks:
            cure = f'Write "ticks: {ticks}".' if ticks else "Record the rig again."
            cause = f"the recording has {ticks} ticks. {cure}"
            raise self._scenario.document.error(("ticks",), cause)

    def apply(self, engine: Engine) -> Sequence[AppliedEvent]:
        stop = self._backend.stop
        if stop and not engine.latch.reason:
            engine.latch.trip(stop)
        elif engine.latch.reason and not stop:
            engine.latch.clear(self._backend.activate)
        return super().apply(engine)
