"""`maxim.run`: one run of a scenario, and the files that it leaves."""

import logging
import os
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from maxim.backends.viewing import Viewable
from maxim.draws import Draws
from maxim.errors import MaximError
from maxim.files.document import Document
from maxim.files.spec import Count, PositiveCount, Spec
from maxim.loop.records import Observer
from maxim.reasoning.engine import ReasoningEngine
from maxim.report.cases import run_cases
from maxim.report.destinations import Place, check_file
from maxim.report.junit import write_junit
from maxim.report.log_file import VIDEO_NAME
from maxim.report.recording import SMALL_BATCH, choose_worlds, fresh_folder, record
from maxim.scenarios.result import RunResult
from maxim.scenarios.scenario import Scenario, ScenarioSource, check_worlds, load_scenario
from maxim.scenarios.simulation import Simulation

if TYPE_CHECKING:
    from maxim.rigs.realtime import RealTime

log = logging.getLogger(__name__)


class _Overrides(Spec):
    backend: str | None = None
    seed: Count | None = None
    worlds: PositiveCount | None = None
    first_world: Count = 0


def run(
    scenario: ScenarioSource,
    *,
    backend: str | None = None,
    seed: int | None = None,
    worlds: int | None = None,
    first_world: int = 0,
    agent: Callable[[int], Any] | None = None,
    out: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    log_worlds: Sequence[int] | None = None,
    video: bool = False,
    gui: bool = False,
    junit: Place = None,
    memory: Place = None,
    replaced: Sequence[str] = (),
    config: Place = None,
    replay: Place = None,
    engine: ReasoningEngine | None = None,
    allow_code: bool = False,
) -> RunResult:
    """Run a scenario: a library name, a path or a mapping.

    `backend`, `seed`, `worlds` and `agent` (a factory that is given the seed) replace the file's.
    `first_world` numbers the batch, so that one world of a large run can be run again alone.
    `out` is a folder for `events.jsonl` and `report.html`, which cover `log_worlds`.
    `video` films the first of those into `out`, by default a new folder under `runs/`, and `gui`
    shows it in a window, in real time. `junit` is a file for the expectations as JUnit XML.
    `memory` is a store that a run of one world starts from and adds to. It is told that the
    `replaced` parts are new.
    An `llm` agent asks the model of `config` or your own `engine`, or replays `replay`.
    """
    loaded = load_scenario(
        scenario, allow_code=allow_code, agent=agent, config=config, replay=replay, engine=engine
    )
    simulation = prepare(loaded, backend=backend, seed=seed, worlds=worlds, first_world=first_world)
    return execute(
        simulation,
        out=out,
        overwrite=overwrite,
        log_worlds=log_worlds,
        video=video,
        gui=gui,
        junit=junit,
        memory=memory,
        replaced=replaced,
    )


def prepare(scenario: Scenario, **overrides: Any) -> Simulation:
    chosen = Document.of(overrides).parse(_Overrides)
    for warning in scenario.warnings:
        log.warning("%s", warning)
    worlds = chosen.worlds or scenario.spec.worlds
    check_worlds(scenario.spec, scenario.model, worlds)
    seed = scenario.spec.seed if chosen.seed is None else chosen.seed
    simulation = Simulation(scenario, Draws(seed, worlds, chosen.first_world), chosen.backend)
    simulation.check_requests()
    return simulation


def execute(
    simulation: Simulation,
    *,
    out: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    log_worlds: Sequence[int] | None = None,
    video: bool = False,
    gui: bool = False,
    junit: Place = None,
    memory: Place = None,
    replaced: Sequence[str] = (),
    observers: Iterable[Observer] = (),
) -> RunResult:
    check_file("--junit", junit, spare=[simulation.scenario.document.path], out=out)
    remember(simulation, memory, replaced, out, spare=[junit])
    started = time.monotonic()
    watchers, film = list(observers), None
    if simulation.draws.worlds <= SMALL_BATCH:
        simulation.guards.follow(range(simulation.draws.worlds))
    with ExitStack() as stack:
        if video or gui:
            # Imported here because Matplotlib and Pillow take longer to load than most runs take.
            from maxim.report.watching import Film, Screen

            backend = _viewable(simulation, "--video" if video else "--gui")
            world = _watched_world(simulation.draws, log_worlds)
            if gui:
                window = stack.enter_context(closing(backend.window(world)))
                watchers.append(Screen(window, world, simulation.scenario.spec.dt))
            if video:
                film = Film(stack.enter_context(closing(backend.camera(world))), simulation, world)
                watchers.append(film)
        if out is None and video:
            out = folder = fresh_folder(simulation.scenario.name)
            stack.push(lambda kind, *_: log.warning("what ran is in %s", folder) if kind else None)
        if out is None:
            result = simulation.run(watchers)
        else:
            with record(simulation, Path(out), overwrite=overwrite, worlds=log_worlds) as recorder:
                try:
                    result = replace(simulation.run([recorder, *watchers]), out=os.fspath(out))
                    recorder.finish(result)
                finally:
                    if film:
                        film.save(Path(out, VIDEO_NAME))
    if junit is not None:
        write_junit(Path(junit), result.scenario, run_cases(result), time.monotonic() - started)
    return result


def remember(
    run: "Simulation | RealTime",
    memory: Place,
    replaced: Sequence[str],
    out: Place,
    spare: Iterable[Place] = (),
) -> None:
    """Give a run its memory store, if it has one. `spare` are the run's other files."""
    if memory is not None:
        check_file("--memory", memory, spare=spare, out=out)
        run.remember(memory, [replaced] if isinstance(replaced, str) else replaced)
    elif replaced:
        raise MaximError("--replaced needs --memory FILE: without it, every part starts as new.")


def _viewable(simulation: Simulation, option: str) -> Viewable:
    if not isinstance(backend := simulation.engine.backend, Viewable):
        raise MaximError(
            f"{option}: the {simulation.backend_name} backend has nothing to look at. "
            f"Leave {option} out, or run a body with physics on the bullet backend."
        )
    return backend


def _watched_world(draws: Draws, log_worlds: Sequence[int] | None) -> int:
    """The place in the batch of the first world that was asked for."""
    choose_worlds(draws, log_worlds)
    asked = [] if log_worlds is None else list(log_worlds)
    return int(asked[0]) - draws.first_world if asked else 0
