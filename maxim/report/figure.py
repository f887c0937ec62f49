"""The timeline: events, integrity, tools, calls, pain and vitals on one time axis, as SVG."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from maxim.report.history import STANDINGS
from maxim.report.log_reader import Run
from maxim.report.sheet import RIGHT, WIDTH, Sheet, span
from maxim.report.style import FEELING_COLOURS, INK, MUTED, OUTCOME_MARKS, STANDING_COLOURS
from maxim.report.svg import render_svg
from maxim.report.wording import STANDING_LABELS, event_title, shorten

_PART, _INTACT_PART, _TOOL, _VITAL = 1.15, 0.3, 0.27, 0.5
_GAP, _HEADING, _LANE = 0.05, 0.34, 0.22
_LANES = 3
_MARKS_A_ROW = 200  # of a binned run; more would only hide each other
_HATCH: dict[str, Any] = {"facecolor": "none", "edgecolor": MUTED, "hatch": "////", "linewidth": 0}
_ACTUAL: dict[str, Any] = {"color": "#0b63a5", "linewidth": 1.2, "linestyle": (0, (3, 1.5))}
# The height, the value at the top, and the words at the bottom and the top.
_GUARD_ROWS = {
    "freshness": (0.36, 4, "fresh", "depth 3"),
    "panic": (_VITAL, 100, "0", "100"),
    "paralysis": (0.14, 1, "", ""),
}
_GUARD_LABELS = {"freshness": "staleness", "panic": "panic score"}


def timeline_svg(
    run: Run, world: int, parts: Sequence[str], tools: Sequence[str], vitals: Sequence[str]
) -> str:
    def draw() -> Figure:
        timeline = _Timeline(run, run.histories[world], [*parts, *tools, *vitals])
        timeline.draw(parts, tools, vitals)
        return timeline.figure

    return render_svg(f"world {world}", draw)


class _Timeline(Sheet):
    def draw(self, parts: Sequence[str], tools: Sequence[str], vitals: Sequence[str]) -> None:
        pins = self._events()
        guards = [name for name, each in self._history.minded.items() if each.highest > 0]
        guards += ["paralysis"] if self._history.paralysed else []
        for title, names, row in (
            ("Integrity", parts, self._part),
            ("Tools", tools, self._tool),
            ("Pain", list(self._history.feelings), self._feeling),
            ("Vitals", vitals, self._vital),
            ("Guards", guards, self._guard),
        ):
            if names:
                self._y += _HEADING
                self._name(title, self._y - 0.15, weight="bold", size=11)
            for name in names:
                row(name)
        for tick, y in pins:
            self._axes.plot(
                [tick, tick], [y, self._y], color=MUTED, lw=0.7, ls=(0, (2, 2)), clip_on=False
            )
        self._frame()

    def _events(self) -> list[tuple[int, float]]:
        """Label the events for which there is room, and return where each one's line starts."""
        room = WIDTH - self._left - RIGHT
        taken, pins = [-math.inf] * _LANES, []
        titles = [(tick, event_title(details)) for tick, details in self._history.events]
        titles += [(alarm.tick, alarm.title) for alarm in self._history.alarms]
        for tick, whole in sorted(titles, key=lambda pair: pair[0]):
            title = shorten(whole, 36)
            at, length = room * tick / self._run.axis.ticks, span(title) * 0.064 + 0.15
            flipped = at + length > room + RIGHT
            start = at - length if flipped else at
            lane = next((lane for lane in range(_LANES) if taken[lane] <= start), None)
            if lane is None:
                pins.append((tick, _LANES * _LANE))
                continue
            taken[lane], y = start + length, (lane + 0.5) * _LANE
            self._axes.plot([tick], [y], "o", color=INK, markersize=3.5, clip_on=False)
            self._axes.annotate(
                title,
                (tick, y),
                (-5 if flipped else 5, 0),
                textcoords="offset points",
                ha="right" if flipped else "left",
                va="center",
                size=9,
                bbox={"facecolor": "white", "edgecolor": "none", "pad": 0.6},
            )
            pins.append((tick, y))
        self._y = max((y for _, y in pins), default=0.0) - 0.1
        return pins

    def _part(self, path: str) -> None:
        history, edges = self._history, self._run.header.thresholds
        # A part to which nothing happens steps back, so that the eye goes to the damage.
        lowest = min(history.integrity[path].lowest, history.actual[path].lowest)
        intact = lowest >= 1 and path not in history.known
        height, fade = (_INTACT_PART, 0.4) if intact else (_PART, 1.0)
        floor = self._y + height
        levels = [floor - height * x for x in (0, edges.disable, edges.weaken, edges.degrade, 1)]
        bands = {"hidden": 0.42, "weakened": 0.6, "strained": 0.6, "offered": 0.8}
        for (bottom, top), (band, alpha) in zip(pairwise(levels), bands.items(), strict=True):
            whole = [(0.0, self._edges[-1])]
            self._boxes(whole, top, bottom, facecolor=STANDING_COLOURS[band], alpha=alpha * fade)
        if path in history.known:
            self._boxes(self._spans(history.known[path].spread()[0] == 0), self._y, floor, **_HATCH)
            self._legend["reading unknown"] = Patch(**_HATCH)
        low, high = history.integrity[path].spread()
        if (high > low).any():
            self._shade(floor - height * low, floor - height * high)
        if not np.array_equal(actual := history.actual[path].spread()[0], low, equal_nan=True):
            self._curve(floor - height * actual, **_ACTUAL)
            self._legend["true integrity"] = Line2D([], [], **_ACTUAL)
        self._curve(floor - height * low, color=INK, linewidth=1.1 if intact else 2)
        self._name(path, floor - height / 2)
        for value in [1] if intact else sorted({0, edges.disable, edges.weaken, edges.degrade, 1}):
            self._text(f"{value:g}", 1.006, floor - height * value, size=7.5, color=MUTED)
        self._y = floor + 3 * _GAP

    def _tool(self, name: str) -> None:
        top, axis = self._y, self._run.axis
        if name in self._history.standing:
            worst = self._history.standing[name].spread()[0]
            for rank, standing in enumerate(STANDINGS):
                if spans := self._spans(worst == rank):
                    self._boxes(spans, top, top + _TOOL, facecolor=STANDING_COLOURS[standing])
                    patch = Patch(facecolor=STANDING_COLOURS[standing])
                    self._legend.setdefault(STANDING_LABELS[standing], patch)
        calls = self._history.calls.get(name, {})
        stride = math.ceil(axis.columns / _MARKS_A_ROW) if axis.width > 1 else 1
        for outcome, mark in OUTCOME_MARKS.items():
            made = {
                column // stride: (column * axis.width, ticks)
                for (kind, column), ticks in calls.items()
                if kind == outcome
            }
            if not made:
                continue
            # Successes have a lane of their own, so that they never cover a failure.
            y = top + _TOOL * (0.3 if outcome == "done" else 0.68)
            lasting = [(tick + 0.5, tick + 0.5 + ticks) for tick, ticks in made.values() if ticks]
            self._boxes(lasting, y - 0.008, y + 0.008, facecolor=MUTED)
            ticks = [tick + 0.5 for tick, _ in made.values()]
            self._axes.plot(ticks, [y] * len(ticks), linestyle="", clip_on=False, **mark)
            self._shapes += len(ticks)
            self._legend[outcome.replace("_", " ")] = Line2D([], [], linestyle="", **mark)
        self._name(name, top + _TOOL / 2)
        self._y += _TOOL + _GAP

    def _feeling(self, name: str) -> None:
        """From 0 to the most that was felt."""
        felt, floor = self._history.feelings[name], self._y + _VITAL
        levels = np.array([felt.get(column, 0.0) for column in range(len(self._edges))])
        most = max(felt.values())
        self._panel(floor, "0", f"{most:.2g}")
        tops, colour = floor - _VITAL * levels / most, FEELING_COLOURS[name]
        self._axes.fill_between(self._edges, floor, tops, step="post", color=colour, linewidth=0)
        self._shapes += len(felt)
        self._name(name, floor - _VITAL / 2)
        self._y = floor + 3 * _GAP

    def _vital(self, path: str) -> None:
        """On a scale that reaches to where health starts to fall, so that noise looks small."""
        series, floor = self._history.readings[path], self._y + _VITAL
        edges = self._run.header.healthy.get(path, [])
        unit = shorten(self._run.header.units.get(path, ""), 14)
        reach = [*edges] if unit or series.lowest < 0 or series.highest > 1 else [0, 1]
        lowest, highest = min([series.lowest, *reach]), max([series.highest, *reach])
        scale = _VITAL / (highest - lowest)
        # Enough digits to tell the two ends apart.
        digits = next((n for n in range(3, 9) if f"{lowest:.{n}g}" != f"{highest:.{n}g}"), 9)
        self._panel(floor, f"{lowest:.{digits}g}", f"{highest:.{digits}g}")
        for edge in edges:
            y = floor - scale * (edge - lowest)
            self._axes.axhline(y, color=MUTED, linewidth=0.6, linestyle=(0, (4, 3)))
        low, high = (floor - scale * (each - lowest) for each in series.spread())
        if (high < low).any():
            self._shade(low, high)
            self._curve(low, color=INK, linewidth=0.6)
        self._curve(high, color=INK, linewidth=1.2)
        self._name(path, floor - _VITAL / 2 - 0.08 * bool(unit))
        if unit:
            self._name(unit, floor - _VITAL / 2 + 0.09, size=8.5, color=MUTED)
        self._y = floor + 3 * _GAP

    def _guard(self, name: str) -> None:
        """Higher is worse."""
        height, most, bottom, top = _GUARD_ROWS[name]
        floor, columns = self._y + height, range(self._run.axis.columns)
        if name == "paralysis":
            levels = np.array([float(column in self._history.paralysed) for column in columns])
        else:
            levels = np.nan_to_num(self._history.minded[name].spread()[1])
        self._panel(floor, bottom, top)
        tops = floor - height * np.append(levels, levels[-1]) / most
        self._axes.fill_between(self._edges, floor, tops, step="post", color=MUTED, linewidth=0)
        self._name(_GUARD_LABELS.get(name, name), floor - height / 2)
        self._y = floor + 3 * _GAP
