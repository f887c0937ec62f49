"""What a language model is told of earlier runs. It holds no integrity, health or pain number."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence

from maxim.memory.items import SEMANTIC, MemoryItem
from maxim.runtime.memory.avoidance import AVOIDANCES
from maxim.runtime.memory.index import ROBOT, SIMULATION, MemoryIndex, realm_of
from maxim.runtime.memory.injuries import INJURIES

MAX_SUMMARY_LENGTH = 4_000  # characters
RECENT_CALLS = 5
_DECISIONS = "The operator's standing decisions, newest first. Keep to them:"
_TOTALS = "All earlier calls:"  # from here on, nothing is load-bearing
_ELSEWHERE = {ROBOT: "On a real robot: ", SIMULATION: "In simulation: "}
_CUT = "(More is remembered than fits here.)"

log = logging.getLogger(__name__)


def summarise(
    index: MemoryIndex,
    skills: Sequence[str],
    totals: Mapping[str, Mapping[str, int]],
    recent: Iterable[MemoryItem],
) -> str:
    """The text for the model: whole lines, in order of importance, for as long as they fit.

    Args:
        skills: The calls that worked, in words.
        totals: The number of earlier calls, by tool and outcome.
        recent: The last episodes, newest first.

    Returns:
        At most `MAX_SUMMARY_LENGTH` characters.
    """
    tools = index.model.by_tool
    decisions = [item.text for item in index.items if item.kind == SEMANTIC]
    notes = [item.text for item in index.items if item.kind != SEMANTIC and not realm_of(item)]
    sections = {
        _DECISIONS: decisions,
        "Injuries in earlier runs, as last felt:": _injuries(index),
        "Learned in earlier runs:": _avoidances(index),
        "Notes:": notes,
        "Calls that worked:": skills,
        _TOTALS: (
            f"{tool}: {', '.join(f'{count:,} {outcome}' for outcome, count in counts.items())}"
            for tool, counts in totals.items()
            if tool in tools
        ),
        "The last calls, newest first:": (
            _realm_prefix(item.data.get("realm"), index) + item.text
            for item in recent
            if item.subject in tools and item.outcome
        ),
    }
    lines: list[str] = []
    room, cut = MAX_SUMMARY_LENGTH - len(_CUT), False
    for heading, texts in sections.items():
        if cut and heading == _TOTALS:
            break
        shown = left_out = 0
        for text in filter(None, texts):
            # On one line, so that no text can pass for a heading.
            line = f"- {' '.join(text.split())}"
            if not shown:
                line = f"{heading}\n{line}"
            if len(line) < room:
                lines.append(line)
                room -= len(line) + 1
                shown += 1
            else:
                left_out += 1
        if left_out and heading == _DECISIONS:
            log.warning(
                "%d of the %d decisions in memory do not fit the %d characters that a model is "
                "shown. Shorten or forget some.",
                left_out,
                len(decisions),
                MAX_SUMMARY_LENGTH,
            )
        cut |= left_out > 0
    return "\n".join([*lines, _CUT] if cut else lines)


def _realm_prefix(realm: object, index: MemoryIndex) -> str:
    return _ELSEWHERE[index.other_realm] if realm == index.other_realm else ""


def _injuries(index: MemoryIndex) -> Iterator[str]:
    own = sorted(index.read(INJURIES, index.parts), key=lambda each: each[1].band == "healthy")
    yield from (item.text for item, _ in own)
    for item, injury in index.read(INJURIES, index.parts, index.other_realm):
        if injury.band != "healthy":
            yield _realm_prefix(index.other_realm, index) + item.text


def _avoidances(index: MemoryIndex) -> Iterator[str]:
    for realm in (index.realm, index.other_realm):
        for item, _ in index.read(AVOIDANCES, index.model.by_tool, realm):
            yield _realm_prefix(realm, index) + item.text
