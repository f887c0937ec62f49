"""The words that an agent reads."""

from maxim.guards import constants as c
from maxim.guards.state import Streak

PARALYSIS_LEAD = "Paralysis guard:"
_SEEN = {
    1: "Your recent calls repeat or switch about, with little progress.",
    2: "Your recent calls keep failing or switching about, without progress.",
    3: "You are thrashing: more of the same calls is unlikely to help.",
    4: "You are thrashing, and your picture of the situation is badly out of date.",
}


def paralysis(streak: Streak) -> str:
    """The checklist for an agent that only reads."""
    unlisted = streak.reads - len(streak.calls)
    return "\n".join(
        [
            f"{PARALYSIS_LEAD} {streak.reads} read-only calls in a row, and no action.",
            *([f"- ({unlisted} earlier)"] if unlisted else []),
            *(f"- {call}" for call in streak.calls),
            "Before you read more: act, or report that you are blocked.",
            "1. Do you know enough for the next step? Then take it.",
            "2. Is one fact missing? Name it, and look up only that.",
            "3. Are you blocked? Say so, and say what you need.",
        ]
    )


def panic(level: int, channel: str, *, directive: bool, block: bool = False) -> str:
    """The advice at a panic level from 1 to 4. `directive` words it as an order."""
    orient = "`orient`"
    if channel == c.HOOK:
        orient += " (without that tool, run `maxim panic orient`)"
    if block:
        step = f"This call is blocked. Call {orient} first, or report that you are blocked."
    elif directive:
        step = (
            f"Earlier advice has not helped. Stop and call {orient} now. "
            "Then change your approach, or report that you are blocked."
        )
    else:
        step = (
            f"Consider calling {orient} to see where things stand. "
            "Then try another way, or report that you are blocked."
        )
    return f"Panic guard, level {level}: {_SEEN[level]} {step}"
