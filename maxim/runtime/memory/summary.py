"""What a language model is told of earlier runs. It holds no integrity, health or pain number."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence

from maxim.memory.items import SEMANTIC, MemoryItem
from maxim.runtime.memory.avoidance import AVOIDANCES
from maxim.runtime.memory.index import ROBOT, SIMULATION, MemoryIndex, realm_of
from maxim.runtime.memory.injuries import INJURIES

LONGEST_SUMMARY = 4_000  # characters
RECENT_CALLS = 5
_DECISIONS = "The operator's standing decisions, newest first. Keep to them:"
_TOTALS = "All earlier calls:"  # from here on, nothing is load-bearing
_ELSEWHERE = {ROBOT: "On a real robot: ", SIMULATION: "In simulation: "}
_CUT = "(More is remembered than fits here.)"

log = logging.getLogger(__name__)


def summarise(
    shelf: MemoryIndex,
    worked: Sequence[str],
    totals: Mapping[str, Mapping[str, int]],
    recent: Iterable[MemoryItem],
) -> str:
    """Whole lines, in order of importance, for as long as they fit."""
    tools = shelf.model.by_tool
    decisions = [item.text for item in shelf.items if item.kind == SEMANTIC]
    sections = {
        _DECISIONS: decisions,
        "Injuries in earlier runs, as last felt:": _injuries(shelf),
        "Learned in earlier runs:": _avoidances(shelf),
        "Notes:": (i.text for i in shelf.items if i.kind != SEMANTIC and not realm_of(i)),
        "Calls that worked:": worked,
        _TOTALS: (
            f"{tool}: {', '.join(f'{count:,} {outcome}' for outcome, count in counts.items())}"
            for tool, counts in totals.items()
            if tool in tools
        ),
        "The last calls, newest first:": (
            _where(item.data.get("realm"), shelf) + item.text
            for item in recent
            if item.subject in tools and item.outcome
        ),
    }
    lines: list[str] = []
    room, cut = LONGEST_SUMMARY - len(_CUT), False
    for heading, texts in sections.items():
        if cut and heading == _TOTALS:
            break
        shown = left_out = 0
        for text in filter(None, texts):
            # On one line, so that no text can pass for a heading.
            line = ("" if shown else f"{heading}\n") + f"- {' '.join(text.split())}"
            if len(line) < room:
                lines.append(line)
                room, shown = room - len(line) - 1, shown + 1
            else:
                left_out += 1
        if left_out and heading == _DECISIONS:
            log.warning(
                "%d of the %d decisions in memory do not fit the %d characters that a model is "
                "shown. Shorten or forget some.",
                *(left_out, len(decisions), LONGEST_SUMMARY),
            )
        cut |= left_out > 0
    return "\n".join([*lines, _CUT] if cut else lines)


def _where(realm: object, shelf: MemoryIndex) -> str:
    return _ELSEWHERE[shelf.other_realm] if realm == shelf.other_realm else ""


def _injuries(shelf: MemoryIndex) -> Iterator[str]:
    own = sorted(shelf.read(INJURIES, shelf.parts), key=lambda each: each[1].band == "healthy")
    yield from (item.text for item, _ in own)
    for item, injury in shelf.read(INJURIES, shelf.parts, shelf.other_realm):
        if injury.band != "healthy":
            yield _where(shelf.other_realm, shelf) + item.text


def _avoidances(shelf: MemoryIndex) -> Iterator[str]:
    for realm in (shelf.realm, shelf.other_realm):
        for item, _ in shelf.read(AVOIDANCES, shelf.model.by_tool, realm):
            yield _where(realm, shelf) + item.text
