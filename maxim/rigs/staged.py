"""A scenario, or a bare body, on the real-time clock, for calls that come from outside."""

from maxim.body.compiler import compile_body
from maxim.draws import Draws
from maxim.files.document import Document
from maxim.loop.pacing import Pacer
from maxim.rigs.realtime import RealTime
from maxim.scenarios.scenario import Scenario, assemble_scenario, load_scenario_body
from maxim.scenarios.schema import ScenarioSpec, ScriptedSpec
from maxim.scenarios.simulation import Simulation


class StagedSession(RealTime):
    """One world, which carries on past the scenario's `ticks`.

    An installed backend that is no simulator may be a robot, so it moves only with `activate`.
    """

    def __init__(self, scenario: Scenario, *, activate: bool = False) -> None:
        spec = scenario.spec
        simulation = Simulation(scenario, Draws(spec.seed))
        self.backend_name = spec.backend
        self.hardware = simulation.hardware
        super().__init__(
            scenario,
            simulation.engine,
            Pacer(spec.dt),
            activated=activate or not self.hardware,
            watchdog=max(0.5, 5 * spec.dt) if self.hardware else None,
        )


def without_agent(document: Document, allow_code: bool) -> Scenario:
    spec = document.parse(ScenarioSpec)
    spec = spec.model_copy(update={"agent": ScriptedSpec(kind="scripted"), "worlds": 1})
    model = load_scenario_body(spec.body, document, allow_code)
    return assemble_scenario(spec, model, document, allow_code=allow_code)


def uneventful(body: Document, allow_code: bool) -> Scenario:
    """A body on the array backend, with nothing to befall it."""
    model = compile_body(body, allow_code=allow_code)
    spec = ScenarioSpec(name=model.name, body=str(body.path), ticks=1)
    return assemble_scenario(spec, model, body)
