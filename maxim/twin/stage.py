"""The twin's body, and the events that befall it: from a scenario, or one at a time."""

import logging
from collections.abc import Mapping
from typing import Any

from maxim.draws import Draws
from maxim.errors import MaximError
from maxim.files.document import Document, Where, read_source
from maxim.files.spec import Spec
from maxim.loop.engine import Engine
from maxim.scenarios.event_schema import Event, SensorFault
from maxim.scenarios.events import CompiledEvent, compile_event
from maxim.scenarios.physical_events import PhysicalEvent
from maxim.scenarios.scenario import ScenarioSource, load_scenario_body
from maxim.scenarios.schema import ScenarioSpec
from maxim.scenarios.script import EventScript
from maxim.tools.table import ToolTable
from maxim.twin.layout import JOINTS, WHEELS
from maxim.twin.plant import Plant

log = logging.getLogger(__name__)

_FIXED, _MOBILE = "reachy2", "reachy2_mobile"
_SHORTEST_TICK = 0.005  # any shorter, and ticks would leave no time for answering calls


class Stage:
    def __init__(self, plant: Plant, source: ScenarioSource | None, mobile: bool) -> None:
        document = read_source({"body": _FIXED, "ticks": 1} if source is None else source, "sims")
        spec = document.parse(ScenarioSpec)
        body = _MOBILE if mobile and spec.body == _FIXED else spec.body
        model = load_scenario_body(body, document, allow_code=False)
        joints = {joint for part in model.parts for joint in part.linkage.joints}
        self.mobile = joints.issuperset(WHEELS)
        if not joints.issuperset(JOINTS) or (mobile and not self.mobile):
            wanted = _MOBILE if mobile else _FIXED
            cause = f'the twin needs the body "{wanted}", or one that extends it.'
            raise document.error(("body",), cause)
        if spec.dt < _SHORTEST_TICK:
            raise document.error(("dt",), f"the twin takes a dt of {_SHORTEST_TICK} s or more.")
        self.dt = spec.dt
        self._plant = plant
        self._table = ToolTable(model)
        self._draws = Draws(spec.seed, 1)
        self._engine = engine = Engine(self._table.model, plant, self._draws, dt=spec.dt)
        plant.furnish(spec.scene, document)
        events = [self._compile(e, document, ("events", at)) for at, e in enumerate(spec.events)]
        self._scheduled = EventScript(events, self._table, self._draws)
        self._lasting: list[tuple[int, EventScript]] = []  # with the last tick of each
        engine.observers.append(self._scheduled)

    def tick(self) -> None:
        engine = self._engine
        self._scheduled.apply(engine)
        engine.perceive()
        engine.act(None)
        self._lasting = [(last, script) for last, script in self._lasting if last >= engine.tick]
        for _, script in self._lasting:
            script.apply(engine)
        self._plant.take_temperatures()

    def apply(self, event: Mapping[str, Any]) -> None:
        if not isinstance(event, Mapping):
            raise MaximError('an event is a mapping, such as {"link": "freeze", "for": 10}.')
        if "at" in event or "when" in event:
            raise MaximError('this event happens at once, so it takes no "at" or "when".')
        engine = self._engine
        document = Document.of({"event": {**event, "at": engine.tick}})
        compiled = self._compile(document.parse(_OneEvent).event, document, ("event",))
        script = EventScript([compiled], self._table, self._draws)
        script.apply(engine)
        if compiled.ticks > 1:
            self._lasting.append((engine.tick + compiled.ticks - 1, script))
        self._plant.take_temperatures()

    def _compile(self, event: Event, document: Document, where: Where) -> CompiledEvent:
        if isinstance(event, SensorFault):
            cause = "a sensor fault befalls whoever reads the robot, so the twin cannot have one."
            raise document.error((*where, "sensor"), cause)
        warnings: list[str] = []
        compiled = compile_event(event, self._table, document, where, warnings)
        if isinstance(event, PhysicalEvent):
            with document.at(*where):
                self._plant.check(event.incident(0.0))
        for warning in warnings:
            log.warning("%s", warning)
        return compiled


class _OneEvent(Spec):
    event: Event
