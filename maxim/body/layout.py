"""Where each value sits in the state array, and the tables that assessment runs on.

Parts that aggregate alike share a block of rows, vital by vital, so that a whole block reduces
along its first axis in one NumPy call and no part is padded to the size of another.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from maxim.arrays import Floats, Indices, Texts, frozen
from maxim.body.model import BodyModel, Part, Signal
from maxim.body.schema import VitalSpec

VitalT = TypeVar("VitalT", Signal, VitalSpec)


class Shape(NamedTuple):
    """What parts must share to be aggregated together."""

    aggregate: str  # or "custom", or "constant" where the weights sum to 0
    vitals: int
    critical: int


def counts(vital: Signal | VitalSpec, aggregate: object) -> bool:
    """Whether a vital can change its part's integrity."""
    return vital.critical or vital.weight > 0 or aggregate != "weighted_mean"


def counted(vitals: Sequence[VitalT], aggregate: object) -> list[int]:
    """The positions of the vitals that count, the critical ones first."""
    positions = [i for i, vital in enumerate(vitals) if counts(vital, aggregate)]
    return sorted(positions, key=lambda i: not vitals[i].critical)


def shape_of(vitals: Sequence[VitalT], aggregate: object) -> Shape:
    """The `Shape` of a part with these vitals and this way to aggregate them."""
    kind = aggregate if isinstance(aggregate, str) and ":" not in aggregate else "custom"
    if not vitals or (kind == "weighted_mean" and not any(vital.weight for vital in vitals)):
        kind = "constant"
    size = sum(counts(vital, aggregate) for vital in vitals)
    return Shape(kind, size, sum(vital.critical for vital in vitals))


def assign_rows(parts: Sequence[tuple[Sequence[VitalSpec], object]]) -> list[list[int]]:
    """The row of each vital of each (vitals, aggregate) pair. Those that count come first."""
    blocks = defaultdict(list)
    for index, (vitals, aggregate) in enumerate(parts):
        blocks[shape_of(vitals, aggregate)].append(index)
    rows = [[-1] * len(vitals) for vitals, _ in parts]
    start = 0
    for shape, members in blocks.items():
        for column, index in enumerate(members):
            for layer, position in enumerate(counted(*parts[index])):
                rows[index][position] = start + layer * len(members) + column
        start += shape.vitals * len(members)
    for part_rows in rows:
        for position, row in enumerate(part_rows):
            if row < 0:
                part_rows[position] = start
                start += 1
    return rows


@dataclass(frozen=True, slots=True)
class RowBlock:
    """The state's rows for all parts of one `Shape`."""

    shape: Shape
    rows: slice
    members: tuple[Part, ...]
    parts: Indices | slice
    weights: Floats  # (vitals, members, 1)
    total_weight: Floats  # (members, 1)


def _column(values: Sequence[float]) -> Floats:
    return frozen(values, np.float64).reshape(-1, 1)


class Layout:
    """A model as arrays. Per-signal tables are columns, so that they broadcast over worlds."""

    def __init__(self, model: BodyModel) -> None:
        signals = model.signals
        self.initial = _column([signal.initial for signal in signals])
        self.low = _column([signal.low for signal in signals])
        self.high = _column([signal.high for signal in signals])
        self.with_sentinels = tuple(signal for signal in signals if signal.invalid)
        self.blocks = _blocks(model)
        self.has_custom = any(block.shape.aggregate == "custom" for block in self.blocks)
        self.counted = max((block.rows.stop for block in self.blocks), default=0)
        vitals = signals[: self.counted]
        self.part_of_row: Indices = frozen([vital.part for vital in vitals], np.intp)
        self.stale_health = _column([vital.stale_health for vital in vitals])

        curves = [vital.curve for vital in vitals if vital.curve]
        self.failed = _column([curve.first.failed for curve in curves])
        self.span = _column([curve.first.healthy - curve.first.failed for curve in curves])
        seconds = {row: curve.second for row, curve in enumerate(curves) if curve.second}
        self.two_sided: Indices = frozen(list(seconds), np.intp)
        self.second_failed = _column([ramp.failed for ramp in seconds.values()])
        self.second_span = _column([ramp.healthy - ramp.failed for ramp in seconds.values()])

        affordances = model.affordances
        self.tools: Texts = frozen([affordance.tool for affordance in affordances], object)
        self.owner: Indices = frozen([affordance.part for affordance in affordances], np.intp)
        self.recovery: Indices = frozen([a.index for a in affordances if a.recovery], np.intp)
        self.route_layers = layers([affordance.route[1:] for affordance in affordances])


def layers(lists: Sequence[Sequence[int]]) -> tuple[tuple[Indices, Indices], ...]:
    """Ragged lists without padding: for each position, (the lists that reach it, their items)."""
    found: dict[int, list[tuple[int, int]]] = defaultdict(list)
    for owner, items in enumerate(lists):
        for position, item in enumerate(items):
            found[position].append((owner, item))
    tables = (frozen(pairs, np.intp) for pairs in found.values())
    return tuple((table[:, 0], table[:, 1]) for table in tables)


def _blocks(model: BodyModel) -> tuple[RowBlock, ...]:
    groups = defaultdict(list)
    for part in model.parts:
        groups[shape_of(part.vitals, part.aggregate)].append(part)
    blocks, start = [], 0
    for shape, members in groups.items():
        rows = slice(start, start + shape.vitals * len(members))
        start = rows.stop
        weights = np.array([vital.weight for vital in model.signals[rows]], dtype=np.float64)
        weights = weights.reshape(shape.vitals, len(members), 1)
        if shape.aggregate == "weighted_mean":
            # A power of two scales exactly, and keeps the sum of huge weights finite.
            weights = np.ldexp(weights, -np.frexp(weights.max(axis=0))[1])
        first, last = members[0].index, members[-1].index
        parts: Indices | slice = slice(first, last + 1)
        if last - first + 1 != len(members):
            parts = frozen([part.index for part in members], np.intp)
        blocks.append(RowBlock(shape, rows, tuple(members), parts, weights, weights.sum(axis=0)))
    return tuple(blocks)


_LAYOUTS: WeakKeyDictionary[BodyModel, Layout] = WeakKeyDictionary()


def layout_of(model: BodyModel) -> Layout:
    """The model's layout, which is built once."""
    if model not in _LAYOUTS:
        _LAYOUTS[model] = Layout(model)
    return _LAYOUTS[model]
