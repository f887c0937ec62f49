"""What the timeline is drawn on.

It is one set of axes whose y runs down the page in inches, so rows are stacked by adding heights.
"""

from collections.abc import Sequence
from itertools import groupby
from typing import Any
from unicodedata import east_asian_width

import numpy as np
from matplotlib.artist import Artist
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from maxim.arrays import Floats
from maxim.report.history import History
from maxim.report.log_reader import Run
from maxim.report.style import INK, MUTED, OUTCOME_MARKS, RULE, STANDING_COLOURS
from maxim.report.wording import STANDING_LABELS, shorten

WIDTH, RIGHT, _TOP, _BOTTOM = 12.0, 0.6, 0.1, 0.92
_LEAST_HEIGHT, _LETTER = 0.27, 0.07
_LONGEST_NAME = 40
_MOST_VECTOR_SHAPES = 3000  # past this, shapes become a picture, whose size is bounded


class Sheet:
    def __init__(self, run: Run, history: History, names: Sequence[str]) -> None:
        self.figure = Figure()
        self._axes = self.figure.add_axes((0, 0, 1, 1))
        self._run, self._history = run, history
        self._edges = run.axis.edges()
        self._left = 0.35 + _LETTER * max([14, *(span(_label(name)) for name in names)])
        self._y = 0.0
        self._shapes = 0
        self._legend: dict[str, Artist] = {
            STANDING_LABELS[name]: Patch(facecolor=colour)
            for name, colour in STANDING_COLOURS.items()
            if name not in ("barely", "stopped")
        }

    def _frame(self) -> None:
        axes, ticks, dt = self._axes, self._run.axis.ticks, self._run.dt
        inner = max(self._y, _LEAST_HEIGHT)
        height = _TOP + inner + _BOTTOM
        self.figure.set_size_inches(WIDTH, height)
        room = WIDTH - self._left - RIGHT
        axes.set_position((self._left / WIDTH, _BOTTOM / height, room / WIDTH, inner / height))
        axes.set(xlim=(0, ticks), ylim=(inner, 0), yticks=[], xlabel=f"tick ({dt:g} s each)")
        axes.xaxis.set_major_locator(MaxNLocator(10, integer=True, steps=[1, 2, 5, 10]))
        axes.tick_params(color=RULE)
        axes.set_axisbelow(False)
        axes.spines[["left", "top", "right"]].set_visible(False)
        if self._shapes > _MOST_VECTOR_SHAPES:
            axes.set_rasterization_zorder(2.4)  # above lines, and below the axis and the text
        order = [*STANDING_LABELS.values(), *(name.replace("_", " ") for name in OUTCOME_MARKS)]
        labels = sorted(self._legend, key=lambda x: order.index(x) if x in order else len(order))
        self.figure.legend(
            [self._legend[label] for label in labels],
            labels,
            loc="lower center",
            ncols=len(labels),
            frameon=False,
            fontsize=9,
            handlelength=1.3,
            handletextpad=0.45,
            columnspacing=1.1,
        )

    def _spans(self, mask: Any) -> list[tuple[float, float]]:
        """The stretches of ticks over which a mask by column holds."""
        spans, start = [], 0
        for holds, columns in groupby(mask.tolist()):
            end = start + len(list(columns))
            if holds:
                spans.append((self._edges[start], self._edges[end]))
            start = end
        return spans

    def _boxes(
        self, spans: Sequence[tuple[float, float]], top: float, bottom: float, **style: Any
    ) -> None:
        corners = [[(a, top), (b, top), (b, bottom), (a, bottom)] for a, b in spans]
        if corners:
            self._axes.add_collection(PolyCollection(corners, **{"linewidth": 0, **style}))
            self._shapes += len(corners)

    def _panel(self, floor: float, bottom: str, top: str) -> None:
        """The ground of a row, and the values at its two edges."""
        self._boxes([(0.0, self._edges[-1])], self._y, floor, facecolor="#f3f5f8")
        for label, y in ((top, self._y + 0.04), (bottom, floor - 0.04)):
            self._text(label, 1.006, y, size=7.5, color=MUTED)

    def _shade(self, one: Floats, other: Floats) -> None:
        """Between the extremes of columns that hold several ticks."""
        low, high = (np.append(each, each[-1]) for each in (one, other))
        self._axes.fill_between(
            self._edges, low, high, step="post", color=INK, alpha=0.25, linewidth=0
        )
        self._shapes += int((abs(one - other) > 0).sum())

    def _curve(self, y: Floats, **style: Any) -> None:
        y = np.append(y, y[-1])
        self._axes.plot(self._edges, y, drawstyle="steps-post", clip_on=False, **style)

    def _name(self, name: str, y: float, **style: Any) -> None:
        self._text(_label(name), -0.012, y, ha="right", **style)

    def _text(self, text: str, x: float, y: float, **style: Any) -> None:
        self._axes.text(
            x, y, text, va="center", transform=self._axes.get_yaxis_transform(), **style
        )


def _label(name: str) -> str:
    return shorten(name, _LONGEST_NAME * len(name) // max(span(name), 1))


def span(text: str) -> int:
    """Its width in Latin letters."""
    return sum(2 if east_asian_width(letter) in "WF" else 1 for letter in text)
