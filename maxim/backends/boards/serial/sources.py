"""Telling several sensors that print one key from one sensor whose line varies.

Sensors take turns, so their marks come back, and each value is nearer to the last one with its own
mark than to the line before. A counter or a time stamp never comes back. A status lasts.
"""

import math
from collections import deque
from dataclasses import dataclass

from maxim.backends.boards.serial.marks import ADDRESS, MarkKind

_PROOF = 8  # the evidence at which a key is known to be shared
_LEAST_EVIDENCE = -16
_CONTRADICTION = 2
_ASIDE_WEIGHT = 2
_CLEARLY = 3  # times nearer
_STEPS_KEPT = 12
_HARMLESS = 0.02  # of a value
_MOST_SOURCES = 64
_NEVER_RETURNS = 6  # new marks in a row
_LONG_QUIET = 64  # readings


@dataclass(slots=True)
class _Source:
    value: float | None
    readings: int = 0
    turn: int = 0  # the readings in its last turn
    successor: str | None = None


class SourceTracker:
    """Watches the marks in one slot on one key's readings.

    Attributes:
        evidence: Above 0, more speaks for several sensors than against.
        is_shared: It is proven. This lasts: a sensor that falls silent may be the one meant.
        is_settled: The first round is over, and has left a value that can stand for the key.
    """

    def __init__(self, kind: MarkKind) -> None:
        self.kind = kind
        self.evidence = 0
        self.is_shared = False
        self.is_settled = False
        self.returns = 0  # how often a mark has come back
        self._sources: dict[str, _Source] = {}
        self._phrase: str | None = None
        self._usual: str | None = None  # the last mark that came twice in a row
        self._turn = 0
        self._strangers = 0
        self._steps: deque[float] = deque(maxlen=_STEPS_KEPT)  # that spoke for one sensor

    @property
    def phrases(self) -> list[str]:
        """The marks seen. Once most have come back, those that did not are left out."""
        again = [phrase for phrase, source in self._sources.items() if source.readings > 1]
        has_gone_round = len(again) > 1 and self.returns >= len(self._sources)
        return again if has_gone_round else list(self._sources)

    @property
    def _never_returns(self) -> bool:
        return self._strangers > max(self.kind.first_round, _NEVER_RETURNS)

    @property
    def _noise(self) -> float:
        """How far one sensor's value moves. The largest step may be where two began to differ."""
        return sorted(self._steps)[-2] if len(self._steps) > 2 else math.inf

    def repeat(self, readings: int, value: float | None) -> None:
        """Take more readings with the last one's mark. `value` is the newest."""
        if self._phrase is None:
            return
        source = self._sources[self._phrase]
        source.readings += readings
        source.value = value
        self._turn += readings
        if self.kind is ADDRESS and self._usual not in (None, self._phrase):
            self.evidence, self.is_shared = _PROOF, True
        self._usual, self._strangers, self.is_settled = self._phrase, 0, True
        if self._turn > _LONG_QUIET and not self.is_shared:
            self.evidence = min(self.evidence, 0)

    def observe(self, phrase: str, value: float | None) -> bool:
        """Take one reading, and say whether it may be used."""
        if phrase == self._phrase:
            self.repeat(1, value)
            return not self.is_shared
        last = None if self._phrase is None else self._sources[self._phrase]
        source = self._sources.get(phrase)
        if source is None:
            source = self._admit(phrase, value)
        elif last is not None:
            self._strangers = 0
            self.returns += 1
            self._weigh(last, source, phrase, value)
        if last is not None:
            last.turn, last.successor = self._turn, phrase
        source.value = value
        source.readings += 1
        self._phrase, self._turn = phrase, 1
        return self._may_use(phrase, value, last)

    def _admit(self, phrase: str, value: float | None) -> _Source:
        if len(self._sources) >= _MOST_SOURCES:
            again = [item for item in self._sources.items() if item[1].readings > 1]
            self._sources = dict(again[: _MOST_SOURCES // 2])
        if self.kind.needs_rhythm and not self.is_shared:
            self.evidence = min(self.evidence, 0)
        self._strangers += 1
        self.is_settled |= self._never_returns
        self._sources[phrase] = _Source(value)
        return self._sources[phrase]

    def _weigh(self, last: _Source, source: _Source, phrase: str, value: float | None) -> None:
        """A mark has come back, after a turn of `last`."""
        kind = self.kind
        if self.is_shared or (self.is_settled and last.readings < 2):  # once may be a garbled line
            return
        if _agree(value, last.value, kind.tolerance) and _agree(
            value, source.value, kind.tolerance
        ):
            self.is_settled |= self.evidence <= 0 and not self._awaits_a_rival(value)
            return
        # Where one kind of line has run on, another may be that sensor's occasional message.
        may_be_aside = self._usual is not None and kind.skips_strangers and kind is not ADDRESS
        is_strict = kind.needs_rhythm or may_be_aside
        from_own = _distance(value, source.value) * (_CLEARLY if is_strict else 1)
        step = _distance(value, last.value)
        follows_its_mark = from_own < step
        is_brief = min(self._turn, source.turn) <= kind.longest_turn
        keeps_rhythm = not kind.needs_rhythm or self._keeps_rhythm(last, phrase)
        if follows_its_mark and is_brief and keeps_rhythm:
            if step > _CLEARLY * self._noise:  # two sensors look like one until one warms up
                self.evidence = max(self.evidence, 0)
            self.evidence += _ASIDE_WEIGHT if may_be_aside else kind.weight
            self.is_shared = self.evidence >= _PROOF
        elif is_strict:
            lower = max(self.evidence - _CONTRADICTION, _LEAST_EVIDENCE)
            self.evidence = _LEAST_EVIDENCE if may_be_aside else lower
            self.is_settled |= self.evidence <= 0
            self._steps.append(step)

    def _awaits_a_rival(self, value: float | None) -> bool:
        """Whether a mark that had another value in the first round has yet to come again."""
        if self.is_settled or not self.kind.first_round or self.returns >= len(self._sources):
            return False
        return any(each.value != value for each in self._sources.values())

    def _keeps_rhythm(self, last: _Source, phrase: str) -> bool:
        if last.successor is None:
            return True
        slack = 1 if self._turn > 2 else 0  # two timers drift
        return last.successor == phrase and abs(self._turn - last.turn) <= slack

    def _may_use(self, phrase: str, value: float | None, last: _Source | None) -> bool:
        kind = self.kind
        if self.is_shared:
            return False
        if phrase == self._usual:
            return True
        if last is None:
            return self.is_settled or not kind.first_round
        agrees = _agree(value, last.value, kind.tolerance)
        if not self.is_settled and 0 < self._strangers <= kind.first_round:
            return False
        if self.evidence > 0 or self._awaits_a_rival(value):
            return agrees and self.is_settled
        if agrees or not kind.skips_strangers or self._never_returns:
            return True
        return self.is_settled and kind is not ADDRESS and _agree(value, last.value, _HARMLESS)


def _distance(one: float | None, other: float | None) -> float:
    if one == other:
        return 0.0
    return math.inf if one is None or other is None else abs(one - other)


def _agree(one: float | None, other: float | None, tolerance: float) -> bool:
    if one is None or other is None or not tolerance:
        return one == other
    return abs(one - other) <= tolerance * max(abs(one), abs(other))
