"""Recording a run into a folder: the log as it goes, and the report at its end."""

import itertools
import logging
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import asdict
from numbers import Integral
from pathlib import Path
from typing import Any

from maxim.backends.replay.recording import READINGS_NAME
from maxim.backends.viewing import WindowClosedError
from maxim.draws import Draws
from maxim.errors import MaximError
from maxim.loop.records import Observer, Step
from maxim.report import write_report
from maxim.report.destinations import Earlier, check_folder, clear_folder
from maxim.report.lines import WorldLines, header_line
from maxim.report.log_file import LOG_NAME, Line, LogFile, cannot_write, plain
from maxim.report.model_calls import check_model, record_calls
from maxim.report.readings import ReadingsRecorder
from maxim.report.real_time import Alarms, Causes, Sampler, rig_header
from maxim.report.replay_scenario import SCENARIO_NAME
from maxim.rigs.realtime import RealTime
from maxim.rigs.session import Session
from maxim.scenarios.result import RunResult
from maxim.scenarios.simulation import Simulation

log = logging.getLogger(__name__)

SMALL_BATCH = 8
_LOGGED_OF_LARGE_BATCH = 4


class Recorder:
    """An observer that writes each tick to the log before the next begins."""

    def __init__(
        self,
        file: LogFile,
        worlds: Sequence[int],
        run: Simulation | RealTime,
        readings: Observer | None,
        began: Callable[[], None],
    ) -> None:
        self._began = began
        self._readings = readings
        first = run.draws.first_world
        self._file = file
        self._worlds = [WorldLines(world - first, world) for world in worlds]
        self._guards = run.guards
        self._places = {world: world - first for world in worlds}
        run.guards.follow(self._places.values(), logged=True)
        self._alarms = Alarms(run.engine, first)
        self._causes = Causes(run.engine, first)
        self._session = run if isinstance(run, Session) else None
        self._sampler = Sampler()
        self._tick: int | None = None
        self._over = False

    def observe(self, step: Step) -> None:
        if self._tick is None and not (self._session and self._session.backend.is_absent):
            self._began()
        if self._readings:
            self._readings.observe(step)
        if self._session:
            lines = self._sampler.lines(step, self._worlds[0])
            lines = itertools.chain(self._causes.lines(step.tick), lines)
        else:
            lines = (line for world in self._worlds for line in world.of(step))
        self._write(itertools.chain(self._alarms.lines(step.tick), lines, self._guarded(step.tick)))
        self._tick = step.tick

    def _guarded(self, tick: int) -> Iterator[Line]:
        for world, place in self._places.items():
            for news in self._guards.news(place):
                yield {"event": news["event"], "tick": tick, "world": world, **plain(news)}

    def _write(self, lines: Iterable[Line]) -> None:
        if self._session:
            lines = (line | {"time": self._sampler.time} for line in lines)
        self._file.write(lines)

    def finish(self, result: RunResult) -> None:
        summary = result.to_dict()
        del summary["out"]
        self._end("finished", result=summary)

    def abandon(self, error: BaseException) -> None:
        if isinstance(error, KeyboardInterrupt | WindowClosedError):
            self._end("interrupted")
        else:
            kind = "" if isinstance(error, MaximError) else f"{type(error).__name__}: "
            self._end("error", message=plain(f"{kind}{error}"))

    def _end(self, status: str, **fields: Any) -> None:
        if not self._over:
            line = {"event": "RUN_END", "tick": self._tick, "world": None, "status": status}
            if session := self._session:
                fields |= {"stopped": plain(session.engine.latch.reason) or None}
                fields |= {"notes": plain(session.notes)}
            tick = self._tick or 0
            self._write([*self._alarms.lines(tick), *self._guarded(tick), line | fields])
            self._over = True


@contextmanager
def record(
    simulation: Simulation | RealTime,
    out: Path,
    *,
    overwrite: bool = False,
    worlds: Sequence[int] | None = None,
) -> Iterator[Recorder]:
    """Log `worlds` (absolute numbers) into `out`, and write the report however the run ends.

    A rig's readings are recorded too, with a scenario that replays them.
    """
    logged = choose_worlds(simulation.draws, worlds)
    header = header_line(simulation, logged)
    if isinstance(simulation, Session):
        header |= rig_header(simulation)
    if simulation.memory:
        header["memory"] = asdict(simulation.memory.use)
    sensing = isinstance(simulation, Session) and not simulation.moving
    llm = None if sensing else simulation.scenario.llm
    check_model(llm, out)
    check_folder(out, overwrite)
    with ExitStack() as files:
        began: Callable[[], None] = lambda: None  # noqa: E731
        if isinstance(simulation, Session):  # an unplugged device must not cost a recording
            earlier = Earlier(out, also=(READINGS_NAME, SCENARIO_NAME))
            files.callback(earlier.restore)
            began = earlier.discard
        clear_folder(out)
        file = files.enter_context(closing(LogFile(out / LOG_NAME)))
        file.write([header])
        files.enter_context(record_calls(llm, out))
        readings = None
        if isinstance(simulation, Session):
            readings = files.enter_context(closing(ReadingsRecorder(simulation, out)))
        recorder = Recorder(file, logged, simulation, readings, began)
        try:
            yield recorder
        except BaseException as error:
            # What stopped the run matters more than any trouble in recording it.
            with suppress(MaximError):
                recorder.abandon(error)
            try:
                write_report(out)
            except Exception as trouble:
                log.warning("no report was written: %s", trouble)
            raise
    write_report(out)


def choose_worlds(draws: Draws, asked: Sequence[int] | None) -> list[int]:
    batch = range(draws.first_world, draws.first_world + draws.worlds)
    if asked is None:
        return list(batch if len(batch) <= SMALL_BATCH else batch[:_LOGGED_OF_LARGE_BATCH])
    try:
        worlds: list[object] = list(asked)
    except TypeError:
        raise MaximError(f"the worlds to log are a list of numbers, not {asked!r}.") from None
    chosen = set()
    for world in worlds:
        if isinstance(world, bool) or not isinstance(world, Integral) or int(world) not in batch:
            has = f"worlds {batch[0]} to {batch[-1]}" if batch[1:] else f"only world {batch[0]}"
            raise MaximError(f"cannot log world {world!r}: this run has {has}.")
        chosen.add(int(world))
    return sorted(chosen)


def fresh_folder(scenario: str) -> Path:
    """Make `runs/NAME-1`, or the first after it that does not exist."""
    name = re.sub(r"[^A-Za-z0-9_-]+", "_", scenario)[:60].strip("_-") or "run"
    folders = (Path("runs", f"{name}-{number}") for number in itertools.count(1))
    try:
        Path("runs").mkdir(exist_ok=True)
        while True:
            with suppress(FileExistsError):
                (folder := next(folders)).mkdir()
                return folder
    except OSError as error:
        raise cannot_write(Path("runs"), error) from error
