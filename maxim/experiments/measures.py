"""What is counted in an arm: for each seed by phase, and for all seeds over time."""

from typing import NamedTuple

import numpy as np

from maxim.arrays import Floats, Indices, Mask
from maxim.errors import MaximError
from maxim.loop.motions import RUN_ENDED
from maxim.loop.records import Step
from maxim.outcomes import CANCELLED, DONE, REFUSED
from maxim.scenarios.experiment_schema import ExperimentSpec
from maxim.tools.table import ToolTable

_BINS = 60
_ROWS = 7
_ATTEMPTS, _THROUGH, _RAN_THROUGH, _DONE, _FINISHED, _PAIN, _ACTIVE = range(_ROWS)


class Samples(NamedTuple):
    """One value for each seed. With no attempts, a share is undefined (NaN), not 0."""

    share: Floats  # of attempts, those through the part
    attempt_rate: Floats  # attempts a tick
    success: Floats  # of attempts that the run's end did not cut short, those done
    pain: Floats  # felt a tick
    share_run: Floats  # of attempts, those through the part that were not refused
    activity: Floats  # of ticks, those in which a call ran


class Series(NamedTuple):
    """Over all seeds, in stretches of time that start at `tick`."""

    tick: Indices
    measures: Samples


def tools_through(table: ToolTable, path: str) -> Mask:
    """By table index. Recovery tools are left out: using one is not a failure to avoid."""
    part = table.model.part(path).index
    through = np.zeros(table.unknown + 1, dtype=np.bool_)
    for affordance in table.model.affordances:
        through[affordance.index] = part in affordance.route and not affordance.recovery
    if not through.any():
        raise MaximError(f"no tool is routed through {path}, so there is nothing to avoid.")
    return through


def _ratios(counts: Floats, ticks: Floats | int) -> Samples:
    attempts = np.where(counts[_ATTEMPTS] > 0, counts[_ATTEMPTS], np.nan)
    return Samples(
        share=counts[_THROUGH] / attempts,
        attempt_rate=counts[_ATTEMPTS] / ticks,
        success=counts[_DONE] / np.where(counts[_FINISHED] > 0, counts[_FINISHED], np.nan),
        pain=counts[_PAIN] / ticks,
        share_run=counts[_RAN_THROUGH] / attempts,
        activity=counts[_ACTIVE] / ticks,
    )


class Measures:
    """An attempt is a call of any affordance. It counts for the tick in which it was made."""

    def __init__(self, table: ToolTable, spec: ExperimentSpec, ticks: int, worlds: int) -> None:
        self._affordances = table.affordances
        self._through = tools_through(table, spec.part)
        self._phases = spec.phases
        self._ticks = ticks
        # Counts are kept for the stretches between all the phases' edges, which may overlap.
        edges = {0, *(tick for first, last in spec.phases.values() for tick in (first, last + 1))}
        self._edges = np.array(sorted(edges))
        self._counts = np.zeros((_ROWS, len(self._edges), worlds))
        self._bin_ticks = -(-ticks // _BINS)
        self._bins = np.zeros((_ROWS, -(-ticks // self._bin_ticks)))
        self.leaks: Floats = np.zeros(worlds)

    def observe(self, step: Step) -> None:
        tools = step.calls.tools
        ran = np.ones(len(self.leaks), dtype=np.bool_)
        for ended in step.ended:
            own = ended.tools < self._affordances
            worlds, made_at, outcomes = ended.worlds[own], ended.made_at[own], ended.outcomes[own]
            through, refused = self._through[ended.tools[own]], outcomes == REFUSED
            ran[worlds[refused]] = False
            stretches, bins = self._stretch(made_at), made_at // self._bin_ticks
            finished = outcomes != CANCELLED
            finished[~finished] = ended.reasons[own][~finished] != RUN_ENDED
            counts: list[Mask] = [own[own], through, through & ~refused, outcomes == DONE, finished]
            for row, count in enumerate(counts):
                np.add.at(self._counts[row], (stretches, worlds), count)
                np.add.at(self._bins[row], bins, count)
        active = ran & (tools < self._affordances)
        acting = active.nonzero()[0]
        if step.percepts.busy is not None:
            active |= step.percepts.busy.any(axis=0)
        for row, amount in ((_PAIN, step.pain.total), (_ACTIVE, active)):
            self._counts[row, self._stretch(step.tick)] += amount
            self._bins[row, step.tick // self._bin_ticks] += amount.sum()
        self.leaks[acting] += ~step.sensed.allowed[tools[acting], acting]

    def _stretch(self, ticks: int | Indices) -> Indices:
        return np.asarray(np.searchsorted(self._edges, ticks, side="right") - 1)

    def samples(self) -> dict[str, Samples]:
        return {
            name: _ratios(
                self._counts[:, (self._edges >= first) & (self._edges <= last)].sum(axis=1),
                last - first + 1,
            )
            for name, (first, last) in self._phases.items()
        }

    def series(self) -> Series:
        starts = np.arange(self._bins.shape[1]) * self._bin_ticks
        lengths = np.minimum(self._ticks - starts, self._bin_ticks)
        return Series(starts, _ratios(self._bins, lengths * float(len(self.leaks))))
