"""What the log of a rig adds, and what it leaves out."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime

import numpy as np

from maxim.loop.engine import Engine
from maxim.loop.records import Step
from maxim.report.lines import WorldLines
from maxim.report.log_file import Line, plain
from maxim.rigs.session import Session

_SAMPLE_SECONDS = 0.5
_SAMPLE_SECONDS_AT_CALLS = 0.1
_NUMBER = re.compile(r"-?\d[\d.,]*(e[-+]?\d+)?")


def rig_header(session: Session) -> Line:
    return {
        "started": datetime.now().astimezone().isoformat(timespec="seconds"),
        "activated": session.activated,
        "devices": [plain(device.label) for device in session.backend.devices],
    }


class Alarms:
    """Stops and latched faults, as they come and go."""

    def __init__(self, engine: Engine, world: int) -> None:
        self._engine = engine
        self._world = world
        self._trips = 0
        self._stopped = False
        self._faults: Mapping[str, str] = {}

    def lines(self, tick: int) -> Iterator[Line]:
        latch, faults = self._engine.latch, self._engine.reading.faults
        if not (latch.reasons or faults or self._faults):
            return
        place = {"tick": tick, "world": self._world}
        new = latch.reasons[self._trips :]
        self._trips += len(new)
        for reason in dict.fromkeys(new):
            self._stopped = True
            yield {"event": "STOP", **place, "reason": plain(reason)}
        if self._stopped and not latch.reason:
            self._stopped = False
            yield {"event": "STOP_CLEARED", **place}
        for part in sorted({*faults, *self._faults}):
            if part not in faults:
                yield {"event": "FAULT_CLEARED", **place, "part": part}
            elif faults[part] != self._faults.get(part):
                yield {"event": "FAULT", **place, "part": part, "reason": plain(faults[part])}
        self._faults = dict(faults)


class Causes:
    """What the devices say of readings that are unknown or bad, each time that it is news."""

    def __init__(self, engine: Engine, world: int) -> None:
        self._engine = engine
        self._world = world
        self._causes: Mapping[str, str] = {}

    def lines(self, tick: int) -> Iterator[Line]:
        before, self._causes = self._causes, dict(self._engine.reading.causes)
        news: dict[str, list[str]] = {}
        for path, cause in self._causes.items():
            known = before.get(path, "")
            # A cause may quote a reading, which is another at every tick.
            if cause != known and _NUMBER.sub("", cause) != _NUMBER.sub("", known):
                news.setdefault(cause, []).append(path)
        place = {"tick": tick, "world": self._world}
        for cause, paths in news.items():
            yield {"event": "CAUSE", **place, "vitals": paths, "reason": plain(cause)}


class Sampler:
    """Noisy readings change at every tick, so they are logged twice a second.

    They are also logged at calls, events and changes of band, and when one is lost or found.
    """

    def __init__(self) -> None:
        self.time = 0.0  # of the latest tick, since the first
        self._start: float | None = None
        self._sampled_at = -math.inf
        self._standing = b""
        self._worst_pain: Line | None = None

    def lines(self, step: Step, world: WorldLines) -> Iterable[Line]:
        now, sensed, table = step.percepts.time, step.sensed, step.percepts.table
        self._start = now if self._start is None else self._start
        self.time = round(now - self._start, 4)
        arrays = sensed.bands, np.isnan(sensed.readings), step.percepts.offered
        standing = b"".join(array.tobytes() for array in arrays)
        called = step.calls.tools[0] != table.wait
        due = now - self._sampled_at >= (_SAMPLE_SECONDS_AT_CALLS if called else _SAMPLE_SECONDS)
        if sampled := due or bool(step.happenings) or standing != self._standing:
            self._sampled_at, self._standing = now, standing
        lines = list(self._thinned(world.of(step, sampled), sampled, table.names[table.wait]))
        # So that the log of a steady rig that is killed still tells how long it ran.
        if due and all(line["event"] == "WIRE_3_FILTER" for line in lines):
            lines.insert(0, world.unchanged(step.tick))
        return lines

    def _thinned(self, lines: Iterator[Line], sampled: bool, wait: str) -> Iterator[Line]:
        for line in lines:
            if line["event"] == "PAIN":
                self._worst_pain = max(line, self._worst_pain or line, key=_intensity)
            elif sampled or (line.get("tool"), line.get("outcome")) != (wait, "done"):
                yield line
        if sampled and self._worst_pain:
            yield self._worst_pain
            self._worst_pain = None


def _intensity(pain: Line) -> float:
    return float(max(pain["total"] or 0, sum(level or 0 for level in pain["relief"].values())))
