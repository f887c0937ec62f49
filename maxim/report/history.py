"""One world's lines, folded into what fits a page."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from maxim.arrays import Floats
from maxim.outcomes import OUTCOMES
from maxim.report.guarding import GuardNotes, staleness_of
from maxim.report.log_file import Line

MOST_COLUMNS = 1000
MOST_EVENTS = 100
MOST_OFFERS = 40
MOST_SETBACKS = 30

# Worst first, since a column of several ticks shows the lowest.
STANDINGS = ("hidden", "stopped", "barely", "weakened", "strained", "offered")
_RENAMED = {"disabled": "hidden", "withheld": "hidden", "healthy": "offered"}


def standing_of(status: str) -> str:
    return _RENAMED.get(status, status)


class TimeAxis:
    """Ticks in at most MOST_COLUMNS columns of equal width."""

    def __init__(self, ticks: int) -> None:
        self.ticks = ticks
        self.width = max(1, math.ceil(ticks / MOST_COLUMNS))
        self.columns = math.ceil(ticks / self.width)

    def edges(self) -> Floats:
        return np.minimum(np.arange(self.columns + 1.0) * self.width, self.ticks)


class Series:
    """A value that holds until it changes. Only the columns in which it changed take memory."""

    def __init__(self, axis: TimeAxis) -> None:
        self._axis = axis
        self._columns: dict[int, tuple[float, float, float]] = {}  # lowest, highest, last
        self.last = math.nan
        self.lowest, self.highest = math.inf, -math.inf

    def set(self, tick: int, value: float) -> None:
        column, into = divmod(tick, self._axis.width)
        held = self.last if into and self._columns else value
        low, high, _ = self._columns.get(column, (held, held, held))
        if math.isnan(low):  # an unknown reading gives way to a known one in the same column
            low = high = value
        self._columns[column] = min(low, value), max(high, value), value
        self.highest = max(self.highest, value)
        self.last, self.lowest = value, min(self.lowest, value)

    def spread(self) -> tuple[Floats, Floats]:
        """The lowest and the highest value in each column; NaN before the first."""
        lows, highs, held = [], [], math.nan
        for column in range(self._axis.columns):
            low, high, held = self._columns.get(column, (held, held, held))
            lows.append(low)
            highs.append(high)
        return np.array(lows), np.array(highs)


class Change(NamedTuple):
    tool: str
    standing: str
    description: str | None  # None while hidden


class Setback(NamedTuple):
    """A call that was not done."""

    tick: int
    tool: str
    outcome: str
    message: str


class Alarm(NamedTuple):
    """A stop or a latched fault, or its clearing."""

    tick: int
    time: float | None
    title: str
    cause: str


class History:
    def __init__(
        self, axis: TimeAxis, vitals: Mapping[str, Sequence[str]], plotted: Collection[str] = ()
    ) -> None:
        self._plotted = plotted
        self._axis = axis
        self._vitals = vitals
        self._part_of = {vital: part for part, paths in vitals.items() for vital in paths}
        self._stale: set[str] = set()
        self.integrity = self._series()
        self.actual = self._series()
        self.readings = self._series()  # of the signals to be plotted; NaN while unknown
        self.signals: set[str] = set()
        self.known = self._series()  # by part: 0 while any of its vitals is unknown, else 1
        self.standing = self._series()  # by tool: a position in STANDINGS
        # By tool, then by outcome and column: the most ticks that such a call took.
        self.calls: defaultdict[str, dict[tuple[str, int], int]] = defaultdict(dict)
        self.totals: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self.running: dict[int, str] = {}  # by the tick of the call: those that never ended
        # Pain and relief, if any was felt, by column: the most in any of its ticks.
        self.feelings: dict[str, dict[int, float]] = {}
        self.events: list[tuple[int, dict[str, Any]]] = []
        self.offers: list[tuple[int, list[Change]]] = []
        self.setbacks: list[Setback] = []
        self.alarms: list[Alarm] = []
        self.causes: list[Alarm] = []  # apart, so that a flickering sensor crowds out no stop
        self.cause_count = 0
        self.guards = GuardNotes()
        self.minded = self._series()  # "freshness": a position in STALENESS; "panic": the score
        self.paralysed: set[int] = set()  # columns
        self.event_count = self.offer_count = self.setback_count = self.alarm_count = 0

    def _series(self) -> defaultdict[str, Series]:
        return defaultdict(lambda: Series(self._axis))

    def take(self, line: Line) -> None:
        """Lines of an unknown kind are passed over, so that a log may gain new ones."""
        match line["event"]:
            case "TOOL_CALL":
                self._call(int(line["tick"]), line)
            case "STATE":
                self._state(int(line["tick"]), line)
            case "OFFER":
                self._offer(int(line["tick"]), line)
            case "PAIN":
                self._pain(int(line["tick"]) // self._axis.width, line)
            case "CALL_STARTED":
                self.running[int(line["tick"])] = str(line["tool"])
            case "STOP" | "STOP_CLEARED" | "FAULT" | "FAULT_CLEARED":
                self._alarm(line)
            case "CAUSE":
                self._cause(line)
            case "FRESHNESS" | "PANIC" | "PARALYSIS" | "ADVICE":
                self._guard(int(line["tick"]), line)
            case "SCENARIO_EVENT":
                self.event_count += 1
                if self.event_count <= MOST_EVENTS:
                    details = {k: v for k, v in line.items() if k not in ("event", "tick", "world")}
                    self.events.append((int(line["tick"]), details))

    def _guard(self, tick: int, line: Line) -> None:
        self.guards.take(tick, line)
        if line["event"] == "FRESHNESS":
            self.minded["freshness"].set(tick, staleness_of(line))
        elif line["event"] == "PANIC":
            self.minded["panic"].set(tick, min(max(0.0, float(line["score"])), 100.0))
        elif line["event"] == "PARALYSIS":
            self.paralysed.add(tick // self._axis.width)

    def _alarm(self, line: Line) -> None:
        self.alarm_count += 1
        if self.alarm_count <= MOST_EVENTS:
            title = line["event"].lower().replace("_", " ")
            title += f": {line['part']}" if "part" in line else ""
            time = float(line["time"]) if "time" in line else None
            self.alarms.append(Alarm(int(line["tick"]), time, title, str(line.get("reason", ""))))

    def _cause(self, line: Line) -> None:
        self.cause_count += 1
        if self.cause_count <= MOST_EVENTS:
            vitals, reason = ", ".join(line["vitals"]), str(line["reason"])
            self.causes.append(Alarm(int(line["tick"]), float(line["time"]), vitals, reason))

    def _call(self, tick: int, line: Line) -> None:
        tool = line["tool"] if line["tool"] in self.standing else "(unknown)"
        outcome = OUTCOMES[OUTCOMES.index(line["outcome"])]
        key, calls = (outcome, tick // self._axis.width), self.calls[tool]
        calls[key] = max(calls.get(key, 0), int(line["ended"]) - tick)
        self.totals[tool][outcome] += 1
        self.running.pop(tick, None)
        if outcome != "done":
            self.setback_count += 1
            if self.setback_count <= MOST_SETBACKS:
                message = str(line.get("message") or line.get("reason", ""))
                self.setbacks.append(Setback(tick, str(line["tool"]), outcome, message))

    def _pain(self, column: int, line: Line) -> None:
        for name, level in (("pain", line["total"]), ("relief", sum(line["relief"].values()))):
            if 0 < level < math.inf:
                felt = self.feelings.setdefault(name, {})
                felt[column] = max(felt.get(column, 0.0), level)

    def _state(self, tick: int, line: Line) -> None:
        for path, part in line["parts"].items():
            self.integrity[path].set(tick, float(part["integrity"]))
            self.actual[path].set(tick, float(part.get("actual", part["integrity"])))
        for path, vital in line["vitals"].items():
            self.signals.add(path)
            if path in self._plotted:
                self.readings[path].set(tick, math.nan if vital["stale"] else float(vital["value"]))
        flipped = {
            path
            for path, vital in line["vitals"].items()
            if path in self._part_of and vital["stale"] != (path in self._stale)
        }
        self._stale ^= flipped
        for path in {self._part_of[vital] for vital in flipped}:
            if path not in self.known:
                self.known[path].set(0, 1)
            self.known[path].set(tick, self._stale.isdisjoint(self._vitals[path]))

    def _offer(self, tick: int, line: Line) -> None:
        changes = []
        for name, tool in line["changed"].items():
            standing = standing_of(tool["status"])
            self.standing[name].set(tick, STANDINGS.index(standing))
            shown = tool["description"]
            changes.append(Change(name, standing, None if shown is None else str(shown)))
        self.offer_count += 1
        if self.offer_count <= MOST_OFFERS:
            self.offers.append((tick, changes))
