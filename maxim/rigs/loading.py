"""A rig file, loaded and checked against its body, with any scenario that is laid over it."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

from maxim.backends.device import Device
from maxim.backends.rig import with_margin
from maxim.body.model import Affordance, BodyModel
from maxim.errors import MaximError
from maxim.files.document import Document, read_source
from maxim.rigs.schema import RigSpec
from maxim.scenarios.event_schema import Damage, Repair, SensorFault, Set
from maxim.scenarios.retiming import retimed
from maxim.scenarios.scenario import Scenario, assemble_scenario, load_scenario_body
from maxim.scenarios.schema import ScenarioSpec, ScriptedSpec

RigSource: TypeAlias = str | os.PathLike[str] | Mapping[str, Any]
ENDLESS = 2**53  # the `ticks` of a run that only its operator ends


@dataclass(frozen=True)
class LoadedRig:
    spec: RigSpec
    document: Document
    scenario: Scenario  # the body, agent, events and expectations, in the rig's ticks
    has_agent: bool
    reflexes: tuple[Affordance, ...]

    @property
    def watchdog(self) -> float:
        return self.spec.watchdog or max(0.5, 5 / self.spec.rate)

    @property
    def endless(self) -> bool:
        return self.scenario.spec.ticks == ENDLESS

    def make_devices(self) -> list[Device]:
        return [
            device.make(self.document, ("devices", position))
            for position, device in enumerate(self.spec.devices)
        ]


def read_rig(source: RigSource) -> Document:
    return read_source(source, "hardware/rigs")


def parse_rig(document: Document) -> RigSpec:
    if "devices" not in document.data and ("ticks" in document.data or "entity" in document.data):
        raise document.error((), 'this is not a rig: it has no "devices".')
    spec = document.parse(RigSpec)
    if spec.watchdog and spec.watchdog < 2 / spec.rate:
        raise document.error(("watchdog",), f"must be at least two ticks, {2 / spec.rate:g} s.")
    return spec


def load_rig(
    source: RigSource | Document,
    *,
    overlay: Document | None = None,
    allow_code: bool = False,
    with_agent: bool = True,
) -> LoadedRig:
    """`overlay` is a scenario, whose events, expectations and length replace the rig's.

    So does its agent, if it names one: on a robot, a random agent is never the default.
    """
    document = source if isinstance(source, Document) else read_rig(source)
    spec = parse_rig(document)
    model = load_scenario_body(spec.body, document, allow_code)
    fixed = {
        "dt": 1 / spec.rate,
        "thresholds": with_margin(spec.thresholds or model.thresholds),
        "worlds": 1,
        "backend": "array",
        "experiment": None,
    }

    def assemble(run: ScenarioSpec, written_in: Document) -> Scenario:
        run = run.model_copy(update={**fixed, "guards": run.guards or spec.guards})
        _only_lower(run, model, written_in)
        return assemble_scenario(run, model, written_in, allow_code=allow_code)

    laid = overlay.parse(ScenarioSpec) if overlay else None
    replaced = laid is not None and "agent" in laid.model_fields_set
    own = ScenarioSpec.model_construct(
        name=spec.name,
        description=spec.description,
        body=spec.body,
        ticks=ENDLESS,
        seed=spec.seed,
        agent=(spec.agent if with_agent and not replaced else None)
        or ScriptedSpec(kind="scripted"),
        events=spec.events,
    )
    scenario = assemble(own, document)
    if overlay and laid:
        assemble(laid, overlay)  # first as written, so that an error speaks of the file's ticks
        over = assemble(retimed(laid, laid.dt * spec.rate), overlay)
        scenario = over if replaced else replace(over, make_agent=scenario.make_agent)
    has_agent = replaced or (with_agent and spec.agent is not None)
    return LoadedRig(spec, document, scenario, has_agent, tuple(_reflexes(spec, model, document)))


def _only_lower(run: ScenarioSpec, model: BodyModel, document: Document) -> None:
    for position, event in enumerate(run.events):
        if isinstance(event, SensorFault) and event.fault != "dropout":
            cause = "on a rig this could hide a real fault. Only a dropout is allowed."
            raise document.error(("events", position, "fault"), cause)
        if isinstance(event, SensorFault):
            with document.at("events", position, "sensor"):
                signals = model.signals_of(model.find(event.sensor))
                if held := next((signal for signal in signals if signal.stale_health), None):
                    raise MaximError(
                        f"{held.path} has a stale_health, so on a rig a dropout could hide a real "
                        "fault. Use a damage or set event."
                    )
        if not isinstance(event, Damage | Set | Repair | SensorFault):
            cause = "a rig has no physics to do this with. Use a damage or set event."
            raise document.error(("events", position), cause)


def _reflexes(spec: RigSpec, model: BodyModel, document: Document) -> list[Affordance]:
    reflexes = []
    for position, tool in enumerate(spec.auto_recover):
        with document.at("auto_recover", position):
            reflexes.append(affordance := model.affordance(tool))
            if not affordance.recovery:
                raise MaximError(f"{tool} is not a recovery tool, so it may not run by itself.")
            if any(param.default is None for param in affordance.params.values()):
                raise MaximError(f"{tool} needs arguments. Give its parameters defaults.")
    return reflexes
