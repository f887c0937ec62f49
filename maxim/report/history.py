"""One world's lines of the log, reduced to what fits a page."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from maxim.arrays import Floats
from maxim.outcomes import OUTCOMES
from maxim.recording.log_file import Line

MAX_COLUMNS = 1000
MAX_EVENTS = 100
MAX_OFFERS = 40
MAX_UNSUCCESSFUL = 30

# Worst first, since a column of several ticks shows the lowest.
SHOWN_STATUSES = ("hidden", "stopped", "barely", "weakened", "strained", "offered")
_RENAMED = {"disabled": "hidden", "withheld": "hidden", "healthy": "offered"}

MAX_GUARD_NOTES = 40
MAX_ADVICE_TEXTS = 4
STALENESS = ("fresh", "degraded", "stale, depth 1", "stale, depth 2", "stale, depth 3")


def shown_status(status: str) -> str:
    """Which of `SHOWN_STATUSES` a tool has, from its status in the log."""
    return _RENAMED.get(status, status)


class TimeAxis:
    """A run's ticks, in at most `MAX_COLUMNS` columns of `width` ticks each."""

    def __init__(self, ticks: int) -> None:
        self.ticks = ticks
        self.width = max(1, math.ceil(ticks / MAX_COLUMNS))
        self.columns = math.ceil(ticks / self.width)

    def edges(self) -> Floats:
        """The first tick of each column, and then the run's end. Shape (columns + 1,)."""
        return np.minimum(np.arange(self.columns + 1.0) * self.width, self.ticks)


class BinnedSeries:
    """A value that holds until it changes. Only the columns in which it changed add memory."""

    def __init__(self, axis: TimeAxis) -> None:
        self._axis = axis
        self._columns: dict[int, tuple[float, float, float]] = {}  # lowest, highest, last
        self.last = math.nan
        self.lowest, self.highest = math.inf, -math.inf

    def set(self, tick: int, value: float) -> None:
        """Change the value from this tick on. Ticks must come in order. NaN means unknown."""
        column, into = divmod(tick, self._axis.width)
        held = self.last if into and self._columns else value
        low, high, _ = self._columns.get(column, (held, held, held))
        if math.isnan(low):  # an unknown reading gives way to a known one in the same column
            low = high = value
        self._columns[column] = min(low, value), max(high, value), value
        self.highest = max(self.highest, value)
        self.last, self.lowest = value, min(self.lowest, value)

    def extremes(self) -> tuple[Floats, Floats]:
        """The lowest and highest value in each column, NaN before the first. Shape (columns,)."""
        lows, highs, held = [], [], math.nan
        for column in range(self._axis.columns):
            low, high, held = self._columns.get(column, (held, held, held))
            lows.append(low)
            highs.append(high)
        return np.array(lows), np.array(highs)


class OfferChange(NamedTuple):
    """What a tool has become, in one change of the tools on offer."""

    tool: str
    status: str
    description: str | None  # None while hidden


class UnsuccessfulCall(NamedTuple):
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


class GuardNote(NamedTuple):
    """A row of the page's table of guards."""

    tick: int
    guard: str
    what: str
    why: str


def staleness_of(line: Line) -> int:
    """A FRESHNESS line's place in `STALENESS`."""
    depth = int(line["depth"])
    return STALENESS.index(f"stale, depth {depth}" if depth else line["freshness"])


class GuardNotes:
    """Changes of freshness and of level, and the start of each paralysis."""

    def __init__(self) -> None:
        self.notes: list[GuardNote] = []
        self.count = 0
        self.advice: dict[str, int] = {}  # the first few texts, with the tick each was first given
        self._staleness = self._level = self._reads = 0
        self._noted_at = -1

    def add(self, tick: int, line: Line) -> None:
        match line["event"]:
            case "FRESHNESS":
                self._freshness(tick, line)
            case "PANIC":
                self._panic(tick, line)
            case "PARALYSIS":
                self._paralysis(tick, line)
            case "ADVICE":
                if self._noted_at == tick and len(self.advice) < MAX_ADVICE_TEXTS:
                    self.advice.setdefault(str(line["text"]), tick)

    def _freshness(self, tick: int, line: Line) -> None:
        staleness = staleness_of(line)
        if staleness == self._staleness:
            return
        self._staleness = staleness
        why = (
            f"load {int(line['load'])}, density {float(line['density']):.2f}, "
            f"{float(line['age']):,.0f} s without an orient"
        )
        self._note(tick, "freshness", STALENESS[staleness], why if staleness else "orient")

    def _panic(self, tick: int, line: Line) -> None:
        level = int(line["level"])
        if level == self._level:
            return
        self._level = level
        causes = [f"{each['name']} {each['delta']:+g}" for each in line["triggers"]]
        why = f"score {float(line['score']):.0f}: {', '.join(causes) or 'no new signal'}"
        self._note(tick, "panic", f"level {level}", why.replace("_", " "))

    def _paralysis(self, tick: int, line: Line) -> None:
        reads = int(line["reads"])
        continues = self._reads and reads == self._reads + 1
        self._reads = reads
        if not continues:
            calls = ", ".join(dict.fromkeys(map(str, line["calls"])))
            self._note(tick, "paralysis", f"{reads} reads in a row", calls)

    def _note(self, tick: int, guard: str, what: str, why: str) -> None:
        self.count += 1
        self._noted_at = tick
        if self.count <= MAX_GUARD_NOTES:
            self.notes.append(GuardNote(tick, guard, what, why))


class History:
    """What happened in one world. Its size does not grow with the length of the run.

    Each list keeps only its first entries, and has a count of them all.

    Args:
        vitals: The paths of each part's vitals, by the part's.
        plotted: The paths of the signals whose readings are kept.
    """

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
        self.status = self._series()  # by tool: a position in SHOWN_STATUSES
        # By tool, then by outcome and column: the most ticks that such a call took.
        self.calls: defaultdict[str, dict[tuple[str, int], int]] = defaultdict(dict)
        self.totals: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self.running: dict[int, str] = {}  # by the tick of the call: those that never ended
        # Pain and relief, if any was felt, by column: the most in any of its ticks.
        self.pain: dict[str, dict[int, float]] = {}
        self.events: list[tuple[int, dict[str, Any]]] = []
        self.offers: list[tuple[int, list[OfferChange]]] = []
        self.unsuccessful: list[UnsuccessfulCall] = []
        self.alarms: list[Alarm] = []
        self.causes: list[Alarm] = []  # apart, so that a flickering sensor crowds out no stop
        self.cause_count = 0
        self.guards = GuardNotes()
        self.guard_levels = self._series()  # the panic score, and a place in STALENESS
        self.paralysed: set[int] = set()  # columns
        self.event_count = self.offer_count = self.unsuccessful_count = self.alarm_count = 0

    def _series(self) -> defaultdict[str, BinnedSeries]:
        return defaultdict(lambda: BinnedSeries(self._axis))

    def add(self, line: Line) -> None:
        """Take in a line. An unknown kind is passed over, so that a log may gain new ones."""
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
                if self.event_count <= MAX_EVENTS:
                    details = {k: v for k, v in line.items() if k not in ("event", "tick", "world")}
                    self.events.append((int(line["tick"]), details))

    def _guard(self, tick: int, line: Line) -> None:
        self.guards.add(tick, line)
        if line["event"] == "FRESHNESS":
            self.guard_levels["freshness"].set(tick, staleness_of(line))
        elif line["event"] == "PANIC":
            self.guard_levels["panic"].set(tick, min(max(0.0, float(line["score"])), 100.0))
        elif line["event"] == "PARALYSIS":
            self.paralysed.add(tick // self._axis.width)

    def _alarm(self, line: Line) -> None:
        self.alarm_count += 1
        if self.alarm_count <= MAX_EVENTS:
            title = line["event"].lower().replace("_", " ")
            title += f": {line['part']}" if "part" in line else ""
            time = float(line["time"]) if "time" in line else None
            self.alarms.append(Alarm(int(line["tick"]), time, title, str(line.get("reason", ""))))

    def _cause(self, line: Line) -> None:
        self.cause_count += 1
        if self.cause_count <= MAX_EVENTS:
            vitals, reason = ", ".join(line["vitals"]), str(line["reason"])
            self.causes.append(Alarm(int(line["tick"]), float(line["time"]), vitals, reason))

    def _call(self, tick: int, line: Line) -> None:
        tool = line["tool"] if line["tool"] in self.status else "(unknown)"
        outcome = OUTCOMES[OUTCOMES.index(line["outcome"])]
        key = (outcome, tick // self._axis.width)
        calls = self.calls[tool]
        calls[key] = max(calls.get(key, 0), int(line["ended"]) - tick)
        self.totals[tool][outcome] += 1
        self.running.pop(tick, None)
        if outcome != "done":
            self.unsuccessful_count += 1
            if self.unsuccessful_count <= MAX_UNSUCCESSFUL:
                message = str(line.get("message") or line.get("reason", ""))
                self.unsuccessful.append(
                    UnsuccessfulCall(tick, str(line["tool"]), outcome, message)
                )

    def _pain(self, column: int, line: Line) -> None:
        for name, level in (("pain", line["total"]), ("relief", sum(line["relief"].values()))):
            if 0 < level < math.inf:
                felt = self.pain.setdefault(name, {})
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
            status = shown_status(tool["status"])
            self.status[name].set(tick, SHOWN_STATUSES.index(status))
            shown = tool["description"]
            changes.append(OfferChange(name, status, None if shown is None else str(shown)))
        self.offer_count += 1
        if self.offer_count <= MAX_OFFERS:
            self.offers.append((tick, changes))
