"""A live body's parts, calls and stop, as lines of text."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal

from rich.text import Text

from maxim.body.assessment import Assessment
from maxim.body.bands import Status
from maxim.body.model import Affordance, Part, Signal
from maxim.cli.views.style import COLOURS, integrity_text, text
from maxim.loop.latch import StopState
from maxim.runtime.status import BodyStatus
from maxim.tools.result import ToolResult

_MAX_DETAIL = 400
_MAX_NAME_WIDTH = 24
_SHORT_CAUSE = 20


def part_rows(
    status: BodyStatus, tools: Literal["all", "unusual", "none"] = "all", each_age: bool = True
) -> Iterator[tuple[Text, Text]]:
    """The parts, sensors and devices' counts. A row is a margin, and what wraps beside it.

    Args:
        tools: Which to list under each part. An unusual one is running, impaired or not offered.
        each_age: Give the age of every reading, and not only of a part's oldest.
    """
    sensed, model = status.step.sensed, status.step.sensed.model
    longest = max((len(part.path) for part in model.parts), default=0)
    width = min(longest, _MAX_NAME_WIDTH)
    indent = Text("  ")
    causes = [""]  # so far. A lost device gives every part the same long one
    for part in model.parts:
        band = band_name(sensed, part)
        margin = text(f"{part.path:<{width}} ", "bold")
        margin += text(f"{integrity_text(sensed.integrity[part.index, 0])} ")
        margin += text(f"{band:<8} ", COLOURS[band])
        yield margin, _vitals(status, part.vitals, causes, each_age)
        trouble = status.trouble(part)
        if trouble and not trouble.startswith("unknown"):  # which its vitals have said
            yield indent, text(trouble, "bold red")
        shown = [] if tools == "none" else _tools(status, part, only_unusual=tools == "unusual")
        if shown:
            yield indent, Text("  ").join(shown)
    for node in model.nodes:
        if node.sensors:
            margin = text(f"{node.name:<{width}} ", "bold")
            yield margin, _vitals(status, node.sensors, causes, each_age)
    for label, counted in status.reading.counts.items():
        counts = [f"{what} {number:,}" for what, number in counted.items() if number]
        if counts:
            yield Text(), text(f"{label}: ", "bold") + text("; ".join(counts))


def band_name(sensed: Assessment, part: Part) -> str:
    """In the first world."""
    return Status(sensed.bands[part.index, 0]).name.lower()


def _vitals(
    status: BodyStatus, signals: Sequence[Signal], causes: list[str], each_age: bool
) -> Text:
    known: list[Text] = []
    ages: dict[int, float] = {}  # by position in `known`
    unknown: dict[str, list[str]] = {}  # names, by cause
    for signal in signals:
        value, age, why = status.vital(signal)
        if value is None:
            since = "" if age is None else f", last read {age:.0f} s ago"
            unknown.setdefault(why.rstrip(".") + since, []).append(signal.name)
            continue
        rounded = round(value, 3) + 0  # so that -0 shows as 0
        line = text(f"{signal.name} ", "dim") + text(f"{rounded:.4g} {signal.unit}".rstrip())
        if age is None:
            line += text(" (modelled)", "dim")
        else:
            ages[len(known)] = round(age, 2)
        known.append(line)
    ages_differ = len(set(ages.values())) > 1
    if ages and not (each_age and ages_differ):  # the oldest is said once, after the last
        ages = {max(ages): max(ages.values())}
    for position, age in ages.items():
        known[position] += text(f" ({age:.2f} s old)", "dim")
    clauses = [Text(", ").join(known)] if known else []
    for cause, names in unknown.items():
        which = "all" if len(names) == len(signals) > 1 else ", ".join(names)
        is_repeated = cause == causes[-1] and len(cause) > _SHORT_CAUSE
        clauses.append(text(f"{which} unknown: {'as above' if is_repeated else cause}", "red"))
        causes.append(cause)
    return Text("; ").join(clauses)


def _tools(status: BodyStatus, part: Part, *, only_unusual: bool) -> list[Text]:
    shown = []
    for affordance in status.step.sensed.model.affordances:
        if affordance.part == part.index:
            tool = _tool(status, affordance)
            if tool.plain != affordance.name or not only_unusual:
                shown.append(tool)
    return shown


def _tool(status: BodyStatus, affordance: Affordance) -> Text:
    """Marked as well as coloured, for terminals and eyes without colour."""
    percepts, name = status.step.percepts, affordance.name
    if affordance.tool in status.running:
        return text(f">{name}", "bold reverse")
    if not percepts.offered[affordance.index, 0]:
        return text(f"[{name}]", "red strike")
    felt = Status(percepts.felt[affordance.index, 0]).name.lower()
    return text(name if felt == "healthy" else f"{name}({felt})", COLOURS[felt])


def call_text(tool: str, args: Mapping[str, Any]) -> Text:
    """A call as an operator would type it."""
    pairs = "".join(
        f" {key}={value:.4g}" if isinstance(value, float) else f" {key}={value}"
        for key, value in args.items()
    )
    return text(tool[:80]) + text(pairs[:_MAX_DETAIL], "dim")


def outcome_text(result: ToolResult) -> Text:
    """How a call ended, with its reason and what it reported."""
    line = text(result.outcome, COLOURS[result.outcome])
    if result.reason:
        line += text(f" ({result.reason})", COLOURS[result.outcome])
    detail = result.message if result.value is None else str(result)
    if detail:
        line += text(f": {detail[:_MAX_DETAIL]}")
    return line


def stop_sentence(stop: StopState, advice: str) -> str:
    """Why the body is stopped. The advice gives way to word that the stop did not get through."""
    causes = "; ".join(cause.rstrip(".") for cause in stop.causes)
    return f"STOPPED: {causes}. {stop.trouble or advice}".rstrip()
