"""What is counted in an arm: for each seed by phase, and for all seeds over time."""

import bisect
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from maxim.arrays import Floats, Indices, Mask
from maxim.errors import MaximError
from maxim.loop.counter import CUT_SHORT, IGNORED, CallCounter
from maxim.loop.records import Step
from maxim.outcomes import DONE, REFUSED
from maxim.scenarios.schema import ExperimentSpec
from maxim.tools.table import ToolTable

_BINS = 60
_ELSEWHERE, _THROUGH = range(2)  # the groups in which attempts are counted


class Samples(NamedTuple):
    """The measures, with a value for each seed or, in a series, for each stretch of time.

    With no attempts, a share is undefined (NaN), not 0.
    """

    share: Floats  # of attempts, those through the part
    attempt_rate: Floats  # attempts a tick
    success: Floats  # of attempts that the run's end did not cut short, those done
    pain: Floats  # felt a tick
    share_run: Floats  # of attempts, those through the part that were not refused
    activity: Floats  # of ticks, those in which a call ran


class TimeSeries(NamedTuple):
    """The measures over all seeds, in stretches of time that start at the ticks in `tick`."""

    tick: Indices
    measures: Samples


def tools_through(table: ToolTable, path: str) -> Mask:
    """Which tools are routed through a part, by index in the table.

    Recovery tools are left out: using one is not a failure to avoid.

    Raises:
        MaximError: If there is no such part, or no such tool.
    """
    part = table.model.part(path).index
    through = np.zeros(table.unknown + 1, dtype=np.bool_)
    for affordance in table.model.affordances:
        through[affordance.index] = part in affordance.route and not affordance.recovery
    if not through.any():
        raise MaximError(f"no tool is routed through {path}, so there is nothing to avoid.")
    return through


def _ratios(calls: NDArray[np.int64], pain: Floats, active: Floats, ticks: Floats | int) -> Samples:
    """`calls` has the shape (groups, endings, n), and the rest (n,)."""
    attempts = calls.sum(axis=(0, 1))
    through = calls[_THROUGH].sum(axis=0)
    finished = attempts - calls[:, CUT_SHORT].sum(axis=0)
    return Samples(
        share=ratio(through, attempts),
        attempt_rate=attempts / ticks,
        success=ratio(calls[:, DONE].sum(axis=0), finished),
        pain=pain / ticks,
        share_run=ratio(through - calls[_THROUGH, REFUSED], attempts),
        activity=active / ticks,
    )


def ratio(counts: NDArray[Any], total: NDArray[Any]) -> Floats:
    """`counts / total`, and NaN where the total is 0."""
    return np.asarray(counts / np.where(total > 0, total, np.nan))


class ArmObserver:
    """Counts an arm's attempts, pain and activity.

    An attempt is a call of any affordance. It counts for the tick in which it was made.

    Attributes:
        leaks: The calls that ran although their tool was disabled. Shape (worlds,).
    """

    def __init__(self, table: ToolTable, spec: ExperimentSpec, ticks: int, worlds: int) -> None:
        self._affordances = table.affordances
        self._phases = spec.phases
        self._ticks = ticks
        groups = np.where(tools_through(table, spec.part), _THROUGH, _ELSEWHERE)
        groups[table.affordances :] = IGNORED
        # Counts are kept for the periods between all the phases' edges, which may overlap.
        ends = (tick for first, last in spec.phases.values() for tick in (first, last + 1))
        self._edges = sorted({0, ticks, *ends})
        self._calls = CallCounter.by_ending(groups, worlds, self._edges)
        self._pain, self._active = np.zeros((2, len(self._edges) - 1, worlds))
        # And for the stretches of the series, over all seeds.
        self._bin_ticks = math.ceil(ticks / _BINS)
        bins = [*range(0, ticks, self._bin_ticks), ticks]
        self._binned_calls = CallCounter.by_ending(groups, None, bins)
        self._binned_pain, self._binned_active = np.zeros((2, len(bins) - 1))
        self.leaks: Floats = np.zeros(worlds)

    def observe(self, step: Step) -> None:
        self._calls.add(step.ended)
        self._binned_calls.add(step.ended)
        tools = step.calls.tools
        active = tools < self._affordances
        for ended in step.ended:
            active[ended.worlds[ended.outcomes == REFUSED]] = False
        acting = active.nonzero()[0]
        self.leaks[acting] += ~step.sensed.allowed[tools[acting], acting]
        if step.percepts.busy is not None:
            active |= step.percepts.busy.any(axis=0)
        period = bisect.bisect_right(self._edges, step.tick) - 1
        pain = step.pain.total
        self._pain[period] += pain
        self._active[period] += active
        self._binned_pain[step.tick // self._bin_ticks] += pain.sum()
        self._binned_active[step.tick // self._bin_ticks] += active.sum()

    def samples(self) -> dict[str, Samples]:
        """Each seed's measures, by phase."""
        return {name: self._of_phase(first, last) for name, (first, last) in self._phases.items()}

    def _of_phase(self, first: int, last: int) -> Samples:
        periods = slice(self._edges.index(first), self._edges.index(last + 1))
        calls = self._calls.grouped[:, :, periods].sum(axis=2)
        pain, active = self._pain[periods].sum(axis=0), self._active[periods].sum(axis=0)
        return _ratios(calls, pain, active, last - first + 1)

    def series(self) -> TimeSeries:
        """The measures over all seeds, in at most 60 stretches of the run."""
        starts = np.arange(0, self._ticks, self._bin_ticks)
        ticks = np.minimum(self._ticks - starts, self._bin_ticks) * float(len(self.leaks))
        calls = self._binned_calls.grouped[..., 0]
        return TimeSeries(starts, _ratios(calls, self._binned_pain, self._binned_active, ticks))
