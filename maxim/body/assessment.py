"""What the readings of one moment mean: integrity, bands, and the tools that they leave."""

import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from maxim.arrays import Codes, Floats, Mask
from maxim.body.bands import BARELY, DISABLED, EDGE_TOLERANCE, HEALTHY, WITHHELD, Status
from maxim.body.layout import Layout
from maxim.body.model import BodyModel, Field, Signal
from maxim.body.schema import Operator

_OPERATORS: dict[str, Callable[[Any, float], Any]] = {
    "<": lambda gap, slack: gap < -slack,
    "<=": operator.le,
    ">": operator.gt,
    ">=": lambda gap, slack: gap >= -slack,
    "==": lambda gap, slack: abs(gap) <= slack,
}


def compare(values: Floats, op: Operator, value: float) -> Mask:
    """As exact decimal arithmetic would. An unknown value meets no test."""
    return np.asarray(_OPERATORS[op](values - value, EDGE_TOLERANCE))


def recovery_status(band: Any, unsensed: Any) -> Any:
    """The standing of a recovery tool, given its route's band."""
    return np.where(band == DISABLED, np.where(unsensed, WITHHELD, BARELY), HEALTHY)


def over_routes(layout: Layout, per_part: Any, combine: np.ufunc) -> Any:
    """Combine a (parts, worlds) array over each tool's route, into (affordances, worlds)."""
    per_tool = per_part.take(layout.owner, axis=0)
    for tools, parts in layout.route_layers:
        per_tool[tools] = combine(per_tool[tools], per_part[parts])
    return per_tool


def numb_tools(layout: Layout, bands: Codes, unsensed: Mask | None) -> Mask | None:
    if unsensed is None:
        return None
    return np.asarray(over_routes(layout, unsensed & (bands == DISABLED), np.logical_or))


@dataclass(eq=False, repr=False)
class Assessment:
    """Treat it as read-only. The last axis of every array is the world."""

    model: BodyModel
    layout: Layout
    readings: Floats  # by signal row; NaN where unknown
    integrity: Floats  # by part
    bands: Codes  # by part
    unsensed: Mask | None  # by part: a vital that counts is unknown. None if there is none
    status: Codes  # by affordance
    faulted: Mask | None = None  # by part: a latched fault. Such a part is also `unsensed`
    # On a rig, by (part, world): what its integrity function raised. It is `unsensed` too.
    raised: Mapping[tuple[int, int], str] | None = None

    def with_readings(self, readings: Floats) -> "Assessment":
        """For other readings that give the same healths. It shares all else."""
        twin = object.__new__(Assessment)
        twin.__dict__ = {**self.__dict__, "readings": readings}
        return twin

    def is_faulted(self, part: int, world: int) -> bool:
        return self.faulted is not None and bool(self.faulted[part, world])

    def error_of(self, part: int, world: int) -> str:
        """What the part's integrity function raised, if that has disabled it."""
        return self.raised.get((part, world), "") if self.raised else ""

    @cached_property
    def allowed(self) -> Mask:
        """By affordance: on offer, and let through by the gate."""
        allowed: Mask = self.status != DISABLED
        if self.unsensed is not None:
            allowed &= self.status != WITHHELD
        return allowed

    @cached_property
    def tool_integrity(self) -> Floats:
        """By affordance: the integrity of the weakest part on its route."""
        weakest: Floats = over_routes(self.layout, self.integrity, np.minimum)
        return weakest

    def numb_tools(self) -> Mask | None:
        """By affordance: a part on its route is numb. None if every reading is known."""
        return numb_tools(self.layout, self.bands, self.unsensed)

    def status_through(self, route: Sequence[int], recovery: bool, world: int) -> Status:
        """The standing of a tool that is not in the body file."""
        band = min((int(self.bands[part, world]) for part in route), default=HEALTHY)
        if recovery:
            band = int(recovery_status(band, any(self.is_numb(part, world) for part in route)))
        return Status(band)

    def is_numb(self, part: int, world: int) -> bool:
        """Whether a part is disabled and has an unknown reading."""
        unsensed = self.unsensed is not None and self.unsensed[part, world]
        return bool(unsensed and self.bands[part, world] == DISABLED)

    def reading(self, signal: Signal, world: int) -> float | None:
        value = float(self.readings[signal.row, world])
        return None if np.isnan(value) else value

    def read(self, field: Field) -> Floats:
        """One value for each world."""
        if field.kind == "signal":
            return np.asarray(self.readings[field.at])
        if field.kind == "integrity":
            return np.asarray(self.integrity[field.at])
        weights = self.model.nodes[field.at].health_weights or {}
        if not (total := sum(weights.values())):
            return np.ones(self.integrity.shape[1])
        return np.asarray(sum(self.integrity[part] * w for part, w in weights.items()) / total)
