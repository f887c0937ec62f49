"""Pain and relief, and which call they belong to.

Blaming whatever ran while something hurt makes an agent with one lasting injury afraid of every
tool. So a call is charged only with using a sore part, and with what changed through its doing.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from maxim.arrays import Floats, Indices, Mask
from maxim.body.assessment import Assessment
from maxim.body.bands import EDGE_TOLERANCE
from maxim.body.layout import layers, layout_of
from maxim.body.model import Affordance, BodyModel
from maxim.body.state import BodyState
from maxim.loop.pain_sources import FailureModePain, PainSource, drives_of
from maxim.loop.records import PainBatch, ResultBatch
from maxim.outcomes import REFUSED

_NONE = -1


class ActiveCalls(NamedTuple):
    """Calls that were under way while something changed."""

    worlds: Indices
    tools: Indices
    by_effect: bool = False  # the change is their self_effect, not their motion

    @classmethod
    def of(
        cls, running: Sequence[tuple[int, int]], ended: ResultBatch | None = None
    ) -> "ActiveCalls":
        worlds, tools = np.array(running, dtype=np.intp).reshape(-1, 2).T
        if ended is None:
            return cls(worlds, tools)
        return cls(np.concatenate((worlds, ended.worlds)), np.concatenate((tools, ended.tools)))


def _padded(lists: Sequence[Sequence[int]]) -> list[Indices]:
    """For each position in the lists, every list's item there, or _NONE."""
    tables: list[Indices] = []
    for owners, items in layers(lists):
        tables.append(table := np.full(len(lists), _NONE, dtype=np.intp))
        table[owners] = items
    return tables


def _touching(ache: PainSource, parts_by_tool: Sequence[Sequence[int]]) -> Mask:
    return np.array([not set(ache.parts).isdisjoint(parts) for parts in parts_by_tool], np.bool_)


class PainModel:
    """`carried` gives, for a part, the others that it moves through space (a hand, by its arm)."""

    def __init__(self, model: BodyModel, worlds: int, carried: Mapping[int, Sequence[int]]) -> None:
        self._model = model
        self._scales = model.pain
        self._worlds = worlds
        self._owner = layout_of(model).owner
        self._drives = drives_of(model, worlds)
        self._aches: list[PainSource] = [
            *(FailureModePain(m, model) for m in model.failure_modes),
            *self._drives,
        ]
        self._names = tuple(ache.name for ache in self._aches)

        tools = model.affordances
        within_reach = [self._within_reach(tool, carried) for tool in tools]
        changed = [
            list({signal.part for signal, _ in tool.effects if signal.part is not None})
            for tool in tools
        ]
        # These two are by `Suspects.by_effect`.
        self._reach = (_padded(within_reach), _padded(changed))
        self._stirs = (
            [_touching(ache, within_reach) for ache in self._aches],
            [_touching(ache, changed) for ache in self._aches],
        )
        # Relieving a part must not be something that an agent learns to fear.
        self._routes = _padded([() if tool.recovery else tool.route for tool in tools])
        self._pushes = [
            np.array([sum(c for s, c in tool.effects if s.row == ache.row) for tool in tools])
            for ache in self._aches
        ]
        for index, ache in enumerate(self._aches):
            if ache.row is not None:
                self._stirs[True][index] = self._pushes[index] != 0

        self._seen: Assessment | None = None
        self._integrity: Floats = np.full((len(model.parts), worlds), np.nan)  # as last known
        self._levels: Floats = np.full((len(self._aches), worlds), np.nan)
        # A part runs one call at a time, so what a call is owed is kept under its own part.
        self._owed_pain: Floats = np.zeros((len(model.parts), worlds))
        self._owed_relief: Floats | None = None
        self._begin_tick()

    def _within_reach(self, tool: Affordance, carried: Mapping[int, Sequence[int]]) -> list[int]:
        parts = self._model.parts
        moved = [other for part in tool.claims for other in carried.get(part, ())]
        # A part with no joints of its own, such as a battery, is worn by the calls that use it.
        drawn_on = [part for part in tool.route if not parts[part].linkage.joints]
        return list(dict.fromkeys([*tool.claims, *moved, *drawn_on]))

    def _begin_tick(self) -> None:
        self._use: Floats = np.zeros(self._worlds)
        self._damage: Floats | None = None
        self._relief: Floats | None = None

    def drift(self, state: BodyState, dt: float) -> None:
        for drive in self._drives:
            drive.drift(state, dt)

    def is_news(self, assessment: Assessment) -> bool:
        return assessment is not self._seen

    def notice(self, assessment: Assessment, suspects: ActiveCalls | None = None) -> None:
        """Feel what has changed since the last assessment, and charge it to the suspects."""
        if not self.is_news(assessment):
            return
        seen, self._seen = self._seen, assessment
        if seen and seen.integrity is assessment.integrity and not self._aches:
            return
        blind = seen.unsensed if seen else None
        integrity = held = assessment.integrity
        if assessment.unsensed is not None:
            integrity = np.where(assessment.unsensed, np.nan, integrity)
            held = np.where(assessment.unsensed, self._integrity, integrity)
            assessment = replace(assessment, integrity=integrity)
        # NaN, for an unknown value before or after, compares false and so is no change.
        loss = self._integrity - integrity
        self._integrity = held
        if np.count_nonzero(lost := loss > EDGE_TOLERANCE):
            damage = np.where(lost, loss, 0.0)
            damage *= self._scales.damage
            self._damage = damage if self._damage is None else self._damage + damage
            if suspects:
                self._charge(self._owed_pain, suspects, self._caused(damage, suspects, blind))
        if np.count_nonzero(gained := loss < -EDGE_TOLERANCE):
            relief = np.where(gained, -loss, 0.0)
            self._relieve(slice(None), relief)
            if suspects:
                self._charge(self._relief_owed(), suspects, self._caused(relief, suspects, blind))
        for index, ache in enumerate(self._aches):
            self._notice_ache(index, ache, assessment, suspects)

    def _caused(self, by_part: Floats, suspects: ActiveCalls, blind: Mask | None) -> Floats:
        if blind is not None:
            # A change that shows when a reading returns may be older than any of these calls.
            by_part = by_part * ~blind
        total = np.zeros(len(suspects.worlds))
        for parts in self._reach[suspects.by_effect]:
            part = parts[suspects.tools]
            total += by_part[part, suspects.worlds] * (part != _NONE)
        return total

    def _notice_ache(
        self, index: int, ache: PainSource, assessment: Assessment, suspects: ActiveCalls | None
    ) -> None:
        level = ache.level(assessment)
        rise = np.nan_to_num(level - self._levels[index])
        self._levels[index] = level
        eased = np.maximum(-rise, 0.0)
        if ache.seat is not None and eased.any():
            self._relieve(ache.seat, eased)
        if suspects:
            worlds, tools, by_effect = suspects
            stirred = self._stirs[by_effect][index][tools]
            pain = np.maximum(rise[worlds], 0.0)
            if by_effect:
                # Adding to what already hurts is painful, even where the level can rise no further.
                pushed = self._pushes[index][tools] * ache.worse(assessment)[worlds] > 0
                pain = np.where(pushed, np.nan_to_num(level[worlds]), pain)
            self._charge(self._owed_pain, suspects, pain * stirred)
            if eased.any():
                self._charge(self._relief_owed(), suspects, eased[worlds] * stirred)

    def _relieve(self, parts: int | slice, amount: Floats) -> None:
        if self._relief is None:
            self._relief = np.zeros_like(self._integrity)
        self._relief[parts] += amount

    def _relief_owed(self) -> Floats:
        if self._owed_relief is None:
            self._owed_relief = np.zeros_like(self._owed_pain)
        return self._owed_relief

    def _charge(self, account: Floats, suspects: ActiveCalls, amounts: Floats) -> None:
        account[self._owner[suspects.tools], suspects.worlds] += amounts

    def begin(self, worlds: Indices, tools: Indices) -> None:
        """Calls start, at most one a world. Each hurts as much as the sorest part on its route."""
        pain = np.zeros(len(worlds))
        for parts in self._routes:
            part = parts[tools]
            sore = (1.0 - self._integrity[part, worlds]) * self._scales.use
            np.fmax(pain, sore, out=pain, where=part != _NONE)
            for ache, level in zip(self._aches, self._levels, strict=True):
                if ache.seat is not None:
                    np.fmax(pain, level[worlds], out=pain, where=part == ache.seat)
        self._use[worlds] = pain
        self._owed_pain[self._owner[tools], worlds] = pain
        if self._owed_relief is not None:
            self._owed_relief[self._owner[tools], worlds] = 0.0

    def billed(self, ended: ResultBatch) -> ResultBatch:
        """The ended calls, with the pain and relief that each has run up."""
        at = (self._owner[ended.tools], ended.worlds)
        pain = np.minimum(self._owed_pain[at], ended.outcomes != REFUSED)
        relief = None if self._owed_relief is None else np.minimum(self._owed_relief[at], 1.0)
        return ended.with_pain(pain, relief)

    def end_tick(self) -> PainBatch:
        aches = np.nan_to_num(self._levels) if self._aches else self._levels
        pain = PainBatch(self._use, self._damage, self._names, aches, self._relief)
        self._begin_tick()
        return pain
