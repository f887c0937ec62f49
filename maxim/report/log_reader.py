"""The reader of `events.jsonl`, which holds one line at a time."""

import json
from collections import deque
from collections.abc import Iterable
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, TypeAdapter, ValidationError

from maxim.errors import MaximError
from maxim.files.jsonl import read_header, read_lines
from maxim.recording.log_file import FORMAT, VERSION
from maxim.report.history import History, TimeAxis
from maxim.runtime.memory.stats import MemoryUse
from maxim.runtime.result import RunResult

MAX_WORLDS = 4
# Most of a long log, and the report learns the same from OFFER lines.
_FILTER_LINE = '{"event":"WIRE_3_FILTER"'
_CAUSES: dict[type, str] = {
    json.JSONDecodeError: "it is not JSON",
    UnicodeEncodeError: "it is not UTF-8",
}
_MALFORMED = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError)


@dataclass(frozen=True)
class PartEntry:
    path: str
    vitals: list[str]


@dataclass(frozen=True)
class ToolEntry:
    name: str
    input_schema: dict[str, Any]
    route: list[str]


@dataclass(frozen=True)
class ThresholdsEntry:
    disable: float
    weaken: float
    degrade: float


@dataclass(frozen=True)
class LogHeader:
    """The first line of a log, as far as the page uses it."""

    scenario: str
    description: str
    body: str
    backend: str
    seed: int
    dt: Annotated[float, Field(gt=0, allow_inf_nan=False)]
    ticks: int | None  # None for a run of no set length
    worlds: int
    logged_worlds: list[int]
    thresholds: ThresholdsEntry
    parts: list[PartEntry]
    tools: list[ToolEntry]
    units: dict[str, str] = field(default_factory=dict)
    healthy: dict[str, list[float]] = field(default_factory=dict)
    memory: MemoryUse | None = None
    started: str = ""  # this and the rest are a rig's
    activated: bool = False
    devices: list[str] = field(default_factory=list)


@dataclass
class RunLog:
    """All of a log that the page shows. Its size does not grow with the number of ticks."""

    header: LogHeader
    axis: TimeAxis
    histories: dict[int, History]
    status: str = "cut_short"  # unless a RUN_END line says otherwise
    message: str = ""
    torn: bool = False  # the last line is incomplete
    result: RunResult | None = None
    seconds: float = 0.0  # from the first tick to the last, in a run on the real-time clock
    stopped: str = ""  # why, if it ended with the stop latch set
    notes: list[str] = field(default_factory=list)  # what the operator was told

    @property
    def dt(self) -> float:
        """Seconds a tick, as it turned out: in real time, a late tick is skipped."""
        if self.seconds and self.axis.ticks > 1:
            return float(f"{self.seconds / (self.axis.ticks - 1):.2g}")
        return self.header.dt


def read_log(path: Path) -> RunLog:
    """Read a log, even one that was cut short or is still being written.

    Only the first `MAX_WORLDS` logged worlds get a history.

    Raises:
        MaximError: If it is no log, is of a newer version, or has a damaged line.
    """
    with closing(read_lines(path)) as lines:
        first, text = next(lines, (1, ""))
        header = _header(text, f"{path}:{first}")
        # Found ahead of the main pass, so that a run that stopped early still fills the plot.
        tail = deque(lines, maxlen=3)
    axis = TimeAxis(_ticks_reached(tail, header))
    vitals = {part.path: part.vitals for part in header.parts}
    worlds = header.logged_worlds[:MAX_WORLDS]
    plotted = set(header.units)
    for paths in vitals.values():
        if len(paths) > 1:
            plotted.update(paths)
    run = RunLog(header, axis, {world: History(axis, vitals, plotted) for world in worlds})
    last = tail[-1][0] if tail else first  # a run that is under way has written more by now
    with closing(read_lines(path)) as lines:
        for number, text in lines:
            if number > last:
                break
            if number == first or (text.startswith(_FILTER_LINE) and text.endswith("}\n")):
                continue
            try:
                text.encode()  # raises if the file held bytes that are not text
                _add_line(run, json.loads(text))
            except _MALFORMED as error:
                if text.endswith("\n"):
                    cause = _CAUSES.get(type(error), "a key or value is not as Maxim wrote it")
                    raise MaximError(
                        f"{path}:{number}: this line is damaged: {cause}. Mend or delete it."
                    ) from None
                run.torn = True
    return run


def _header(text: str, place: str) -> LogHeader:
    line = read_header(text, place, FORMAT, VERSION, "a Maxim event log")
    try:
        return TypeAdapter(LogHeader).validate_python(line)
    except ValidationError as error:
        key = ".".join(map(str, error.errors()[0]["loc"]))
        raise MaximError(f'{place}: the header is damaged at "{key}".') from None


def _ticks_reached(tail: Iterable[tuple[int, str]], header: LogHeader) -> int:
    reached = 0
    for _, text in tail:
        with suppress(*_MALFORMED):
            line = json.loads(text)
            reached = max(reached, int(line.get("ended", line["tick"])) + 1)
    return reached if header.ticks is None else min(reached, header.ticks)


def _add_line(run: RunLog, line: dict[str, Any]) -> None:
    if run.header.started:
        run.seconds = max(run.seconds, float(line.get("time", 0)))
    if line["event"] == "RUN_END":
        run.stopped = str(line.get("stopped") or "")
        run.notes = [str(note) for note in line.get("notes", ())]
        run.status, run.message = str(line["status"]), str(line.get("message", ""))
        if "result" in line:
            run.result = TypeAdapter(RunResult).validate_python(line["result"])
    elif line["world"] in run.histories:
        run.histories[line["world"]].add(line)
