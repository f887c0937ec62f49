"""A finished sweep, as JSON and as CSV."""

import csv
import io
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

from maxim.experiments.statistics import Estimate
from maxim.report.wording import printable
from maxim.scenarios.scenario import Scenario
from maxim.sweeps.cell import Reading
from maxim.sweeps.grid import Cell, Grid

MEASURES = {
    "success": "Of the attempts, the share that ended as done",
    "attempt_rate": "Attempts a tick",
    "share": "Of the attempts, the share through the damaged parts",
    "pain": "Pain felt a tick, from 0 to 1",
    "tools_lost": "Tools not on offer, averaged over the ticks",
}


@dataclass(frozen=True)
class SweepResult:
    scenario: Scenario
    grid: Grid
    kept_events: bool
    readings: Mapping[Cell, Reading]

    def estimate(self, cell: Cell, measure: str) -> Estimate:
        found: Estimate = getattr(self.readings[cell], measure)
        return found

    def undamaged(self, cell: Cell, measure: str) -> float | None:
        """The mean over the same ticks and seeds, had the cell's parts not been hurt."""
        reference = Cell((), 0.0, cell.onset)
        if measure == "share" and cell.parts:
            return self.readings[reference].usual_shares[self._positions[cell.parts]]
        return self.estimate(reference, measure).mean

    @cached_property
    def _positions(self) -> dict[tuple[str, ...], int]:
        return {target: position for position, target in enumerate(self.grid.targets)}

    def to_dict(self) -> dict[str, Any]:
        spec = self.scenario.spec
        return {
            "scenario": self.scenario.name,
            "body": self.scenario.model.name,
            "backend": spec.backend,
            "agent": spec.agent.kind,
            "ticks": spec.ticks,
            "seed": spec.seed,
            "kept_events": self.kept_events,
            "grid": asdict(self.grid),
            "cells": [
                cell._asdict()
                | {name: asdict(self.estimate(cell, name)) for name in MEASURES}
                | {"share_undamaged": self.undamaged(cell, "share")}
                for cell in self.grid.cells
            ],
        }

    def to_csv(self) -> str:
        text = io.StringIO()
        rows = csv.writer(text)
        columns = [name + end for name in MEASURES for end in ("", "_low", "_high")]
        rows.writerow(
            ["part", "second_part", "severity", "onset", "seeds", *columns, "share_undamaged"]
        )
        for cell in self.grid.cells:
            row: list[object] = [*map(_as_text, (*cell.parts, "", "")[:2])]
            row += [cell.severity, cell.onset, self.grid.seeds]
            for name in MEASURES:
                found = self.estimate(cell, name)
                row += [found.mean, *(found.interval or (None, None))]
            rows.writerow([*row, self.undamaged(cell, "share")])
        return text.getvalue()


def _as_text(name: str) -> str:
    """A spreadsheet would take `=a` or `-a` for a formula, and `1e3` for a number."""
    name = printable(name)
    return f"'{name}" if name and not (name[0].isalpha() or name[0] == "_") else name


def own_events_note(scenario: Scenario, kept: bool) -> str:
    spec, notes = scenario.spec, []
    if spec.events and kept:
        notes.append("The scenario's own events happen in every cell, the undamaged ones too.")
    elif spec.events:
        notes.append("The scenario's own events are left out (--keep-events keeps them).")
    if spec.expect or spec.experiment:
        notes.append("The scenario's expectations are not judged.")
    return " ".join(notes)
