"""Running one cell, and measuring what follows its onset."""

import logging
import random
from dataclasses import replace

import numpy as np
from pydantic import BaseModel, ConfigDict

from maxim.arrays import Floats
from maxim.draws import Draws
from maxim.errors import DeviceError, MaximError
from maxim.experiments.statistics import Estimate, estimate
from maxim.loop.motions import RUN_ENDED
from maxim.loop.records import Step
from maxim.outcomes import DONE
from maxim.scenarios.event_schema import Damage
from maxim.scenarios.events import compile_event
from maxim.scenarios.scenario import Scenario
from maxim.scenarios.simulation import Simulation
from maxim.sweeps.grid import Cell, Grid
from maxim.tools.table import ToolTable

log = logging.getLogger(__name__)


class Reading(BaseModel):
    """What a cell measured."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    success: Estimate
    attempt_rate: Estimate
    share: Estimate
    pain: Estimate
    tools_lost: Estimate
    usual_shares: list[float | None] = []  # of a reference: the share through each target


def run_cell(scenario: Scenario, grid: Grid, cell: Cell) -> Reading:
    # Damage to a whole part is split among its vitals; this takes the severity from each.
    blows = [
        Damage.model_validate({"at": cell.onset, "damage": vital.path, "amount": cell.severity})
        for path in cell.parts
        for vital in scenario.model.part(path).vitals
        if vital.curve
    ]
    events = [compile_event(blow, scenario.table, scenario.document, (), []) for blow in blows]
    # An agent that draws from the global generators must not depend on its worker's past.
    random.seed(scenario.spec.seed)
    np.random.seed(scenario.spec.seed % 2**32)  # noqa: NPY002
    tally = _Tally(scenario.table, cell.onset, grid.seeds)
    hurt = replace(scenario, events=(*scenario.events, *events))
    simulation = Simulation(hurt, Draws(scenario.spec.seed, grid.seeds))
    if simulation.hardware:  # workers run side by side, and are killed with no time to halt
        raise MaximError(
            f"the {simulation.backend_name} backend has no reset(), so it may be a robot. "
            "Sweep a simulator."
        )
    used = simulation.run([tally]).llm
    if used and used.failed:
        raise DeviceError(used.trouble())
    if used and used.errors:
        log.warning("%s: %s", cell, used.trouble())
    ticks = scenario.spec.ticks - cell.onset
    return Reading(
        success=estimate(_ratio(tally.done, tally.finished)),
        attempt_rate=estimate(tally.attempts.sum(axis=0) / ticks),
        share=estimate(tally.share(cell.parts)) if cell.parts else Estimate(None, None),
        pain=estimate(tally.pain / ticks),
        tools_lost=_count(tally.lost / ticks, max(scenario.table.affordances, 1)),
        usual_shares=[] if cell.parts else [estimate(tally.share(t)).mean for t in grid.targets],
    )


def _ratio(counts: Floats, total: Floats) -> Floats:
    return np.asarray(counts / np.where(total > 0, total, np.nan))


def _count(values: Floats, most: int) -> Estimate:
    """`estimate` keeps its interval between 0 and 1."""
    ends = estimate(values / most).interval
    mean = round(float(values.mean()), 6)
    if ends is None or values.min() == values.max():
        return Estimate(mean, ends and (mean, mean))
    return Estimate(mean, (round(ends[0] * most, 6), round(ends[1] * most, 6)))


class _Tally:
    """As in an experiment, an attempt is a call of any affordance, counted when it was made."""

    def __init__(self, table: ToolTable, onset: int, worlds: int) -> None:
        self._table = table
        self._onset = onset
        self.attempts: Floats = np.zeros((table.affordances, worlds))
        self.done, self.finished, self.pain, self.lost = np.zeros((4, worlds))

    def observe(self, step: Step) -> None:
        if step.tick < self._onset:
            return
        self.pain += step.pain.total
        self.lost += (~step.sensed.allowed).sum(axis=0)
        for ended in step.ended:
            counted = (ended.tools < self._table.affordances) & (ended.made_at >= self._onset)
            np.add.at(self.attempts, (ended.tools[counted], ended.worlds[counted]), 1)
            np.add.at(self.done, ended.worlds[counted & (ended.outcomes == DONE)], 1)
            np.add.at(self.finished, ended.worlds[counted & (ended.reasons != RUN_ENDED)], 1)

    def share(self, paths: tuple[str, ...]) -> Floats:
        model = self._table.model
        parts = {model.part(path).index for path in paths}
        through = [t.index for t in model.affordances if parts & set(t.route) and not t.recovery]
        return _ratio(self.attempts[through].sum(axis=0), self.attempts.sum(axis=0))
